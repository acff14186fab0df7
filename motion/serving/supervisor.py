"""Keep a cluster of workers running, and end all of it when this process ends."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from motion.serving.presence import announced

logger = logging.getLogger(__name__)

# Well above SQLite's busy timeout, which a healthy cluster may have to sit out.
SILENCE_SECONDS = 180.0
GRACE_SECONDS = 10.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM unwind the block, and are no error. Only Ctrl-C hurries that."""

    def stop(*signalled: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield


def supervise(workers: int) -> NoReturn:
    pause = _SHORTEST_PAUSE
    while True:
        started = time.monotonic()
        cluster = Cluster(workers)
        # The workers stop first, since signing off waits for the database.
        with announced(cluster.process.pid, workers) as beat, cluster:
            fault = cluster.watch(beat)
        if time.monotonic() - started > _LONGEST_PAUSE:
            pause = _SHORTEST_PAUSE
        logger.warning("The workers %s. They start again in %g s.", fault, pause)
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)


class Cluster:
    """A process group of its own, tied to this process by a socket: see `lifeline`."""

    def __init__(self, workers: int) -> None:
        self.line, far_end = socket.socketpair()
        with far_end:
            # Not a fork, since the web server has threads. -P keeps the working folder's modules
            # from being imported in place of Motion's.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.cluster", str(workers)],
                stdin=far_end.fileno(),
                start_new_session=True,
            )

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: object) -> None:
        """Let the runners give up their leases, then kill what is left."""
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            self._signal(signal.SIGTERM)
            while self._listen() != b"" and time.monotonic() < deadline:
                pass
        finally:
            self._signal(signal.SIGKILL)
            self.process.wait()
            self.line.close()

    def watch(self, beat: Callable[[], None] = lambda: None) -> str:
        """Wait until it dies or hangs, and say which."""
        heard = time.monotonic()
        while self.process.poll() is None:
            if self._listen():
                heard = time.monotonic()
                beat()
            elif time.monotonic() - heard > SILENCE_SECONDS:
                return "have hung"
        return "have died"

    def _listen(self) -> bytes | None:
        """Its heartbeats; None if there were none just now; empty once all its processes ended."""
        self.line.settimeout(0.25)
        try:
            return self.line.recv(4096)
        except TimeoutError:
            return None

    def _signal(self, number: int) -> None:
        # macOS denies permission to signal a group of zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)
