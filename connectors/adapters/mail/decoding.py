"""Transfer encodings and charsets, as far as they can be made out."""

import binascii
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, cast

from connectors.item import CHUNK_SIZE

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
# What programs write under these labels.
_MEANT = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "iso-8859-8-i": "iso-8859-8",
    "windows-874": "cp874",
}


def to_text(data: bytes, charset: str) -> str:
    """Bytes beyond ASCII that are valid UTF-8 are that, whatever their label says."""
    charset = _MEANT.get(charset.lower(), charset.lower())
    if data.isascii() and not re.search("2022|utf-?(7|16|32)|^hz", charset):
        return data.decode()
    for each in (charset,) if data.isascii() else ("utf-8", charset):
        with suppress(ValueError, LookupError):
            # UTF-7 can spell half of a character.
            return data.decode(each).encode(errors="replace").decode()
    # One broken character does not make the rest of a text Western.
    if len((text := data.decode(errors="ignore")).encode()) > len(text):
        return data.decode(errors="replace")
    with suppress(ValueError, LookupError):
        if charset not in ("utf-8", "utf8", "us-ascii", "ascii"):
            return data.decode(charset, "replace").encode(errors="replace").decode()
    return data.decode("cp1252", "replace")


def from_base64(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Padding may be missing, or come in the middle."""
    rest = b""
    for chunk in chunks:
        *runs, rest = (rest + chunk.translate(None, _NOT_BASE64)).split(b"=")
        whole = len(rest) - len(rest) % 4
        yield b"".join(map(_run, (*runs, rest[:whole])))
        rest = rest[whole:]
    yield _run(rest)


def _run(data: bytes) -> bytes:
    # A single character left over holds no whole byte.
    return binascii.a2b_base64(data[: len(data) - (len(data) % 4 == 1)] + b"==")


def from_quoted_printable(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        cut = data.rfind(b"\n") + 1
        if len(data) - cut > CHUNK_SIZE:
            cut = escape if (escape := data.find(b"=", len(data) - 2)) > 0 else len(data)
        yield binascii.a2b_qp(data[:cut])
        rest = data[cut:]
    yield binascii.a2b_qp(rest)


def text_of_html(markup: str) -> str:
    from lxml import etree

    # No tree, since that ends at a depth which a mail program's unclosed tags can reach.
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, target=cast(Any, _Text()))
    text = cast(str, etree.fromstring(markup.encode(errors="replace") or b" ", parser))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


class _Text:
    """A parser's target, which keeps what a reader sees."""

    UNSEEN = ("head", "script", "style")
    BLOCKS = ("p", "div", "br", "tr", "td", "li", "h1", "h2", "h3", "blockquote")

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.hidden = 0

    def start(self, tag: str, attributes: object) -> None:
        self.hidden += tag in self.UNSEEN
        self.data("\n" * (tag in self.BLOCKS))

    def end(self, tag: str) -> None:
        self.hidden -= tag in self.UNSEEN
        self.data("\n" * (tag in self.BLOCKS))

    def data(self, text: str) -> None:
        if not self.hidden:
            self.parts.append(text)

    def close(self) -> str:
        return "".join(self.parts)
