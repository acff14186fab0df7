"""What a rule can see, and what it can give besides values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

from connectors.errors import ItemError, Refused
from connectors.item import Item
from connectors.values import Value
from jobs.rules.definitions import Mappings


class RuleError(ItemError):
    """A rule cannot work out its value for this item."""


def _no_query(connector: str, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
    raise Refused(f"Connector {connector!r} cannot be queried here.")


@dataclass
class Environment:
    """What is the same for all items."""

    lists: Mapping[str, Mappings] = field(default_factory=dict)
    # For Hash and Pseudonym.
    key: bytes = field(default=b"", repr=False)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    # Of times that have none.
    zone: tzinfo = UTC
    date_order: str = ""
    decimal_mark: str = ""
    # Whether the source has signs of decimal commas. It is asked only about a text like `1.234`.
    among_commas: Callable[[], bool] = bool
    # Takes a connector's name, SQL and its parameters, and gives the first column.
    query: Callable[[str, str, Mapping[str, Value]], list[Value]] = _no_query
    # The lists' indexes, built once for all rules.
    indexes: dict[str, Any] = field(default_factory=dict, init=False, repr=False)


@dataclass(slots=True)
class Subject:
    item: Item
    number: int = 0
    is_update: bool = False
    scanned_at: datetime | None = None


class Pointer(NamedTuple):
    """A reference to the item with this source id."""

    to: str


class Rendition(NamedTuple):
    """One of the item's attachments."""

    name: str
