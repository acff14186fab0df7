"""Metadata fields. The server gives every value as text."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from connectors.adapters.webcenter_content.services import Row
from connectors.description import Kind
from connectors.errors import ItemError
from connectors.values import Value

_STANDARD: dict[str, Kind] = {
    **dict.fromkeys(("dDocName", "dDocTitle", "dDocType", "dDocAuthor"), "text"),
    **dict.fromkeys(("dSecurityGroup", "dDocAccount", "dRevLabel", "dStatus"), "text"),
    **dict.fromkeys(("dOriginalName", "dFormat", "dExtension", "dWebExtension"), "text"),
    **dict.fromkeys(("dID", "dRevisionID", "dFileSize"), "integer"),
    **dict.fromkeys(("dCreateDate", "dInDate", "dOutDate"), "datetime"),
}
_KINDS: dict[str, Kind] = {"Int": "integer", "Decimal": "decimal", "Date": "datetime"}
_ISO = re.compile(r"(?:\{ts ')?(\d{4}-\d\d-\d\d[ T][\d:.]+Z?)(?:'\})?")


class Fields:
    def __init__(self, definitions: list[Row], settings: Mapping[str, Any]) -> None:
        self.custom = {row["dName"]: _KINDS.get(row["dType"], "text") for row in definitions}
        self.kinds = _STANDARD | self.custom
        self._pattern, self._zone = settings["date_format"], settings["timezone"]

    def typed(self, row: Row) -> dict[str, Value]:
        values = {name: self._value(name, row.get(name)) for name in self.kinds}
        released, expires = values["dInDate"], values["dOutDate"]
        if released and expires and expires.year < 2000 <= released.year:
            # Nothing expires before its release: a year such as 99 stands for 2099.
            values["dOutDate"] = self._time(row["dOutDate"], centuries=1)
        return values

    def _value(self, name: str, text: str | None) -> Value:
        kind = self.kinds[name]
        if not text or kind == "text":
            return text or None
        try:
            if kind == "datetime":
                return self._time(text)
            return int(text) if kind == "integer" else Decimal(text)
        except (ValueError, ArithmeticError):
            if kind != "datetime":
                raise ItemError(f"Its {name} is not a number.") from None
            # A custom field may be sensitive.
            shown = f", {text!r}," * (name in _STANDARD)
            raise ItemError(
                f"Its {name}{shown} does not fit the `date_format` {self._pattern}."
            ) from None

    def _time(self, text: str, centuries: int = 0) -> datetime:
        if iso := _ISO.fullmatch(text):
            time = datetime.fromisoformat(iso[1])
        else:
            time = datetime.strptime(text, self._pattern)
        time = time.replace(year=time.year + 100 * centuries, tzinfo=time.tzinfo or self._zone)
        return time.astimezone(UTC)
