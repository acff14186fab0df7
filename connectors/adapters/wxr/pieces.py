"""An export's bytes as XML text, in pieces that end with a post, a term or an author."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from connectors.errors import Stop
from connectors.item import CHUNK_SIZE

# The processing instruction that stands for characters which XML forbids. It holds them in hex.
RAW = "motion-raw"

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.:-]+)""")
_ROOT = re.compile(r"<(?![?!])([^\s/>]*)")
_END = re.compile(r"</(?:item|[\w.-]+:(?:author|category|tag|term))\s*>")
_CDATA = re.compile(r"(<!\[CDATA\[.*?\]\]>)", re.DOTALL)
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]+")
_UNUSUAL = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_AGAIN = "In WordPress, choose Tools, then Export."


class Spelling(NamedTuple):
    """How the file was saved."""

    encoding: str
    # The bytes and the lines before the XML: a byte order mark, and a theme's stray blank lines.
    start: int
    blank_lines: int
    newline: str

    def xml(self, text: str) -> bytes:
        """WordPress writes values as they are, though XML forbids control characters and drops
        the CR of a CRLF. Both are kept here: serialized PHP breaks without them."""
        if self.newline != "\n":
            text = text.replace(self.newline, "\n")
        if _UNUSUAL.search(text):
            text = "".join(map(_shield, _CDATA.split(text)))
        return text.encode()


def spelling_of(path: Path, head: bytes) -> Spelling:
    """Refuses a file whose first bytes show that it is no export."""
    mark = next((mark for mark in _MARKS if head.startswith(mark)), b"")
    encoding = _MARKS.get(mark) or _declared(path, head)
    text = head[len(mark) :].decode(encoding, "replace")
    xml = text.lstrip(" \t\r\n")
    if fault := _misfit(head, text, xml):
        raise Stop(f"{path} {fault}")
    blank = text[: len(text) - len(xml)]
    # WordPress ends the first line with LF. Anything else is the work of an editor or of FTP.
    newline = re.search(r"\r\n|\r|\n|$", xml)
    start = len(mark) + len(blank.encode(encoding))
    return Spelling(encoding, start, blank.count("\n"), (newline and newline[0]) or "\n")


def pieces(path: Path, file: BinaryIO, spelling: Spelling) -> Iterator[str]:
    """None of them ends inside a CDATA section."""
    file.seek(spelling.start)
    decoder = codecs.getincrementaldecoder(spelling.encoding)()
    rest, line = "", spelling.blank_lines + 1
    # Larger reads keep a very long post from being searched again and again.
    while chunk := file.read(max(CHUNK_SIZE, len(rest))):
        try:
            text = decoder.decode(chunk)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(spelling.encoding).count("\n")
            raise Stop(
                f"{path}, line {line}: This is not {spelling.encoding.upper()}, which the file "
                "claims to be. Export it again, or save it as UTF-8."
            ) from None
        line += text.count("\n")
        text, start = rest + text, 0
        for match in _END.finditer(text):
            end = match.end()
            if text.rfind("<![CDATA[", start, end) <= text.rfind("]]>", start, end):
                yield text[start:end]
                start = end
        rest = text[start:]
    yield rest


def _declared(path: Path, head: bytes) -> str:
    name = match[1].decode() if (match := _DECLARED.match(head)) else "utf-8"
    try:
        # A declaration that reads as ASCII is not in UTF-16, whatever it says.
        return name if "<?xml+".encode(name) == b"<?xml+" else "utf-8"
    except LookupError:
        raise Stop(f"{path} claims the unknown encoding {name}. Save it as UTF-8.") from None


def _misfit(head: bytes, text: str, xml: str) -> str | None:
    if head.startswith((b"PK\3\4", b"\x1f\x8b")):
        return "is compressed. Unpack it, and name the XML file."
    if not xml:
        return f"is empty. {_AGAIN}"
    if "\0" in xml[:4]:
        return "is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8."
    if 0 < (declaration := xml.find("<?xml ")) < xml.find("<rss"):
        line = text.count("\n", 0, len(text) - len(xml) + declaration) + 1
        return f"has text, such as a PHP warning, before `<?xml` in line {line}. Remove it."
    root = _ROOT.search(re.sub(r"<!--.*?-->", "", xml, flags=re.DOTALL))
    if re.match(r"<!doctype html", xml, re.IGNORECASE) or (root and root[1].lower() == "html"):
        return f"is a web page, perhaps an error or a sign-in page, and not an export. {_AGAIN}"
    if not xml.startswith("<"):
        return f"is not XML, and so not a WordPress export. {_AGAIN}"
    if "<!ENTITY" in xml.partition("<rss")[0]:
        return "declares XML entities, which Motion does not expand and WordPress never writes."
    if root and root[1] != "rss":
        return f"is not a WordPress export: its root is <{root[1]}>, not <rss>. {_AGAIN}"
    return None


def _shield(part: str) -> str:
    if not part.startswith("<![CDATA["):
        return _FORBIDDEN.sub(_raw, part)
    part = _FORBIDDEN.sub(lambda run: f"]]>{_raw(run)}<![CDATA[", part)
    return part.replace("\r", "]]>&#13;<![CDATA[")


def _raw(run: re.Match[str]) -> str:
    return f"<?{RAW} {run[0].encode().hex()}?>"
