"""A stream of RFC 822 bytes as a message, in flat memory. No message is too broken to be read.

The `email` package would hold several copies of the whole, and give an attached message back
with other bytes. Here a part is only a range of the original.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any
from urllib.parse import unquote_to_bytes

from connectors.adapters.mail import decoding
from connectors.adapters.mail.headers import FIELD, Headers, decoded, unquoted
from connectors.adapters.mail.message import CUT_TEXT, LONGEST_TEXT, Message, Part, Source

LONGEST_HEAD, MOST_PARTS = 1024 * 1024, 1000
_LONGEST_LINE = 64 * 1024
_PARAMETER = re.compile(r'[;\s]([\w-]+)(?:\*(\d{1,4}))?(\*?)\s*=\s*("(?:[^"\\]|\\.)*+"|[^;]*)')
_DECODERS = {"base64": decoding.from_base64, "quoted-printable": decoding.from_quoted_printable}
_AS_THEY_ARE = ("", "7bit", "8bit", "binary")


def parse_head(block: bytes) -> Message:
    """From the headers alone."""
    return _begin(_Reader([block]).head())


def parse(source: Source) -> Message:
    """Reads `source` to its end. Each part reads it again, as far as that part goes."""
    reader = _Reader(source())
    head = reader.head()
    message, texts = _begin(head), dict[str, list[str]]()
    message.parts, room = [], LONGEST_TEXT
    for leaf in reader.leaves(head):
        kind, name = _type_of(leaf.head, leaf.default), _name_of(leaf.head)
        disposition = _token(leaf.head.first("content-disposition"))
        encoding = _token(leaf.head.first("content-transfer-encoding"))
        if encoding not in (*_DECODERS, *_AS_THEY_ARE):
            reader.faults.add(f"A part has the unknown encoding {encoding!r}, and keeps it.")
        content = partial(_content, source, leaf.start, leaf.end, encoding)
        size = leaf.end - leaf.start
        if kind in ("text/plain", "text/html") and not name and disposition != "attachment":
            data = start_of(content(), room)
            if len(data) == room:
                reader.faults.add(CUT_TEXT)
            room -= len(data)
            charset = _parameter(leaf.head.first("content-type"), "charset")
            texts.setdefault(kind, []).append(decoding.to_text(data, charset))
            continue
        if kind == "message/rfc822" and not name:
            name = f"{_begin(_Reader(content()).head()).facts.get('subject', 'message')}.eml"
        id = leaf.head.first("content-id").strip("<>")
        inline = disposition == "inline" or bool(id and not disposition)
        message.parts.append(Part(name, kind, content, size, inline, id))
    message.text = "\n".join(texts.get("text/plain", ())).replace("\r\n", "\n")
    if not message.text.strip() and "text/html" in texts:
        message.text = "\n".join(map(decoding.text_of_html, texts["text/html"]))
    message.faults += sorted(reader.faults)
    return message


def _begin(head: Headers) -> Message:
    message = Message(head.facts())
    if not head.fields:
        message.faults.append("It has no headers.")
    if head.first("date") and "sent" not in message.facts:
        message.faults.append("Its date cannot be read.")
    return message


@dataclass(slots=True)
class _Leaf:
    head: Headers
    default: str
    start: int
    end: int


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class _Reader:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        # Without end: after the last line, each is empty.
        self._lines = map(io.BufferedReader(_Stream(chunks)).readline, repeat(_LONGEST_LINE))
        self._next = self._lines.__next__
        # The line to be dealt with, and where it starts.
        self.line, self.at = self._next(), 0
        self.faults: set[str] = set()
        # The multiparts that the line is in: their delimiters, and the default type of their parts.
        # Some programs use one boundary at several depths.
        self._open: list[tuple[bytes, str]] = []
        if b"\r\r" in self.line and b"\n" not in self.line[:-1]:
            self.faults.add("Its lines end in CR alone, so its text and files were not read.")
        if self.line.startswith(codecs.BOM_UTF8):
            self.line, self.at = self.line[3:], 3
        while self.line.isspace() or re.match(rb">?From [^:]", self.line):
            self._advance()

    def _advance(self) -> None:
        self.at += len(self.line)
        self.line = self._next()

    def head(self) -> Headers:
        block, is_whole = bytearray(), True
        while self.line and not self._delimiter():
            line = self.line
            if is_whole and not line.strip(b"\r\n"):
                self._advance()
                break
            if is_whole and not FIELD.match(line) and not (block and line[:1] in b" \t"):
                # Either a header that was folded badly, or a text that starts without a gap.
                if not (block and self._goes_on(block)):
                    break
                line = b" " + line
            if len(block) < LONGEST_HEAD:
                block += line
            else:
                self.faults.add("Only the first of its headers were read.")
            is_whole = line.endswith(b"\n")
            self._advance()
        return Headers(bytes(block))

    def _goes_on(self, block: bytearray) -> bool:
        self._next = chain([following := self._next()], self._lines).__next__
        return block[-3:].rstrip().endswith((b",", b";")) or bool(FIELD.match(following))

    def _delimiter(self) -> bytes | None:
        text = self.line.rstrip()
        return next((d for d, _ in reversed(self._open) if text in (d, d + b"--")), None)

    def _skip(self) -> int:
        """Go to the next delimiter, and say where the bytes before it end."""
        line, at, last, read = self.line, self.at, b"\n", self._next
        start = at
        while line:
            if line[:2] == b"--" and last[-1:] == b"\n":
                self.line = line
                if self._delimiter():
                    break
            at += len(line)
            last, line = line, read()
        self.line, self.at = line, at
        # The line break before a delimiter belongs to that.
        return max(start, at - 1 - last.endswith(b"\r\n")) if line else at

    def leaves(self, head: Headers) -> Iterator[_Leaf]:
        default = "text/plain"
        for _ in range(MOST_PARTS):
            kind, start = _type_of(head, default), self.at
            boundary = _parameter(head.first("content-type"), "boundary").strip()
            own = f"--{boundary}".encode() if kind.startswith("multipart/") and boundary else None
            if own:
                inner = "message/rfc822" if kind == "multipart/digest" else "text/plain"
                self._open.append((own, inner))
            end = self._skip()
            if not own or self._delimiter() != own:
                if kind.startswith("multipart/"):
                    self.faults.add("Its parts cannot be told apart, and count as text.")
                    if own:
                        self._open.pop()
                    head, default = Headers(b""), "text/plain"
                yield _Leaf(head, default, start, end)
            if not (following := self._next_part()):
                return
            head, default = self.head(), following
        self.faults.add(f"Only its first {MOST_PARTS} parts were read.")
        self._open.clear()
        self._skip()

    def _next_part(self) -> str | None:
        """Pass the ends of multiparts. Gives the default type of the part that then starts."""
        while delimiter := self._delimiter():
            while self._open[-1][0] != delimiter:
                self._open.pop()
            is_last = self.line.rstrip() != delimiter
            self._advance()
            if not is_last:
                return self._open[-1][1]
            self._open.pop()
            self._skip()
        if self._open:
            self.faults.add("It ends in the middle of a part, which may be incomplete.")
        return None


def _token(value: str) -> str:
    return re.split(r"[;\s(]", value, maxsplit=1)[0].strip('"').lower()


def _type_of(head: Headers, default: str) -> str:
    kind = _token(head.first("content-type"))
    return kind if re.fullmatch(r"[\w.+-]+/[\w.+-]+", kind, re.A) else default


def _name_of(head: Headers) -> str:
    name = _parameter(head.first("content-disposition"), "filename")
    return decoded(name or _parameter(head.first("content-type"), "name"))


def _parameter(value: str, wanted: str) -> str:
    """With RFC 2231's continuations and charsets, which win over the plain form."""
    plain, charset, pieces = "", "", {}
    for name, number, is_encoded, text in _PARAMETER.findall(value):
        if name.lower() != wanted:
            continue
        text = unquoted(text) if re.fullmatch('".*"', text) else text.strip().strip('"')
        if not (number or is_encoded):
            plain = plain or text
            continue
        if is_encoded and not int(number or 0) and text.count("'") > 1:
            charset, _, text = text.split("'", 2)
        pieces[int(number or 0)] = unquote_to_bytes(text) if is_encoded else text.encode()
    return decoding.to_text(b"".join(pieces[n] for n in sorted(pieces)), charset) or plain


def _content(source: Source, start: int, end: int, encoding: str) -> Iterator[bytes]:
    return filter(None, _DECODERS.get(encoding, iter)(_between(source, start, end)))


def _between(source: Source, start: int, end: int) -> Iterator[bytes]:
    at = 0
    for chunk in source():
        yield chunk[max(start - at, 0) : end - at]
        at += len(chunk)
        if at >= end:
            return


def start_of(chunks: Iterable[bytes], most: int) -> bytes:
    data = b""
    for chunk in chunks if most else ():
        data += chunk
        if len(data) >= most:
            break
    return data[:most]
