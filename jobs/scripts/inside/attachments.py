"""Attachments as binary files, which fetch their bytes as they are read."""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from functools import partial
from typing import IO, Any

from audit.errors import did_you_mean
from connectors.item import CHUNK_SIZE
from jobs.scripts.inside.parent import parent
from jobs.scripts.inside.scope import Misuse

_stream_numbers = itertools.count()
# Told with the next request, since a stream may be collected in the middle of one.
_abandoned: list[int] = []


class _Stream(io.RawIOBase):
    """Streams until it is asked to seek, as by zipfile. Then it goes to a temporary file."""

    def __init__(self, source: Callable[[], Iterator[bytes]], key: int | None) -> None:
        self.key = key
        self._source, self._chunks = source, source()
        self._rest, self._position = memoryview(b""), 0
        self._copy: IO[bytes] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data: bytes | memoryview
        if self._copy:
            data = self._copy.read(len(buffer))
        else:
            rest = self._rest or memoryview(next(self._chunks, b""))
            data, self._rest = rest[: len(buffer)], rest[len(buffer) :]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if self._copy is None:
            import tempfile

            self._copy = tempfile.TemporaryFile()  # noqa: SIM115
            self._copy.writelines(self._source())
            self._copy.seek(self._position)
        self._position = self._copy.seek(offset, whence)
        return self._position

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        super().close()


def as_file(source: Callable[[], Iterator[bytes]], key: int | None = None) -> io.BufferedReader:
    return io.BufferedReader(_Stream(source, key), 65536)


def _fetch(key: int) -> Iterator[bytes]:
    stream = next(_stream_numbers)
    try:
        while True:
            closed = [_abandoned.pop() for _ in range(len(_abandoned))]
            if (chunk := parent.ask("read", stream, key, closed)) is None:
                raise OSError("The source cannot give this attachment.")
            if not chunk:
                return
            yield chunk
    finally:
        _abandoned.append(stream)


class Attachments(MutableMapping[str, Any]):
    """Each look-up opens the attachment anew, so that a second `read()` is never empty."""

    def __init__(self, keys_by_name: dict[str, int], writable: bool = False) -> None:
        self.keys_by_name = keys_by_name
        self._writable = writable

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.keys_by_name))

    def __len__(self) -> int:
        return len(self.keys_by_name)

    def __contains__(self, name: object) -> bool:
        return name in self.keys_by_name

    def __repr__(self) -> str:
        return f"<attachments {list(self)}>"

    def __getitem__(self, name: str) -> io.BufferedReader:
        key = self._key(name)
        return as_file(partial(_fetch, key), key)

    def __setitem__(self, name: str, value: Any) -> None:
        self._require_writable()
        if not (isinstance(name, str) and name):
            raise Misuse(f"An attachment's name is text, not {name!r}.")
        self.keys_by_name[str.__str__(name)] = _store(value)

    def __delitem__(self, name: str) -> None:
        self._require_writable()
        self._key(name)
        del self.keys_by_name[name]

    def replace_all(self, given: Mapping[str, Any]) -> None:
        self.clear()
        self.update(given)

    def _key(self, name: str) -> int:
        if name not in self:
            raise _NoAttachment(f"No attachment {name!r}. {did_you_mean(str(name), self)}")
        return self.keys_by_name[name]

    def _require_writable(self) -> None:
        if not self._writable:
            raise Misuse("Only a migration script can change attachments.")


class _NoAttachment(Misuse, KeyError):
    def __str__(self) -> str:
        return self.args[0]


def _store(value: Any) -> int:
    """Hand the bytes to Motion now, while a file that they come from is still open."""
    raw = getattr(value, "raw", None)
    if isinstance(raw, _Stream) and raw.key is not None:
        return raw.key
    stream, waiting = next(_stream_numbers), bytearray()
    for piece in _pieces(value):
        if isinstance(piece, str):
            piece = piece.encode()
        elif not isinstance(piece, bytes | bytearray | memoryview):
            raise Misuse(f"An attachment is made of bytes or text, not {type(piece).__name__}.")
        for start in range(0, len(piece), CHUNK_SIZE):
            waiting += piece[start : start + CHUNK_SIZE]
            if len(waiting) >= CHUNK_SIZE:
                parent.ask("write", stream, waiting)
                waiting.clear()
    if waiting:
        parent.ask("write", stream, waiting)
    return parent.ask("seal", stream)


def _pieces(value: Any) -> Iterable[Any]:
    if isinstance(value, str | bytes | bytearray | memoryview):
        yield value
    elif hasattr(value, "read"):
        # A file that the script has just written stands at its end.
        if hasattr(value, "seekable") and value.seekable():
            value.seek(0)
        while piece := value.read(CHUNK_SIZE):
            yield piece
    elif isinstance(value, Iterator):
        yield from value
    else:
        raise Misuse(
            "An attachment takes bytes, text, an open file or a generator, not "
            f"{type(value).__name__}. To remove one, use `del attachments[name]`."
        )
