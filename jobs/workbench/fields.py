"""An item's target attributes as people see and type them: in a form, a workbook or a command."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from audit.errors import Refused, did_you_mean
from audit.exports import legible
from connectors import values
from connectors.item import COLUMNS, HIDDEN, Item
from connectors.tables import spelling
from connectors.tables.cells import as_text
from connectors.text import unescape
from connectors.values import Value
from jobs import rulebooks
from jobs.models import Execution, JobItem
from jobs.rules.context import Environment
from jobs.rules.definitions import AttributeType, Route
from jobs.rules.reshaped import Reshaped
from jobs.rules.reshaping import SETTABLE, TYPE
from jobs.rules.rule import Rule
from jobs.run.context import Run

_BAR, _BAR_OR_LINE_END = re.compile(r"(?<!\\)\|"), re.compile(r"(?<!\\)\||\n")
_HINTS = {
    "boolean": "Yes or no.",
    "integer": "A whole number.",
    "double": "A number.",
    "datetime": "A date, such as 2024-12-31.",
}


class Field(NamedTuple):
    name: str
    value: Value
    fault: str = ""
    edited: bool = False
    declared: AttributeType | None = None
    sensitive: bool = False

    @property
    def parts(self) -> list[Value]:
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def multiple(self) -> bool:
        return isinstance(self.value, list) or bool(self.declared and self.declared.repeating)

    @property
    def locked(self) -> str:
        """Why it cannot be set by hand, if so."""
        if self.sensitive or self.value == HIDDEN:
            return "It is sensitive, so can only be corrected at the source."
        if any(isinstance(part, bytes | dict | list) for part in self.parts):
            return "It holds bytes or a structure, so only a rule can set it."
        return ""

    @property
    def hint(self) -> str:
        if not (wanted := self.declared):
            return ""
        hints = [
            "Required." * wanted.required,
            _HINTS.get(wanted.type, ""),
            f"At most {wanted.max_length} characters." * bool(wanted.max_length),
        ]
        return " ".join(filter(None, hints))


def source_of(item: Any) -> Item:
    """For a job item `with_data`."""
    return Item.from_record(values.loads(item.data))


class Fields:
    """Writes values as the execution's validation reads them."""

    def __init__(self, execution: Execution) -> None:
        self.run = Run(execution.pk)
        self.book = self.run.book

    @cached_property
    def environment(self) -> Environment:
        """Only for how it reads dates and numbers."""
        with rulebooks.environment(self.book, self.run.execution.source) as environment:
            return environment

    @cached_property
    def read_by_rules(self) -> frozenset[str]:
        """Source attributes, casefolded."""
        routes = [route for route in self.book.routes if route.enabled]
        specs = [spec for route in routes for _, spec in route.attributes]
        specs += [route.type_rule for route in routes if route.type_rule]
        return frozenset(name for spec in specs for name in Rule(spec).reads)

    def of(self, item: JobItem, source: Item) -> list[Field]:
        """What it has, what its type asks for, and what is at fault. None before its rules run."""
        if result := item.result:
            return self._fields(item, source, result)
        if self.book.routes:
            return []
        return self._fields(item, source, Reshaped(source.type, source.attributes))

    def settable(self, item: JobItem, source: Item) -> dict[str, Field]:
        """By casefolded name. Before its rules run, those that its route will give."""
        if not (fields := self.of(item, source)):
            route = (
                Route("", unmapped="copy") if item.route is None else self.book.routes[item.route]
            )
            held = dict(source.attributes) if route.unmapped == "copy" else {}
            held |= dict.fromkeys(name for name, _ in route.attributes)
            result = Reshaped(route.type or source.type, held, categories=route.categories)
            fields = self._fields(item, source, result)
        return {field.name.casefold(): field for field in fields}

    def _fields(self, item: JobItem, source: Item, result: Reshaped) -> list[Field]:
        faults, held = item.fault_by_attribute, dict(result.attributes)
        types = (self.book.types.get(name, ()) for name in (result.type, *result.categories))
        declared = {each.name.casefold(): each for attributes in types for each in attributes}
        parts = (*(result.renditions or ()), *(name for name, _ in result.references or ()))
        # Those that only reading the item shows would seem to be empty.
        unread = source.deferred or () if result.copies else ()
        taken = {name.casefold() for name in (*held, *parts, *unread)} - set(
            map(str.casefold, faults.keys() - held.keys())
        )
        chosen = [TYPE] * (TYPE in result.edited)
        # Another place settles a conflict.
        place = ["path"] * (item.status == JobItem.Status.CONFLICT and bool(source.path))
        for name in (*faults, *chosen, *place, *(each.name for each in declared.values())):
            if (folded := name.casefold()) not in taken:
                taken.add(folded)
                part = COLUMNS.get(folded, "")
                held[name] = result.columns.get(part, getattr(source, part, None))
        if chosen and TYPE not in faults:
            held[TYPE] = result.type
        declared[TYPE] = AttributeType(TYPE, allowed=list(self.book.types))
        secret = self.run.sensitive.names(source.type)
        return [
            Field(
                name,
                value,
                faults.get(name, ""),
                name in result.edited,
                declared.get(name.casefold()),
                name.casefold() in secret,
            )
            for name, value in held.items()
        ]

    def spell(self, value: Value, separator: str = " | ") -> str:
        if isinstance(value, list):
            return separator.join(self.spell(part).replace("|", r"\|") for part in value)
        if isinstance(value, bytes):
            return f"({len(value):,} bytes)"
        text = value.isoformat(" ") if isinstance(value, datetime) else as_text(value)
        if isinstance(value, float | Decimal) and self.environment.decimal_mark == "comma":
            return text.replace(".", ",")
        return legible(text)

    def read(self, field: Field, text: str) -> Value:
        """What was typed over the field's spelling. Several values are split at | or line ends."""
        if not field.multiple:
            return self.typed(field, text.strip())
        lines = any("\n" in self.spell(part) for part in field.parts)
        parts = (part.strip() for part in (_BAR if lines else _BAR_OR_LINE_END).split(text))
        return self.typed(field, [part.replace(r"\|", "|") for part in parts if part])

    def typed(self, field: Field, value: Value) -> Value:
        """Text becomes what the field holds, unless validation is there to say what it must be."""
        if field.locked:
            raise Refused(f"{field.name}: {field.locked}")
        if value in ("", [], None):
            return None
        if not isinstance(value, list):
            return [self._one(field, value)] if field.multiple else self._one(field, value)
        return [self._one(field, part) for part in value]

    def _one(self, field: Field, text: Value) -> Value:
        if isinstance(text, bytes | dict | list):
            raise Refused(f"{field.name}: Only a rule can give a structure. Give plain values.")
        if not isinstance(text, str):
            return text
        held = [part for part in field.parts if part is not None]
        for part in held:
            if self.spell(part) == text:
                return part
        with suppress(ValueError):
            return self._like(held[0], text) if held and not field.declared else text
        return text

    def _like(self, held: Value, text: str) -> Value:
        if isinstance(held, bool):
            return spelling.read_flag(text)
        if isinstance(held, int | float | Decimal):
            number = spelling.read_number(text, self.environment.decimal_mark)
            return float(number) if isinstance(held, float) else number
        if not isinstance(held, date):
            return text
        moment = spelling.read_date(text, self.environment.date_order)
        if isinstance(held, datetime) and isinstance(moment, datetime) and not moment.tzinfo:
            return moment.replace(tzinfo=held.tzinfo)
        return moment

    def edits(self, item: JobItem, source: Item, given: Mapping[str, Value]) -> dict[str, Value]:
        """Values by name, as `corrections.edit_attributes` takes them. Refuses unknown names."""
        known = self.settable(item, source)
        edits = {}
        for name, value in given.items():
            if not (field := known.get(name.casefold())) and name.casefold() not in SETTABLE:
                hint = did_you_mean(name, (each.name for each in known.values()))
                raise Refused(f"{unescape(item.source_id)} has no attribute {name!r}. {hint}")
            field = field or Field(name, None)
            edits[field.name] = self.typed(field, value)
        return edits


def names_in(rows: Iterable[Iterable[Field]]) -> list[str]:
    """The columns that rows of fields need. Those with a fault come first."""
    names: dict[str, str] = {}
    failing = set()
    for fields in rows:
        for field in fields:
            names.setdefault(field.name.casefold(), field.name)
            if field.fault:
                failing.add(field.name.casefold())
    return [names[folded] for folded in sorted(names, key=lambda name: name not in failing)]
