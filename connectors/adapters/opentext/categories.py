"""Categories as the server defines them, and their values by name and by key."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from audit.errors import did_you_mean
from connectors.adapters.opentext import times
from connectors.adapters.opentext.members import Members
from connectors.adapters.opentext.nodes import CATEGORY, Categories, Node
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.tree import Tree
from connectors.description import Attribute, Kind
from connectors.errors import ItemError
from connectors.http import Rejected
from connectors.values import Value

_VOLUME = 133
_KINDS: dict[str, Kind] = {"integer": "integer", "boolean": "boolean", "number": "decimal"}
_MEMBERS = ("otcs_user_picker", "otcs_group_picker", "otcs_member_picker")


@dataclass(frozen=True)
class Field:
    # Its name is `Set#Attribute` in a set.
    attribute: Attribute
    # In a set, `{}` stands for the row.
    key: str
    is_array: bool
    has_rows: bool
    is_member: bool

    def keys_in(self, values: Json) -> list[str]:
        """One for each row up to the last that has a value."""
        pattern = re.compile(self.key.format(r"(\d+)"))
        rows = (int(m[1]) if m.groups() else 1 for key in values if (m := pattern.fullmatch(key)))
        return [self.key.format(row) for row in range(1, max(rows, default=0) + 1)]


@dataclass(frozen=True)
class Category:
    id: int
    name: str
    fields: list[Field]

    @property
    def label(self) -> str:
        """Several categories can have one name."""
        return f"{self.name}-{self.id}"

    def qualified(self, field: Field) -> str:
        return f"{self.label}#{field.attribute.name}"


class Definitions:
    def __init__(self, tree: Tree, members: Members) -> None:
        self.tree, self.members, self.session = tree, members, tree.session
        self.zone: ZoneInfo = self.session.settings["timezone"]
        self._known: dict[int, Category | None] = {}

    @cached_property
    def listed(self) -> dict[int, str]:
        """The names of those in the folder of categories, by id."""
        top = self.session.settings["category_root"]
        top = (
            top or self.session.get(f"v2/volumes/{_VOLUME}")["results"]["data"]["properties"]["id"]
        )
        found, folders = {}, [top]
        while folders:
            for each in self.tree.listing(folders.pop()):
                if each["type"] == CATEGORY:
                    found[each["id"]] = each["name"]
                elif each["container"]:
                    folders.append(each["id"])
        return found

    def all(self) -> list[Category]:
        return [category for id in self.listed if (category := self.get(id))]

    def get(self, id: int) -> Category | None:
        if id not in self._known:
            found = self.tree.nodes.properties(id)
            category = None
            if found and found["type"] == CATEGORY:
                # One that the account may see and not open is as good as absent.
                with suppress(Rejected):
                    category = Category(id, found["name"], list(self._fields(id)))
            self._known[id] = category
        return self._known[id]

    def named(self, label: str) -> Category:
        """By `Name-id`, or by a name that only one has, since ids differ between servers."""
        name, _, id = label.rpartition("-")
        if id.isdecimal() and (category := self.get(int(id))) and category.name == name:
            return category
        for wanted in (label, name) if id.isdecimal() else (label,):
            ids = [id for id, each in self.listed.items() if each == wanted]
            if len(ids) == 1 and (category := self.get(ids[0])):
                return category
        labels = [f"{name}-{id}" for id, name in self.listed.items()]
        raise ItemError(f"Content Server has no category {label!r}. {did_you_mean(label, labels)}")

    def keyed(self, category: Category, field: Field, value: Value) -> Json:
        """Under the server's keys. Each value of a set's attribute is a row of its own."""
        several = value if isinstance(value, list) else [value]
        rows = several if field.has_rows else [several]
        keyed = {}
        for row, given in enumerate(rows or [None], 1):
            cells = given if isinstance(given, list) else [given]
            try:
                sent = [self._sent(field, each) for each in cells if each not in (None, "")]
                if len(sent) > 1 and not field.is_array:
                    raise ValueError(f"It has {len(sent)} values, and may have only one.")
            except ValueError as fault:
                raise ItemError(f"{category.qualified(field)}: {fault}") from None
            keyed[field.key.format(row)] = (sent if field.is_array else sent[0]) if sent else None
        return keyed

    def read(self, categories: Categories) -> tuple[list[str], dict[str, Value]]:
        """Their labels, and their values by qualified name."""
        labels, values = [], {}
        for id, held in sorted(categories.items()):
            if not (category := self.get(id)):
                raise ItemError(f"It has the category {id}, which the account may not read.")
            labels.append(category.label)
            for field in category.fields:
                if rows := [self._received(field, held.get(k)) for k in field.keys_in(held)]:
                    values[category.qualified(field)] = rows if field.has_rows else rows[0]
        return labels, values

    def differences(self, held: Categories, wanted: Categories) -> list[str]:
        names = []
        for id, values in wanted.items():
            if (category := self.get(id)) and id not in held:
                names.append(category.label)
            elif category and (due := self._due(category, held[id], values)):
                names += [category.qualified(f) for f in category.fields if f.keys_in(due)]
        return names

    def set(self, node: Node, wanted: Categories) -> bool:
        """Attributes that `wanted` does not name keep their values. Says whether any changed."""
        changed = False
        for id, values in wanted.items():
            if (held := node.categories.get(id)) is None:
                body = {"category_id": id} | {k: v for k, v in values.items() if v is not None}
                self.session.send("POST", f"{node.url}/categories", body)
                changed = True
            elif (category := self.get(id)) and (due := self._due(category, held, values)):
                self.session.send("PUT", f"{node.url}/categories/{id}", held | due)
                changed = True
        return changed

    def _due(self, category: Category, held: Json, values: Json) -> Json:
        """With the rows that a set's attribute has lost."""
        named = (field for field in category.fields if field.keys_in(values))
        due = dict.fromkeys(key for field in named for key in field.keys_in(held)) | values
        return {key: value for key, value in due.items() if _plain(held.get(key)) != value}

    def _sent(self, field: Field, value: Value) -> Value:
        attribute = field.attribute
        if field.is_member:
            return self.members.id_of(str(value))
        if isinstance(value, date):
            return times.sent(value, self.zone)
        if attribute.kind in ("date", "datetime"):
            return times.sent(_as(datetime.fromisoformat, value, "a date"), self.zone)
        if attribute.kind == "integer":
            return _as(int, value, "a whole number")
        if attribute.kind == "decimal":
            return _as(float, value, "a number")
        if attribute.kind == "boolean":
            return _as(lambda text: bool(["false", "true"].index(text.lower())), value, "a flag")
        if attribute.max_length and len(str(value)) > attribute.max_length:
            raise ValueError(f"It is longer than {attribute.max_length} characters.")
        return str(value)

    def _received(self, field: Field, value: Value) -> Value:
        if isinstance(value, list):
            return [self._received(field, each) for each in value]
        if value is not None and field.is_member:
            return self.members.name_of(value)
        if value is not None and field.attribute.kind in ("date", "datetime"):
            moment = times.received(value, self.zone)
            return moment.date() if field.attribute.kind == "date" else moment
        return value

    def _fields(self, id: int) -> Iterator[Field]:
        path = "v1/forms/nodes/categories/create"
        form = self.session.get(path, id=self.tree.root, category_id=id)["forms"][0]
        for key, schema, options, has_rows in _controls(form["schema"], form["options"]):
            if "properties" not in schema and schema.get("title"):
                yield _field(schema["title"], key, schema, options, has_rows, False)
            for inner, part, shown, is_array in _controls(schema, options):
                name = f"{schema['title']}#{part['title']}"
                row_key = f"{key}_{{}}_{inner.rpartition('_')[2]}"
                yield _field(name, row_key, part, shown, is_array, has_rows)


