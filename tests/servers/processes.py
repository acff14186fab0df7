"""Starting and ending a server's process."""

import itertools
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import cache

import psutil

# Below the ports that the system gives to outgoing connections, and to whoever binds port 0.
BLOCKS = range(20_000, 32_000, 200)


def free_port():
    """A port that stays free until its server starts, and while that is stopped."""
    _, ports = _own_block()
    for port in itertools.islice(ports, BLOCKS.step):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("All of this process's ports are in use.")


@cache
def _own_block():
    """A process has a block to itself for as long as it holds the first port's UDP namesake."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    for first in BLOCKS:
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            return claim, itertools.cycle(range(first, first + BLOCKS.step))
    raise RuntimeError("Other test processes hold all ports.")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, ready, **options):
    """Run a server until the block ends, which begins once `ready()` is true."""
    with log.open("wb") as output:
        process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        deadline = time.monotonic() + 120
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.005)
        yield process
    finally:
        _kill(process)


def _kill(process):
    """Kill a server and its children, and return only when none holds a socket any more."""
    family = [process]
    with suppress(psutil.NoSuchProcess):
        # Stopped first, or it would replace a child that dies before it.
        process.suspend()
        _await(process, psutil.STATUS_STOPPED)
        family += process.children()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    for member in family:
        _await(member)
    process.wait()


def _await(process, *statuses):
    """Wait until it has ended, or has one of these statuses."""
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() not in (psutil.STATUS_ZOMBIE, *statuses):
            time.sleep(0.001)
