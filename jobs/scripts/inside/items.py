"""An item as a script sees it, and what the script changed of it."""

import pickle
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

from connectors import values
from connectors.item import Item, Reference
from connectors.values import Value
from jobs.scripts.inside.attachments import Attachments
from jobs.scripts.inside.bodies import Document
from jobs.scripts.inside.parent import parent
from jobs.scripts.inside.records import Record
from jobs.scripts.inside.scope import Misuse

# The fields of an Item, by their names in scripts.
FIELDS = {
    "system_id": "id",
    "name": "name",
    "type_name": "type",
    "path": "path",
    "system_item": "system",
    "last_modification_time": "modified",
    "creation_time": "created",
    "last_modifier": "modifier",
    "creator": "creator",
    "placement_path": "placement_path",
    "locale": "locale",
    "approval_status": "approval_status",
}
_TIMES = ("last_modification_time", "creation_time")
_SET_BY_RULES = ("system_id", "type_name", "path", "placement_path", "references")
EDITABLE = frozenset(
    {"attributes", "name", *_TIMES, "last_modifier", "creator", "locale", "approval_status"}
)


class Offered(Record):
    """An item whose body and attachments are in Motion's process."""

    def __init__(
        self, offer: tuple[Any, ...], assignable: Collection[str] = (), label: str = "item"
    ) -> None:
        index, tag, fields, attributes, references, keys = offer
        own = vars(self)
        own.update(zip(FIELDS, map(fields.get, FIELDS.values()), strict=True))
        own.update(tag_name=tag, _label=label, _index=index, _fields=fields, _packed=attributes)
        own.update(_references=references, _keys=keys, _assignable=assignable, _assigned={})

    @cached_property
    def attributes(self) -> dict[str, Value]:
        return pickle.loads(self._packed)

    @property
    def references(self) -> tuple[Reference, ...]:
        return tuple(map(Reference._make, self._references))

    @property
    def attachment_names(self) -> frozenset[str]:
        return frozenset(self._attachments)

    @cached_property
    def _attachments(self) -> Attachments:
        return Attachments(self._keys.copy(), writable=self._assignable is EDITABLE)

    @cached_property
    def _document(self) -> Document:
        return Document(parent.ask("body", self._index))

    def __repr__(self) -> str:
        return f"<{self.type_name} {self.system_id}>"

    def _assign(self, name: str, value: Any) -> None:
        if name in _SET_BY_RULES:
            raise Misuse(
                f"{self._label}.{name} cannot be assigned: an item's id, type, path and "
                "references are settled before a script runs. Rules set those."
            )
        if name not in self._assignable:
            raise Misuse(f"{self._label}.{name} cannot be assigned in this kind of script.")
        if name == "attributes":
            if not isinstance(value, Mapping):
                raise Misuse("item.attributes takes a dict.")
            vars(self)[name] = value if isinstance(value, dict) else dict(value)
            return
        if name in _TIMES:
            if value is not None and not (isinstance(value, datetime) and value.tzinfo):
                raise Misuse(f"item.{name} takes a datetime with a zone, such as tzinfo=UTC.")
        elif not isinstance(value, str) and (value is not None or name == "name"):
            raise Misuse(f"item.{name} takes text, not {type(value).__name__}.")
        vars(self)[name] = self._assigned[FIELDS[name]] = values.loads(values.dumps(_plain(value)))


def as_scanned(item: Offered) -> Item:
    attributes = pickle.loads(item._packed)
    return Item(**item._fields, attributes=attributes, references=list(item.references))


def changes(item: Offered, variables: dict[str, Any]) -> dict[str, Any]:
    """What differs after a run that left these variables."""
    touched, found = vars(item), {}
    if item._assigned:
        found["fields"] = item._assigned
    if text := attribute_changes(item):
        found["attributes"] = text
    if "data" in variables or "_document" in touched:
        document = item._document
        if "data" not in variables:
            variables["data"] = document.data
        body = document.written(variables["data"])
        if body != document.body:
            found["body"] = body
    given = variables.get("attachments")
    if given is not item._attachments and isinstance(given, Mapping):
        item._attachments.replace_all(given)
    if item._attachments.keys_by_name != item._keys:
        found["attachments"] = item._attachments.keys_by_name
    return found


def attribute_changes(item: Offered) -> str | None:
    if "attributes" not in vars(item):
        return None
    before, after = pickle.loads(item._packed), item.attributes
    changed: dict[str, Value] = {}
    for name, value in after.items():
        # By repr, since 1, 1.0 and True are equal.
        if name not in before or repr(value) != repr(before[name]):
            try:
                changed |= _plain({name: value})
                values.encode({name: changed[name]})
            except TypeError as error:
                raise Misuse(
                    f"item.attributes[{name!r}]: {error} Use text, numbers, dates or lists."
                ) from None
    removed = [name for name in before if name not in after]
    return values.dumps([changed, removed]) if changed or removed else None


def _plain(value: Any) -> Value:
    """Without subclasses, such as the text that XPath gives or a defaultdict."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    return value
