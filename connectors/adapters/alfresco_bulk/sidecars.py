"""Java's XML properties, the format of a sidecar."""

from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

from audit import limits
from connectors import xml_depth
from connectors.errors import ItemError
from connectors.item import Item

# As Java writes it.
_HEAD = b"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">
"""


class Entry(NamedTuple):
    text: str
    # The file and line, for messages.
    place: str


class Sidecar(NamedTuple):
    entries: dict[str, Entry]
    comment: str = ""


class BadSidecar(ItemError):
    def __init__(self, place: str, fault: str) -> None:
        super().__init__(f"{place}: {fault}")


def parse(content: bytes, path: str) -> Sidecar:
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        if xml_depth.stopped_by_depth(error):
            raise BadSidecar(f"{path}, line {error.lineno}", f"{xml_depth.TOO_DEEP}.") from None
        fault = error.msg.rsplit(", line ", 1)[0].strip().rstrip(".")
        raise BadSidecar(f"{path}, line {error.lineno or 1}", f"It is not XML: {fault}.") from None
    if root.tag != "properties":
        raise BadSidecar(f"{path}, line {root.sourceline}", "Its root must be <properties>.")
    entries: dict[str, Entry] = {}
    for element in root:
        place = f"{path}, line {element.sourceline}"
        if any(True for _ in element.iter(etree.Entity)):
            raise BadSidecar(place, "Entities are not expanded. Write the text in their place.")
        if element.tag == "comment":
            continue
        if element.tag != "entry" or not (key := element.get("key", "").strip()):
            raise BadSidecar(place, 'Expected <entry key="…">.')
        if len(element):
            raise BadSidecar(place, f"{key} holds markup. Write < as &lt;, or use CDATA.")
        entry = Entry(element.text or "", place)
        if entries.setdefault(key, entry).text != entry.text:
            raise BadSidecar(place, f"{key} is given twice, with different values.")
    return Sidecar(entries, root.findtext("comment", ""))


def load(file: Item) -> Sidecar:
    """`file` is as the filesystem adapter reads it."""
    if file.size > limits.SIDECAR_BYTES:
        raise BadSidecar(
            str(file.path), f"A sidecar may have {limits.megabytes(limits.SIDECAR_BYTES)} at most."
        )
    return parse(b"".join(file.attachments[0].chunks()), str(file.path))


def spell(texts: Mapping[str, str], comment: str = "") -> bytes:
    root = etree.Element("properties")
    if comment:
        etree.SubElement(root, "comment").text = comment
    for key, text in texts.items():
        try:
            etree.SubElement(root, "entry", key=key).text = text
        except ValueError:
            raise ItemError(
                f"{key} holds a character that XML does not allow. Remove it with a rule."
            ) from None
    return _HEAD + etree.tostring(root, encoding="utf-8", pretty_print=True)
