"""Start, hear and end the process that runs a script."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from weakref import WeakSet

from jobs.scripts.channel import Channel, Message
from jobs.scripts.program import FILENAME

# Any variable may hold a connector's secret, so only these are passed on.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|(DY)?LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)"
    r"|PYTHON(HOME|UTF8|DONTWRITEBYTECODE)|MOTION_SCRIPT_\w+"
)
# Leads the process group, and kills it when its input closes, as it does however Motion ends.
# A thread could not: a script may be stuck in C code that holds the interpreter's lock.
_WARDEN = ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL -- -$$"]
_SCRIPT_FRAME = re.compile(rf'File "{FILENAME}", line (\d+)'.encode())
_SECONDS_TO_DIE = 2
_LONGEST_WAIT = 0.5


class Deadline:
    """Counts no long gap between two looks, so that Ctrl-Z or a sleeping machine fails no item."""

    def __init__(self, seconds: float) -> None:
        self._left, self._looked = seconds, time.monotonic()

    def next_wait(self) -> float:
        before, self._looked = self._looked, time.monotonic()
        self._left -= min(self._looked - before, 2 * _LONGEST_WAIT)
        return min(self._left, _LONGEST_WAIT)


class Process:
    """It has a process group of its own, which Ctrl-C at the terminal does not reach."""

    def __init__(self, on_output: Callable[[str], None]) -> None:
        self._on_output = on_output
        self._unfinished_line = b""
        with ExitStack() as kept, ExitStack() as handed_over:
            ours, theirs = socket.socketpair()
            self.channel = Channel(kept.enter_context(ours))
            handed_over.enter_context(theirs)
            # Where faulthandler says at which line the process died.
            self._last_words = kept.enter_context(tempfile.TemporaryFile())
            nowhere = subprocess.DEVNULL
            self._warden = kept.enter_context(
                subprocess.Popen(
                    _WARDEN,
                    stdin=subprocess.PIPE,
                    stdout=nowhere,
                    stderr=nowhere,
                    env={},
                    process_group=0,
                )
            )
            descriptors = [theirs.fileno(), self._last_words.fileno()]
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "jobs.scripts.inside", *map(str, descriptors)],
                stdin=nowhere,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_environment(),
                pass_fds=descriptors,
                process_group=self._warden.pid,
            )
            kept.enter_context(self._child)
            self._resources = kept.pop_all()
        assert self._child.stdout is not None
        self._output = self._child.stdout.fileno()
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        self._poll.register(ours, select.POLLIN)
        self._ours = True
        _running.add(self)

    @property
    def alive(self) -> bool:
        return self._ours and self._child.poll() is None

    def receive(self, deadline: Deadline) -> Message:
        """Raises TimeoutError at the deadline, and EOFError or ConnectionError if it has died."""
        while (wait := deadline.next_wait()) > 0:
            if (message := self.channel.take()) is not None:
                return message
            ready = dict(self._poll.poll(wait * 1000))
            # Output comes first, so that it is logged with the item that caused it.
            if self._output in ready:
                self._read_output()
            elif ready:
                self.channel.fill()
        raise TimeoutError

    def _read_output(self) -> None:
        """What bypasses `print`, such as the output of a program that the script starts."""
        if not (data := os.read(self._output, 65536)):
            self._poll.unregister(self._output)
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for line in lines:
            self._on_output(line.decode(errors="replace"))
        if len(self._unfinished_line) > 65536:
            self.flush_output()

    def flush_output(self) -> None:
        if line := self._unfinished_line:
            self._unfinished_line = b""
            self._on_output(line.decode(errors="replace"))

    def interrupt(self) -> None:
        self._child.send_signal(signal.SIGABRT)

    def post_mortem(self) -> tuple[int | None, int | None]:
        """The exit status of a dying process, and the line at which its script stood."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_SECONDS_TO_DIE)
        frame = _SCRIPT_FRAME.search(os.pread(self._last_words.fileno(), 65536, 0))
        return self._child.returncode, int(frame[1]) if frame else None

    def close(self) -> None:
        """End it, and whatever it started."""
        if self._ours:
            self._ours = False
            # The warden has not been waited for, so its number is still this group's.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._warden.pid, signal.SIGKILL)
            self._child.kill()
            self._resources.close()

    def _disown(self) -> None:
        """In a fork, whose copy of the warden's input would keep the script alive."""
        if self._ours:
            self._ours = False
            # They are not the fork's children, so waiting for them returns at once.
            self._resources.close()


def _environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    return inherited | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))}


def _disown_all() -> None:
    for process in _running:
        process._disown()


_running: WeakSet[Process] = WeakSet()
os.register_at_fork(after_in_child=_disown_all)
