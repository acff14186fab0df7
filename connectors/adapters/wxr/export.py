"""An export file: read from start to end once, and after that a record at a time."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from xml.sax.saxutils import quoteattr

from lxml import etree

from audit import limits
from connectors import xml_depth
from connectors.adapters.wxr.pieces import pieces, spelling_of
from connectors.adapters.wxr.records import AUTHOR, POST, TERM, Record, record_of
from connectors.errors import Retry, Stop

_HEAD = 64 * 1024
_OPTIONS: dict[str, Any] = {
    "encoding": "utf-8",
    "resolve_entities": False,
    "no_network": True,
    # A page builder's data can pass the usual limit of 10 MB for one text.
    "huge_tree": True,
}


class Place(NamedTuple):
    """The bytes that hold a record, and which of their records it is."""

    start: int
    end: int
    ordinal: int


class ExportFile:
    """It is open only while it is read, since an export may have thousands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise Stop(f"{path} is not a file. Set `path` to the export's XML file.")
            with open(path, "rb") as file:
                self._spelling = spelling_of(path, file.read(_HEAD))
        except OSError as error:
            raise Stop(f"Cannot read {path}: {error.strerror}. Check `path`.") from None
        self.signature, self.size = signature_of(status), status.st_size
        # The tags that a record stands in, with their namespaces. `records` finds them.
        self.opening = ""
        # `records` has checked the file, so there is nothing to recover from but namespaces.
        self._rereader = etree.XMLParser(recover=True, **_OPTIONS)
        self._last: tuple[tuple[int, int], list[Record]] | None = None

    def records(self) -> Iterator[tuple[Place, Record]]:
        """All that the channel holds. Raises Stop at the first fault."""
        parser, spelling = _Parser(self.path, self._spelling.blank_lines), self._spelling
        start = end = spelling.start
        found: list[Record] = []
        with self._opened() as file:
            for piece in pieces(self.path, file, spelling):
                end += len(piece.encode(spelling.encoding))
                found += parser.feed(spelling.xml(piece))
                if parser.between_records:
                    yield from ((Place(start, end, n), record) for n, record in enumerate(found))
                    start, found = end, []
        parser.close()
        self.opening = parser.opening
        yield from ((Place(start, end, n), record) for n, record in enumerate(found))

    def at(self, place: Place) -> Record:
        start, end, ordinal = place
        if not self._last or self._last[0] != (start, end):
            with self._opened() as file:
                data = os.pread(file.fileno(), end - start, start)
            opening = b"" if start == self._spelling.start else self.opening.encode()
            xml = opening + self._spelling.xml(data.decode(self._spelling.encoding))
            root = etree.fromstring(xml + b"</channel></rss>", self._rereader)
            self._last = (start, end), list(map(record_of, root.iterfind("*/*")))
        return self._last[1][ordinal]

    def forget(self) -> None:
        self._last = None

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            yield file
            if signature_of(os.fstat(file.fileno())) == self.signature:
                return
        raise Retry(f"{self.path} changed while it was read. Wait until it is complete.")


class _Parser:
    """Takes the file in pieces, and keeps nothing of a record once it has given it."""

    def __init__(self, path: Path, blank_lines: int) -> None:
        self._path, self._blank_lines = path, blank_lines
        self._parser: Any = etree.XMLPullParser(("start", "end"), **_OPTIONS)
        self._depth = 0
        self.opening = ""
        # What was fed last ends with a post, a term or an author.
        self.between_records = False

    def feed(self, xml: bytes) -> list[Record]:
        try:
            self._parser.feed(xml)
        except etree.XMLSyntaxError as error:
            if xml_depth.stopped_by_depth(error):
                raise self._malformed(error.lineno or 1, xml_depth.TOO_DEEP) from None
            self._check()
            raise self._malformed(error.lineno or 1, error.msg) from None
        self._check()
        records = []
        self.between_records = False
        for event, element in self._parser.read_events():
            self.between_records = False
            if event == "start":
                self._depth += 1
                if self._depth > limits.XML_DEPTH:
                    raise self._malformed(element.sourceline, xml_depth.TOO_DEEP)
                if self._depth == 2:
                    self.opening = _opening(element)
                continue
            self._depth -= 1
            if self._depth == 2:
                records.append(record_of(element))
                self.between_records = records[-1].kind in (POST, TERM, AUTHOR)
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        return records

    def close(self) -> None:
        try:
            self._parser.close()
        except etree.XMLSyntaxError as error:
            if self._depth:
                line = max([error.lineno or 1, *(e.line for e in self._parser.feed_error_log)])
                raise Stop(
                    f"{self._path}, line {line + self._blank_lines}: The file ends before its "
                    "last tags are closed, as a download that broke off does. Export it again."
                ) from None
            self._check()

    def _check(self) -> None:
        for entry in self._parser.feed_error_log:
            # A namespace that is no URI, or that a plugin forgot to declare, is well-formed XML.
            harmless = entry.domain_name == "NAMESPACE" or entry.level_name == "WARNING"
            if not harmless or "ENTITY" in entry.type_name:
                raise self._malformed(entry.line, entry.message)

    def _malformed(self, line: int, cause: str) -> Stop:
        # The further lines of a message quote the file.
        cause = cause.strip().partition("\n")[0].rstrip(".")
        return Stop(
            f"{self._path}, line {line + self._blank_lines}: The XML is malformed: {cause}. "
            "Mend that line, or export the site again."
        )


def _opening(channel: Any) -> str:
    declared = (
        f" xmlns{':' * bool(prefix)}{prefix or ''}={quoteattr(uri)}"
        for prefix, uri in channel.nsmap.items()
    )
    return f"<rss><channel{''.join(declared)}>"


def signature_of(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
