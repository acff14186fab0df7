"""An asset as REST spells it. Every field is a list of values here, wherever the bean keeps it."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from connectors.adapters.webcenter_sites.schema import (
    ASSET,
    ASSOCIATION,
    DATE,
    DESCRIPTION,
    NAME,
    PARENT,
    PUBLIST,
    STRING,
    Field,
)
from connectors.adapters.webcenter_sites.session import Bean
from connectors.errors import ItemError
from connectors.item import Reference
from connectors.values import Value

ASSET_ID = re.compile(r"([A-Za-z]\w*):(\d+)", re.A)
_NUMBERS: dict[str, Callable[[Decimal], Value]] = {
    "integer": int,
    "long": int,
    "double": float,
    "decimal": Decimal,
}
_WORDS = {
    STRING: "text",
    ASSET: "an asset's id",
    DATE: "a date, or a time with its zone",
    "integer": "a whole number of 32 bits",
    "long": "a whole number of 64 bits",
}


def get(bean: Bean, field: Field) -> list[Any]:
    if field.name in (NAME, DESCRIPTION):
        held = bean.get(field.name)
    elif field.name == PUBLIST:
        held = bean.get("publist")
    elif field.name.startswith(PARENT):
        parents = {PARENT + p["parentDefName"]: p.get("asset") for p in bean.get("parent", ())}
        held = parents.get(field.name)
    else:
        data = next((a.get("data") for a in bean["attribute"] if a["name"] == field.name), None)
        held = next((value for value in (data or {}).values() if value not in (None, [])), None)
    return [each for each in (held if isinstance(held, list) else [held]) if each not in (None, "")]


def put(bean: Bean, field: Field, values: list[Any]) -> None:
    if field.name in (NAME, DESCRIPTION):
        bean[field.name] = "".join(values)
    elif field.name == PUBLIST:
        bean["publist"] = values
    elif field.name.startswith(PARENT):
        name = field.name.removeprefix(PARENT)
        others = [each for each in bean.get("parent", ()) if each["parentDefName"] != name]
        bean["parent"] = others + [{"parentDefName": name, "asset": values}] * bool(values)
    else:
        data = {field.key: values if field.multiple else values[0]} if values else {}
        others = [each for each in bean["attribute"] if each["name"] != field.name]
        bean["attribute"] = [*others, {"name": field.name, "data": data}]


def blobs(bean: Bean) -> Iterator[tuple[str, Bean]]:
    """Each with the name of its attachment, which is as rules name several renditions."""
    for attribute in bean["attribute"]:
        name, data = attribute["name"], attribute.get("data") or {}
        for n, blob in enumerate(filter(None, data.get("blobList") or [data.get("blobValue")]), 1):
            yield name if n == 1 else f"{name}_{n}", blob


def references(bean: Bean) -> list[Reference]:
    return [Reference(name, holder[key]) for name, holder, key in _pointers(bean)]


def repoint(bean: Bean, ids: dict[str, str]) -> None:
    for _, holder, key in _pointers(bean):
        holder[key] = ids.get(holder[key], holder[key])


def _pointers(bean: Bean) -> Iterator[tuple[str, Any, Any]]:
    """Where the bean holds what reads as an asset's id."""
    holders = [(PARENT + p["parentDefName"], p.get("asset") or []) for p in bean.get("parent", ())]
    for each in (bean.get("associations") or {}).get("association", ()):
        holders.append((ASSOCIATION, each.get("associatedAsset") or []))
    for each in bean["attribute"]:
        data = each.get("data") or {}
        holders.append((each["name"], data.get("stringList") or data))
    for name, holder in holders:
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(value, str) and ASSET_ID.fullmatch(value):
                yield name, holder, key


def read(field: Field, held: Any) -> Value:
    if field.shape == DATE:
        return datetime.fromisoformat(held)
    return _NUMBERS[field.shape](Decimal(str(held))) if field.shape in _NUMBERS else held


def spell(field: Field, value: Value) -> Any:
    """Raises ItemError, without the value, which may be sensitive."""
    try:
        if field.shape == DATE:
            return _instant(value).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if field.shape in _NUMBERS:
            return _number(field, Decimal(str(value)))
        if isinstance(value, bytes | dict | list):
            raise TypeError
    except (TypeError, ValueError, ArithmeticError):
        wanted = _WORDS.get(field.shape, "a number")
        raise ItemError(f"{field.name} takes {wanted}.") from None
    text = value.isoformat() if isinstance(value, date) else str(value)
    if field.shape == ASSET and not ASSET_ID.fullmatch(text):
        raise ItemError(f"{field.name} takes a Reference, or an asset's id such as Page:1234.")
    if field.max_length and len(text) > field.max_length:
        raise ItemError(f"{field.name} has {len(text)} characters; the most is {field.max_length}.")
    return text.lower() if isinstance(value, bool) else text


def _instant(value: Value) -> datetime:
    if isinstance(value, str):
        value = (datetime if ":" in value else date).fromisoformat(value)
    if type(value) is date:
        return datetime.combine(value, time(), UTC)
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise TypeError
    return value.astimezone(UTC)


def _number(field: Field, number: Decimal) -> Value:
    bits = {"integer": 31, "long": 63}.get(field.shape)
    fits = not bits or (-(2**bits) <= number < 2**bits and number % 1 == 0)
    if not (fits and number.is_finite()):
        raise ValueError
    return _NUMBERS[field.shape](number)
