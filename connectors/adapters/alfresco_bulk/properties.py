"""A sidecar's entries as an item's columns and typed attributes."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from connectors.adapters.alfresco_bulk.sidecars import BadSidecar, Entry, Sidecar
from connectors.adapters.filesystem.reshaped import OWN
from connectors.description import Attribute
from connectors.documents import vocabulary
from connectors.documents.permissions import ACL
from connectors.item import COLUMNS
from connectors.values import Value

TYPE, ASPECTS, NAME = "alfresco_type", "aspects", "cm:name"
VERSION_TYPE = "cm:versionType"
# By key, the fields of an item and the attributes that have another name here.
FIELDS = {
    NAME: "name",
    "cm:created": "created",
    "cm:creator": "creator",
    "cm:modified": "modified",
    "cm:modifier": "modifier",
}
RENAMED = {
    "type": TYPE,
    "cm:title": vocabulary.TITLE,
    "cm:description": vocabulary.DESCRIPTION,
    "cm:versionLabel": vocabulary.VERSION_LABEL,
    "versionComment": vocabulary.VERSION_COMMENT,
}
# These speak of one version. Any other property lasts until a later sidecar sets it.
OF_ONE_VERSION = {"cm:modified", "cm:modifier", "cm:versionLabel", VERSION_TYPE, "versionComment"}
_RESERVED = {*COLUMNS, *OWN, ACL, TYPE, *(each.name for each in vocabulary.DOCUMENT_ATTRIBUTES)}
_NODE_REFS = ("cm:taggable", "cm:categories")
# Of Alfresco's own content model. A sidecar does not say what kind a value is.
_TIMES = ("created", "modified", "accessed", "from", "to", "sentdate", "modelPublishedDate")
_FLAGS = ("cm:autoVersion", "cm:autoVersionOnUpdateProps", "cm:initialVersion", "cm:modelActive")
_KINDS = {f"cm:{name}": "datetime" for name in _TIMES}
_KINDS |= dict.fromkeys((*_FLAGS, "cm:isIndexed", "app:editInline"), "boolean")
_MULTIPLE = {ASPECTS, "cm:addressees", *_NODE_REFS}
_READERS: dict[str, tuple[Callable[[str], Value], str]] = {
    "integer": (int, "a whole number"),
    "decimal": (Decimal, "a number such as 1234.5"),
    "float": (float, "a number such as 1234.5"),
    "boolean": (lambda text: {"true": True, "false": False}[text.lower()], "true or false"),
    "datetime": (datetime.fromisoformat, "a time such as 2024-01-31T09:30:00+01:00"),
    "date": (lambda text: date.fromisoformat(text.partition("T")[0]), "a date such as 2024-01-31"),
}


def attribute_name(key: str) -> str:
    return RENAMED.get(key) or (f"metadata_{key}" if key.casefold() in _RESERVED else key)


class Properties:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self.kinds: dict[str, Any] = _KINDS | (settings["types"] or {})
        self.multiple = _MULTIPLE | set(settings["multiple"] or ())

    def describe(self, key: str) -> Attribute:
        return Attribute(attribute_name(key), self.kinds.get(key, "text"), key in self.multiple)

    def read(self, sidecar: Sidecar) -> dict[str, Value]:
        """By key. An empty entry gives None, which unsets what an earlier version has set."""
        entries = dict(sidecar.entries)
        separator = entries.pop("separator").text or "," if "separator" in entries else ","
        found = {key: self._read(key, entry, separator) for key, entry in entries.items()}
        if (name := found.get(NAME)) and (name in (".", "..") or "/" in name):
            raise BadSidecar(entries[NAME].place, f"{NAME} must be a name, not a path.")
        return found

    def _read(self, key: str, entry: Entry, separator: str) -> Value:
        if not entry.text.strip():
            return None
        if key in _NODE_REFS and "://" in entry.text and self.settings["node_refs"] == "fail":
            raise BadSidecar(
                entry.place,
                f"{key} refers to {entry.text.strip()}, which only a repository can resolve. "
                "Remove the entry, or set `node_refs: keep` to pass it on as text.",
            )
        if key == ASPECTS:
            return [name for each in entry.text.split(separator) if (name := each.strip())]
        if key in self.multiple:
            return [self._typed(key, text, entry) for text in entry.text.split(separator)]
        return self._typed(key, entry.text.strip() if key in ("type", NAME) else entry.text, entry)

    def _typed(self, key: str, text: str, entry: Entry) -> Value:
        if (kind := self.kinds.get(key, "text")) == "text":
            return text
        # The time of the import, which no two scans would agree on.
        if text.strip() == "NOW" and key in FIELDS:
            return None
        read, expected = _READERS[kind]
        try:
            value = read(text.strip())
        except (ValueError, KeyError, ArithmeticError):
            raise BadSidecar(entry.place, f"{key} must be {expected}.") from None
        if kind == "datetime" and value.tzinfo is None:
            return value.replace(tzinfo=self.settings["timezone"])
        return value
