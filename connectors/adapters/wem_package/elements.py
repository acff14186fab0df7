"""A package's XML, an object at a time. Elements go by their local names."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias, cast

from lxml import etree

from connectors import xml_depth
from connectors.errors import ItemError

Element: TypeAlias = etree._Element
_STEP = 64 * 1024


class Pointer(NamedTuple):
    """What an id element holds: an id, or from `getId` a name and perhaps a type."""

    id: str = ""
    name: str = ""
    type: str = ""

    def __str__(self) -> str:
        return self.id or self.name


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def children(element: Element, path: str = "*") -> list[Element]:
    return element.findall("/".join(f"{{*}}{step}" for step in path.split("/")))


def text_of(element: Element) -> str:
    return str(element.xpath("string()")) if len(element) else element.text or ""


def field(element: Element, name: str) -> str:
    return next((text_of(each).strip() for each in children(element, name)), "")


def pointer_in(element: Element) -> Pointer:
    for get in children(element, "getId"):
        return Pointer(get.get("ref", ""), get.get("objectName", ""), get.get("objectType", ""))
    return Pointer(text_of(element).strip())


def spell(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


def parse(text: str) -> Element:
    """What `spell` gave."""
    return etree.fromstring(text, etree.XMLParser(resolve_entities=False, huge_tree=True))


def is_body(chunks: Iterable[bytes]) -> bool:
    """Whether a file's root is `packageBody`. Raises ItemError if it has no root."""
    parser = etree.XMLPullParser(("start",), resolve_entities=False, no_network=True)
    root = next(element for ended in _fed(parser, chunks) for element in ended)
    doctype = root.getroottree().docinfo.doctype  # type: ignore[attr-defined]
    if name_of(root) == "packageBody" and doctype:
        raise ItemError("line 1: Packages have no DOCTYPE, and Motion reads none. Remove it.")
    return name_of(root) == "packageBody"


def statements(chunks: Iterable[bytes], largest: int) -> Iterator[Element]:
    """The root's children, and `import…` elements within those. Each is gone once the next is
    asked for. Only for a file that `is_body`. Raises ItemError."""
    parser = etree.XMLPullParser(
        ("end",), resolve_entities=False, no_network=True, huge_tree=True, strip_cdata=False
    )
    held, line = 0, "1"
    for ended in _fed(parser, chunks):
        for element in ended:
            if (parent := element.getparent()) is not None and _is_statement(element, parent):
                if xml_depth.is_too_deep(element):
                    raise ItemError(f"line {element.sourceline}: {xml_depth.TOO_DEEP}.")
                yield element
                held, line = 0, str(element.sourceline)
                element.clear()
                # The parser may still be adding to the last one's tail.
                while (before := element.getprevious()) is not None and _is_spent(before):
                    parent.remove(before)
        if (held := held + _STEP) > largest + _STEP:
            raise ItemError(f"after line {line}: An object is too large. Raise max_item_mb.")


def _is_statement(element: Element, parent: Element) -> bool:
    if parent.getparent() is None:
        return True
    return name_of(element).startswith("import") and name_of(parent).startswith("import")


def _is_spent(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and _is_statement(element, parent)


def _fed(parser: etree.XMLPullParser, chunks: Iterable[bytes]) -> Iterator[list[Element]]:
    """The elements of the events that each small step of the file brings."""
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), _STEP):
                parser.feed(chunk[start : start + _STEP])
                yield [cast(Element, element) for _, element in parser.read_events()]
        parser.close()
    except etree.XMLSyntaxError as error:
        if xml_depth.stopped_by_depth(error):
            raise ItemError(f"line {error.lineno}: {xml_depth.TOO_DEEP}.") from None
        fault = error.msg.rsplit(", line ", 1)[0].strip().rstrip(".")
        raise ItemError(f"line {error.lineno or 1}: It is not XML: {fault}.") from None
    yield [cast(Element, element) for _, element in parser.read_events()]
