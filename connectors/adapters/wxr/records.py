"""The elements of an export as plain values, under the prefixes that WordPress gives them."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from connectors.adapters.wxr.pieces import RAW

_PREFIXES = {
    "wp": re.compile(r"https?://wordpress\.org/export/[\d.]+/?"),
    "excerpt": re.compile(r"https?://wordpress\.org/export/[\d.]+/excerpt/?"),
    "content": re.compile(r"https?://purl\.org/rss/1\.0/modules/content/?"),
    "dc": re.compile(r"https?://purl\.org/dc/elements/1\.1/?"),
}
_META = ("wp:postmeta", "wp:termmeta", "wp:commentmeta")
# Categories and tags have elements of their own. These are their fields as those of a `wp:term`.
_TAXONOMIES = {"wp:category": "category", "wp:tag": "post_tag"}
_TERM_FIELDS = {
    "wp:category_nicename": "wp:term_slug",
    "wp:category_parent": "wp:term_parent",
    "wp:cat_name": "wp:term_name",
    "wp:category_description": "wp:term_description",
    "wp:tag_slug": "wp:term_slug",
    "wp:tag_name": "wp:term_name",
    "wp:tag_description": "wp:term_description",
}
POST, TERM, AUTHOR = "item", "wp:term", "wp:author"
# The taxonomy that holds a post's format. Its terms are no items.
FORMAT = "post_format"


class Named(NamedTuple):
    """A term as a post names it. The oldest exports give no slug."""

    taxonomy: str
    slug: str
    name: str


@dataclass(slots=True)
class Record:
    # POST, TERM, AUTHOR, or the name of another element. That is then its only field.
    kind: str
    fields: dict[str, str] = field(default_factory=dict)
    meta: dict[str, list[str]] = field(default_factory=dict)
    terms: list[Named] = field(default_factory=list)
    comments: list["Record"] = field(default_factory=list)

    def __getitem__(self, name: str) -> str:
        """A field without the white space around it. Empty if there is none."""
        return self.fields.get(name, "").strip(" \t\r\n")

    def body(self, name: str) -> str:
        return self.fields.get(name, "")

    def custom(self, key: str) -> str:
        return self.meta.get(key, [""])[0].strip()


def record_of(element: etree._Element) -> Record:
    record = Record(name_of(element.tag))
    if taxonomy := _TAXONOMIES.get(record.kind):
        record.kind, record.fields["wp:term_taxonomy"] = TERM, taxonomy
    if record.kind not in (POST, TERM, AUTHOR, "wp:comment", *_META):
        record.fields[record.kind] = _text(element)
        return record
    for child in element.iterchildren("*"):
        name = name_of(child.tag)
        if name in _META:
            pair = record_of(child)
            record.meta.setdefault(pair["wp:meta_key"], []).append(pair.body("wp:meta_value"))
        elif name == "wp:comment":
            record.comments.append(record_of(child))
        elif name == "category":
            domain = child.get("domain") or "category"
            taxonomy = "post_tag" if domain == "tag" else domain
            record.terms.append(Named(taxonomy, child.get("nicename", ""), _text(child).strip()))
        else:
            record.fields.setdefault(_TERM_FIELDS.get(name, name), _text(child))
    # Version 1.0 names each term twice, once without its slug.
    slugged = {(term.taxonomy, term.name) for term in record.terms if term.slug}
    record.terms = [t for t in record.terms if t.slug or (t.name and (t[0], t.name) not in slugged)]
    return record


@lru_cache(1000)
def name_of(tag: str) -> str:
    """A prefix that the file forgot to declare stays in the tag, and so has its usual meaning."""
    namespace, _, name = tag.removeprefix("{").rpartition("}")
    prefix = next((p for p, pattern in _PREFIXES.items() if pattern.fullmatch(namespace)), None)
    return f"{prefix}:{name}" if prefix else tag


def _text(element: etree._Element) -> str:
    """With the markup inside, which only a file that another program wrote has outside CDATA."""
    parts = [element.text or ""]
    for child in element:
        if isinstance(child, etree._ProcessingInstruction) and child.target == RAW:
            parts.append(bytes.fromhex(child.text or "").decode())
        else:
            markup = etree.tostring(child, encoding="unicode", with_tail=False)
            parts.append(re.sub(r' xmlns:\w+="[^"]*"', "", markup))
        parts.append(child.tail or "")
    return "".join(parts)
