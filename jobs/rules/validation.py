"""Hold attributes against object types, and give each value its declared type."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from reprlib import Repr
from unicodedata import normalize

from connectors.errors import ItemError
from connectors.tables import spelling
from connectors.values import Value
from jobs.rules.casting import number_of, text_of
from jobs.rules.context import Environment
from jobs.rules.definitions import AttributeType
from jobs.rules.patterns import matches_whole

_WORDS = {
    "boolean": "true or false",
    "integer": "a whole number",
    "double": "a number",
    "datetime": "a date",
    "string": "text",
    "id": "an id",
}
_brief = Repr()
_brief.maxstring = 80
# Stands for a reference or a rendition, which can be required but has no value to check.
PRESENT = object()


class _Invalid(Exception):
    """What is wrong, in words that do not hold the value; and better ones that may."""

    def __init__(self, reason: str, value: Value = None, detail: str = "") -> None:
        self.plain = f"It {reason}."
        self.full = detail or (
            self.plain if value is None else f"{_brief.repr(text_of(value))} {reason}."
        )


class Validator:
    def __init__(self, attribute_types: Sequence[AttributeType], environment: Environment) -> None:
        self.types = attribute_types
        self.environment = environment
        self._converters: dict[str, Callable[[Value], Value]] = {
            "boolean": _boolean,
            "integer": self._integer,
            "double": self._number,
            "datetime": self._moment,
            "string": _text,
            "id": _text,
        }

    def check(
        self,
        attributes: dict[str, Value],
        hidden: Collection[str] = (),
        others: Callable[[], Mapping[str, Value]] = dict,
    ) -> dict[str, str]:
        """Type the values in place, and return the faults by attribute.

        No fault shows the value of a `hidden` attribute. `others` gives, by casefolded name, what
        the item has besides attributes.
        """
        faults = {}
        for wanted in self.types:
            name = wanted.name
            if name not in attributes:
                name = next((n for n in attributes if n.casefold() == name.casefold()), name)
            try:
                if name in attributes:
                    attributes[name] = self._checked(attributes[name], wanted)
                elif (value := others().get(name.casefold())) is not PRESENT:
                    self._checked(value, wanted)
            except _Invalid as fault:
                faults[name] = fault.plain if name in hidden else fault.full
            except ItemError as fault:
                faults[name] = "Its pattern took too long." if name in hidden else str(fault)
        return faults

    def _checked(self, value: Value, wanted: AttributeType) -> Value:
        if type(value) is not list and not wanted.repeating:
            checked = self._one(value, wanted)
            if wanted.required and _is_blank(checked):
                raise _Invalid("is required, and has no value")
            return checked
        several = value if type(value) is list else [] if value is None else [value]
        if len(several) > 1 and not wanted.repeating:
            raise _Invalid(f"has {len(several)} values, and may have only one")
        several = [self._one(each, wanted) for each in several]
        if wanted.required and all(map(_is_blank, several)):
            raise _Invalid("is required, and has no value")
        if wanted.repeating:
            return several
        return several[0] if several else None

    def _one(self, value: Value, wanted: AttributeType) -> Value:
        textual = wanted.type in ("string", "id")
        if _is_blank(value) and not (textual and value):
            return value if textual else None
        if not (textual and type(value) is str):
            reason = f"is not {_WORDS[wanted.type]}"
            try:
                value = self._converters[wanted.type](value)
            except TypeError:
                raise _Invalid(reason) from None
            except ValueError as fault:
                raise _Invalid(reason, value, str(fault)) from None
        if textual and 0 < wanted.max_length < len(value):
            raise _Invalid(f"has {len(value)} characters; the most is {wanted.max_length}", value)
        if textual and len(value) < wanted.min_length:
            raise _Invalid(f"has {len(value)} characters; the least is {wanted.min_length}", value)
        if wanted.pattern and not matches_whole(wanted.pattern, text_of(value)):
            raise _Invalid(f"does not match the pattern {wanted.pattern}", value)
        if wanted.allowed and not self._is_allowed(value, wanted):
            listed = ", ".join(wanted.allowed[:20]) + ", …" * (len(wanted.allowed) > 20)
            raise _Invalid(f"is not one of: {listed}", value)
        return value

    def _is_allowed(self, value: Value, wanted: AttributeType) -> bool:
        if type(value) is str:
            # Macs spell an accent as a character of its own, and spreadsheets do not.
            spelt = (normalize("NFC", text) for text in wanted.allowed)
            return value in wanted.allowed or normalize("NFC", value) in spelt
        for text in wanted.allowed:
            try:
                if self._converters[wanted.type](text) == value:
                    return True
            except ValueError:
                continue
        return False

    def _number(self, value: Value) -> Value:
        if isinstance(value, str):
            return number_of(value, self.environment)
        if type(value) not in (int, float, Decimal):
            raise TypeError
        return value

    def _integer(self, value: Value) -> int:
        if type(number := self._number(value)) is int:
            return number
        exact = Decimal(number)
        if not exact.is_finite() or exact != exact.to_integral_value() or exact.adjusted() > 1000:
            raise ValueError
        return int(number)

    def _moment(self, value: Value) -> date:
        return read_moment(value, self.environment)


def read_moment(value: Value, environment: Environment) -> date:
    """A date, or a time with its zone. Raises TypeError or ValueError."""
    if isinstance(value, str):
        value = spelling.read_date(value, environment.date_order)
    if not isinstance(value, date):
        raise TypeError
    if isinstance(value, datetime) and value.tzinfo is None:
        return value.replace(tzinfo=environment.zone)
    return value


def _is_blank(value: Value) -> bool:
    return value is None or (type(value) is str and not value.strip())


def _boolean(value: Value) -> bool:
    return value if type(value) is bool else spelling.read_flag(_text(value))


def _text(value: Value) -> str:
    if isinstance(value, bytes | dict | list):
        raise TypeError
    return text_of(value)
