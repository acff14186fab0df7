"""Bodies and attachments stay in Motion's process. A script's process asks for what it uses."""

import os
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from connectors.errors import Away, ItemError, Stop
from connectors.item import COLUMNS, Attachment, Item

_FIELDS = (*COLUMNS.values(), "stamp", "size", "whole", "deferred")

Extent = tuple[int, int]


class Spool:
    """The attachments that scripts wrote, in one file. It has no name, so no crash leaves it."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def append(self, data: bytes) -> Extent:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
            start = self._file.tell()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Stop(
                f"Cannot keep a script's attachment in {tempfile.gettempdir()}: "
                f"{error.strerror}. Make room there, or set TMPDIR."
            ) from None
        return start, len(data)

    def attachment(self, extents: list[Extent]) -> Attachment:
        file = self._file

        def read() -> Iterator[bytes]:
            for start, size in extents:
                assert file is not None
                yield os.pread(file.fileno(), size, start)

        return Attachment("", read, sum(size for _, size in extents))

    def clear(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


class Content:
    """Answers the requests of one run. The script's process knows things by their place here."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.items: list[Item] = []
        self.attachments: list[Attachment] = []
        # A system's own fault, which counts even if the script catches it.
        self.fault: ItemError | Away | None = None
        self._streams: dict[int, Iterator[bytes]] = {}
        self._written: dict[int, list[Extent]] = defaultdict(list)

    def offer(self, item: Item | None, tag: str) -> tuple[Any, ...] | None:
        """The arguments of an `inside.items.Offered`."""
        if item is None:
            return None
        keys = {each.name: key for key, each in enumerate(item.attachments, len(self.attachments))}
        self.attachments += item.attachments
        self.items.append(item)
        fields = {name: getattr(item, name) for name in _FIELDS}
        # Packed, so that they are unpacked only if used, and again to see what has changed.
        attributes = pickle.dumps(item.attributes)
        references = list(map(tuple, item.references))
        return len(self.items) - 1, tag, fields, attributes, references, keys

    def body(self, index: int) -> tuple[str, str] | None:
        body = self.items[index].body
        return body and (body.format, body.text)

    def read(self, stream: int, key: int, closed: list[int]) -> bytes | None:
        """The stream's next bytes; none at its end; None if the source fails."""
        for each in closed:
            self._streams.pop(each, None)
        if stream not in self._streams:
            self._streams[stream] = filter(None, self.attachments[key].chunks())
        try:
            return None if self.fault else bytes(next(self._streams[stream], b""))
        except ItemError as fault:
            self.fault = fault
            return None

    def away(self, message: str) -> None:
        self.fault = Away(message)

    def write(self, stream: int, data: bytes) -> None:
        self._written[stream].append(self.spool.append(data))

    def seal(self, stream: int) -> int:
        self.attachments.append(self.spool.attachment(self._written.pop(stream, [])))
        return len(self.attachments) - 1

    def named(self, keys: dict[str, int]) -> list[Attachment]:
        chosen = ((name, self.attachments[key]) for name, key in keys.items())
        return [each if each.name == name else replace(each, name=name) for name, each in chosen]

    def close(self) -> None:
        self._streams.clear()
