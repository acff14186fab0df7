"""Transfer encodings and charsets, as far as they can be made out."""

import binascii
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress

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

    parser = etree.HTMLParser(encoding="utf-8", no_network=True)
    root = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if root is None:
        return ""
    etree.strip_elements(root, "head", "script", "style", etree.Comment, with_tail=False)
    for block in root.iter("p", "div", "br", "tr", "td", "li", "h1", "h2", "h3", "blockquote"):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    lines = etree.tostring(root, method="text", encoding="unicode").splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
