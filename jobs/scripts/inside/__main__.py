"""Set the process up, and run the script each time Motion asks."""

import faulthandler
import os
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress

from audit.errors import Refused
from connectors.errors import ItemError
from jobs.scripts.channel import Channel, Message
from jobs.scripts.inside import kinds, output
from jobs.scripts.inside.parent import parent
from jobs.scripts.inside.scope import Misuse, Scope
from jobs.scripts.program import FILENAME, Program

_LONGEST_REASON = 2000


def main(connection: int, last_words: int) -> None:
    del os.environ["PYTHONPATH"], sys.argv[1:]
    for descriptor in (connection, last_words):
        os.set_inheritable(descriptor, False)
    parent.channel = channel = Channel(socket.socket(fileno=connection))
    os.register_at_fork(after_in_child=channel.socket.close)
    faulthandler.enable(last_words, all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A service manager signals every process. Motion decides when this one ends.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *signalled: None)
    output.capture_logging()
    [program] = channel.receive()
    _limit_memory(program.megabytes * 2**20)
    scope = Scope(program)
    parent.tell("ready")
    while True:
        kind, arguments = channel.receive()
        parent.tell(*_run(program, scope, kind, arguments))


def _limit_memory(size: int) -> None:
    """Not the address space, of which each thread and library reserves much that it never uses."""
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    # Refused above a limit that Motion itself is under, and by macOS.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (size, hard))


def _run(program: Program, scope: Scope, kind: str, arguments: Message) -> Message:
    try:
        with output.printing_to_log():
            return "done", getattr(kinds, kind)(scope, *arguments)
    except MemoryError as error:
        _limit_memory(resource.getrlimit(resource.RLIMIT_DATA)[1])
        reason = (
            f"It needs more than its {program.megabytes} MB of memory. "
            "Read attachments in pieces, or raise `megabytes`."
        )
        return "spent", reason, _line(error)
    except BaseException as error:
        return "fault", _reason(error, scope)[:_LONGEST_REASON], _line(error)
    finally:
        scope.clear()


def _reason(error: BaseException, scope: Scope) -> str:
    if isinstance(error, SystemExit):
        said = "" if error.code is None else repr(error.code)
        return f"It called exit({said}). Let it run to its last line."
    if isinstance(error, Misuse | Refused | ItemError):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        return f"{type(error).__name__}: {error.msg}"
    if type(error) is NameError and error.name:
        return f"NameError: {error}. {scope.suggest(error.name)}"
    # SQLAlchemy's own text adds the statement's values and a web address.
    text = str(traceback.TracebackException.from_exception(getattr(error, "orig", None) or error))
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def _line(error: BaseException) -> int | None:
    steps = traceback.walk_tb(error.__traceback__)
    if lines := [line for frame, line in steps if frame.f_code.co_filename == FILENAME]:
        return lines[-1]
    return error.lineno if isinstance(error, SyntaxError) and error.filename == FILENAME else None


if __name__ == "__main__":
    with suppress(EOFError, OSError):
        main(*map(int, sys.argv[1:]))
    # Without waiting for threads that the script left running.
    os._exit(0)
