"""`logger` and `print` write to the execution's log."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.scripts.inside.parent import parent

logger = logging.getLogger("script")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            parent.tell("log", record.levelno, line)


class _Printer(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, level: int, real: io.TextIOWrapper) -> None:
        self._level, self._line = level, ""
        self.buffer, self._real = real.buffer, real

    def fileno(self) -> int:
        return self._real.fileno()

    def write(self, text: str) -> int:
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            parent.tell("log", self._level, line)
        return len(text)

    def finish(self) -> None:
        if self._line:
            self.write("\n")
        self.buffer.flush()


_printers = _Printer(logging.INFO, sys.stdout), _Printer(logging.WARNING, sys.stderr)  # type: ignore[arg-type]


def capture_logging() -> None:
    """Everything from the script, and warnings from the libraries that it uses."""
    logging.root.addHandler(_Handler())
    logger.setLevel(logging.DEBUG)


@contextmanager
def printing_to_log() -> Iterator[None]:
    sys.stdout, sys.stderr = _printers
    try:
        yield
    finally:
        for printer in _printers:
            printer.finish()
