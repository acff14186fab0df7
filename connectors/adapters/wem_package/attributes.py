"""An object's elements as typed attributes."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from connectors.adapters.wem_package.elements import Element, children, name_of, pointer_in, text_of
from connectors.adapters.wem_package.objects import Objects
from connectors.description import Kind
from connectors.documents.permissions import ACL
from connectors.values import Value

# By the name of a value's element, or of a field of WEM's own. Any other is text.
_KINDS: dict[str, Kind] = {
    "valueBLOB": "bytes",
    **dict.fromkeys(("valueBoolean", "active"), "boolean"),
    **dict.fromkeys(("valueDate", "publishDate", "unpublishDate"), "datetime"),
    **dict.fromkeys(("valueInt", "valueTinyInt", "orderAsSibling"), "integer"),
    **dict.fromkeys(("valueDecimal", "valueNumerical"), "decimal"),
}
_IDS = ("valueGUID", "valueCompoundReference", "contentTypeId", "parentChannelId", "pageRef")
# These become columns, or have parts.
_NO_FIELDS = {
    *("vcmId", "vcmName", "vcmStatus", "vcmLogicalPath", "locale", "name", "placementPath"),
    *("attribute", "relation", "classification", "channelAssociation", "adhocReferences"),
    *("capabilityMask", ACL),
}
_OWN = {ACL, "description", "furlname", "publishdate", "unpublishdate", "mgmtid", "classification"}
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_READERS: dict[Kind, tuple[Callable[[str], Value], str]] = {
    "bytes": (lambda text: b64decode("".join(text.split()), validate=True), "Base64"),
    "boolean": (lambda text: _FLAGS[text.lower()], "true or false"),
    "integer": (int, "a whole number"),
    "decimal": (Decimal, "a number such as 1234.5"),
}
_TIME = "an ISO 8601 time. For another spelling, set `date_format`"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Attributes:
    """`values` and `kinds` by name, and `faults` for the values that cannot be read."""

    def __init__(self, element: Element, objects: Objects, settings: Mapping[str, Any]) -> None:
        self.objects, self.settings = objects, settings
        self.kinds: dict[str, Kind] = {}
        self.faults: list[str] = []
        self.values: dict[str, Value] = {}
        for name in map(str, element.attrib):
            if name not in _NO_FIELDS and not name.startswith("{"):
                self.values[name] = self._typed(name, name, element.get(name))
        fields = [each for each in children(element) if name_of(each) not in _NO_FIELDS]
        self._collect((name_of(f), f) for f in fields if name_of(f) in _IDS or not children(f))
        if paths := children(element, "classification/path"):
            self.values["classification"] = [self._value("classification", p) for p in paths]
        own = _OWN | {name.casefold() for name in self.values}
        self._collect(
            (f"attribute.{name}" if name.casefold() in own else name, value)
            for name, value in _values_in(element)
        )
        self._relate("", [element])

    def _collect(self, named: Iterator[tuple[str, Element]]) -> None:
        found: dict[str, list[Value]] = {}
        for name, element in named:
            found.setdefault(name, []).append(self._value(name, element))
        self.values |= {name: got if len(got) > 1 else got[0] for name, got in found.items()}

    def _relate(self, prefix: str, owners: list[Element]) -> None:
        """Each column of a relation is a list, with a place for each row."""
        relations: dict[str, list[Element]] = {}
        for row in (row for owner in owners for row in children(owner, "relation")):
            relations.setdefault(f"{prefix}{row.get('name', '')}.", []).append(row)
        for start, rows in relations.items():
            for number, row in enumerate(rows):
                for name, value in _values_in(row):
                    column = self.values.setdefault(start + name, [None] * len(rows))
                    if isinstance(column, list):
                        column[number] = self._value(start + name, value)
            self._relate(start, rows)

    def _value(self, name: str, element: Element) -> Value:
        tag = name_of(element)
        if _FLAGS.get(element.get("isNull", "").strip()):
            return self._typed(name, tag, None)
        if tag in _IDS:
            pointer = pointer_in(element)
            return self._typed(name, tag, self.objects.resolve(pointer) or str(pointer) or None)
        return self._typed(name, tag, text_of(element))

    def _typed(self, name: str, tag: str, text: str | None) -> Value:
        kind = _KINDS.get(tag, "text")
        self.kinds[name] = kind if self.kinds.get(name, kind) == kind else "any"
        if text is None or kind == "text":
            return text
        # WEM's database has 0 for a publishing date that is not set.
        if not (text := text.strip()) or (text == "0" and tag.endswith("ublishDate")):
            return None
        read, expected = _READERS.get(kind, (self._time, _TIME))
        try:
            return read(text)
        except (ValueError, KeyError, ArithmeticError):
            self.faults.append(f"{name} must be {expected}.")
            return None

    def _time(self, text: str) -> datetime:
        time = None
        if format := self.settings["date_format"]:
            with suppress(ValueError, re.error):
                time = datetime.strptime(text, format)
        if not time and re.fullmatch("[0-9]{12,13}", text):
            return _EPOCH + timedelta(milliseconds=int(text))
        time = time or datetime.fromisoformat(text)
        return time if time.tzinfo else time.replace(tzinfo=self.settings["timezone"])


def _values_in(owner: Element) -> Iterator[tuple[str, Element]]:
    for attribute in children(owner, "attribute"):
        yield from ((attribute.get("name", ""), value) for value in children(attribute))
