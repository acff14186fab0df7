"""The form of headers, indexes and manifests: lines of JSON, then a line with their checksum."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import BadZipFile

from audit import limits
from connectors import values
from connectors.errors import Stop
from connectors.values import Value

# zipfile raises RuntimeError where a flipped bit asks for a password or an unknown method.
UNREADABLE = (OSError, EOFError, BadZipFile, zlib.error, RuntimeError)
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Damage(Stop):
    def __init__(self, file: object, fault: str) -> None:
        super().__init__(
            f"The archive is damaged: {file} {fault}. Restore it from a copy, or export again."
        )


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Report whatever goes wrong inside as the fault of `file`."""
    try:
        yield
    except FileNotFoundError:
        raise Damage(file, "is missing") from None
    except PermissionError:
        raise Stop(f"{file} cannot be read. An archive is open only to its owner.") from None
    except (*UNREADABLE, *MALFORMED) as error:
        raise Damage(file, f"cannot be read ({error})") from error


def line_of(value: Value) -> bytes:
    return values.dumps(value).encode() + b"\n"


def value_of(line: bytes) -> Value:
    return values.loads(line.decode())


def sealed(lines: Iterable[bytes]) -> Iterator[bytes]:
    checksum = hashlib.sha256()
    for line in lines:
        checksum.update(line)
        yield line
    yield line_of({"sha256": checksum.hexdigest()})


class Ledger:
    """Reads a sealed file. Its lines can be trusted only once the iteration has ended."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.sha256 = ""

    def __iter__(self) -> Iterator[bytes]:
        checksum, line = hashlib.sha256(), self._next_line()
        while following := self._next_line():
            checksum.update(line)
            yield line
            line = following
        if line != line_of({"sha256": checksum.hexdigest()}):
            raise ValueError("it does not match its checksum")
        self.sha256 = checksum.hexdigest()

    def _next_line(self) -> bytes:
        line = self._file.readline(limits.OFFLINE_RECORD_BYTES + 1)
        if len(line) > limits.OFFLINE_RECORD_BYTES:
            raise ValueError(f"a line is longer than {limits.OFFLINE_RECORD_BYTES} bytes")
        return line