def _controls(schema: Json, options: Json) -> Iterator[tuple[str, Json, Json, bool]]:
    """Each of a form's controls with its key, schema and options, and whether it repeats."""
    for key, outer in (schema.get("properties") or {}).items():
        shown = (options.get("fields") or {}).get(key, {})
        if outer["type"] == "array":
            told = {name: outer[name] for name in ("title", "required") if name in outer}
            yield key, outer["items"] | told, shown.get("fields", {}).get("item", shown), True
        else:
            yield key, outer, shown, False


def _field(name: str, key: str, schema: Json, options: Json, array: bool, rows: bool) -> Field:
    types = (options.get("type"), schema.get("type"))
    is_member = any(each in _MEMBERS for each in types)
    kind = "text" if is_member else _KINDS.get(schema.get("type", ""), "text")
    if "date" in types or "datetime" in types:
        kind = "date" if "date" in types else "datetime"
    attribute = Attribute(
        name,
        kind,
        multiple=array or rows,
        required=bool(schema.get("required")),
        max_length=schema.get("maxLength"),
        allowed=[str(each) for each in schema.get("enum") or () if each not in (None, "")],
    )
    return Field(attribute, key, array, rows, is_member)


def _as(convert: Callable[[str], Value], value: Value, what: str) -> Value:
    try:
        return convert(str(value))
    except ValueError:
        raise ValueError(f"It is not {what}.") from None


def _plain(value: Value) -> Value:
    """Some servers end a date in Z."""
    if isinstance(value, list):
        return list(map(_plain, value))
    is_time = isinstance(value, str) and re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", value)
    return value[:-1] if is_time else value


def flat(categories: Mapping[int, Json]) -> Json:
    """For `roles.categories`, where attribute 1 applies a category that has no values."""
    given = ({k: v for k, v in values.items() if v is not None} for values in categories.values())
    parts = (values or {f"{id}_1": {}} for id, values in zip(categories, given, strict=True))
    return {key: value for part in parts for key, value in part.items()}
