"""Where the messages of an mbox are, and what tells each from the others."""

import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator
from functools import partial

from connectors import values
from connectors.adapters.mail.files import File, Span, between, measure, stamp_of, unquoted
from connectors.adapters.mail.headers import FIELD
from connectors.errors import ItemError
from connectors.indexes import open_index

_SCHEMA = """
CREATE TABLE message (key, copy, start, end, size, sha256);
CREATE UNIQUE INDEX by_key ON message (key, copy);
"""
_ADD = """
INSERT INTO message SELECT ?1, coalesce(max(copy), 0) + 1, ?2, ?3, ?4, ?5
FROM message WHERE key = ?1
"""
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?=From )")
_DATED = re.compile(rb"From .*\b[A-Z][a-z]{2} +\d+ +\d\d?:\d\d\b.* \d{4}\b.*")
_UNDATED = re.compile(rb"From (?:\S*|\S+ .*\d:\d\d.*)\s*")
# The headers in which mail programs keep their own notes.
_NOTES = re.compile(
    rb"^(?:(?:x-)?status|content-length|lines|x-mozilla-(?:status2?|keys)|x-uid|x-imapbase"
    rb"|x-keywords|x-label|x-gmail-labels|x-evolution):.*(?:\n[ \t].*)*",
    re.I | re.M,
)
_GAP = re.compile(rb"\n\r?\n")
_EXPUNGED, _IS_EXPUNGED = "x", re.compile(rb"^X-Mozilla-Status: \w{3}[89a-fA-F]\b", re.M)


def is_mbox(descriptor: int) -> bool:
    first = _FIRST.match(os.pread(descriptor, 1000, 0))
    return bool(first and _message_after(descriptor, first.end(), after_gap=False))


class Mbox:
    """An index of the file as it is now. That holds no text of any message."""

    def __init__(self, file: File, quoting: str) -> None:
        self.file, self.quoting = file, quoting
        name = f"mail-{values.fingerprint([str(file.folders.root), file.id, quoting])}"
        with file.open() as descriptor:
            self.seen = stamp_of(descriptor)
            survey = partial(self._survey, descriptor)
            self._index, _ = open_index(name, values.fingerprint(self.seen), _SCHEMA, survey)

    def is_current(self) -> bool:
        with self.file.open() as descriptor:
            return stamp_of(descriptor) == self.seen

    def __iter__(self) -> Iterator[tuple[str, Span]]:
        """Each with its key, which a second copy of a message has with `-2`."""
        for key, copy, *place in self._index.execute("SELECT * FROM message ORDER BY rowid"):
            yield key + f"-{copy}" * (copy > 1), Span(self.file, self.seen, self.quoting, *place)

    def get(self, key: str) -> Span:
        own, _, copy = key.partition("-")
        query = "SELECT * FROM message WHERE key = ? AND copy = CAST(? AS INTEGER)"
        if not (row := self._index.execute(query, [own, copy or 1]).fetchone()):
            raise ItemError(f"/{self.file.id} no longer has this message.")
        return Span(self.file, self.seen, self.quoting, *row[2:])

    def close(self) -> None:
        self._index.close()

    def _survey(self, descriptor: int, index: sqlite3.Connection) -> str:
        size = os.fstat(descriptor).st_size
        if size and not is_mbox(descriptor):
            raise ItemError(
                "It is damaged, or is no mbox: it must start with a `From ` line that ends in LF "
                "or CRLF."
            )
        for start, end in _ranges(descriptor, size):
            facts = measure(unquoted(between(descriptor, start, end), self.quoting))
            index.execute(_ADD, [_key(between(descriptor, start, end)), start, end, *facts])
        return ""


def _ranges(descriptor: int, size: int) -> Iterator[tuple[int, int]]:
    first = _FIRST.match(os.pread(descriptor, 1000, 0))
    start = first and _message_after(descriptor, first.end(), after_gap=False)
    if not start:
        return
    for line in _from_lines(descriptor, start, size):
        gap = _gap_before(descriptor, line)
        if following := _message_after(descriptor, line, after_gap=bool(gap)):
            yield start, max(start, line - gap)
            start = following
    yield start, max(start, size - _gap_before(descriptor, size))


def _from_lines(descriptor: int, at: int, size: int) -> Iterator[int]:
    rest = b""
    for chunk in between(descriptor, at, size):
        yield from (at - len(rest) + m.start() + 1 for m in re.finditer(b"\nFrom ", rest + chunk))
        at, rest = at + len(chunk), (rest + chunk)[-5:]


def _gap_before(descriptor: int, at: int) -> int:
    """The length of the empty line there, which is the file's and not the message's."""
    before = os.pread(descriptor, 3, max(at - 3, 0))
    return 2 if before == b"\n\r\n" else int(before.endswith(b"\n\n"))


def _message_after(descriptor: int, at: int, *, after_gap: bool) -> int | None:
    """Where a message starts, if this line is a separator. Not all programs quote the others."""
    line, found, rest = os.pread(descriptor, 1000, at).partition(b"\n")
    has_header = FIELD.match(rest) or rest.startswith(b">From ")
    if found and (
        (_DATED.fullmatch(line) and (has_header or after_gap))
        or (_UNDATED.fullmatch(line) and has_header)
    ):
        return at + len(line) + 1
    return None


def _key(chunks: Iterator[bytes]) -> str:
    """Of the message's bytes, but for all that a program alters when it rewrites the file."""
    first = next(chunks, b"")
    head = _GAP.split(first, maxsplit=1)[0]
    checksum = hashlib.sha256(_steady(_NOTES.sub(b"", head) + first[len(head) :]))
    for chunk in chunks:
        checksum.update(_steady(chunk))
    # Else a message that was moved out and back would be a second copy until the next compacting.
    return checksum.hexdigest()[:20] + _EXPUNGED * bool(_IS_EXPUNGED.search(head))


def is_expunged(key: str) -> bool:
    """Thunderbird keeps what was deleted or moved until the folder is compacted."""
    return _EXPUNGED in key


def _steady(data: bytes) -> bytes:
    return data.translate(None, b"\r\n>")
