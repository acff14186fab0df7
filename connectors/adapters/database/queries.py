"""Items and references from the user's own queries."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from audit.errors import did_you_mean
from connectors.adapters.database import loading
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.schema import ByName
from connectors.attaching import attach
from connectors.description import Attribute, Description, ItemType, Kind, ReferenceType
from connectors.errors import ItemError, Stop
from connectors.item import CHUNK_SIZE, COLUMNS, Attachment, Body, Item, Reference
from connectors.settings import FlagField
from connectors.spool import open_spool
from connectors.text import escape, unescape
from connectors.values import Value, fingerprint

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

DEFAULT_TYPE = "item"

_KINDS: dict[type, Kind] = {
    str: "text",
    int: "integer",
    Decimal: "decimal",
    float: "float",
    bool: "boolean",
    bytes: "bytes",
    datetime: "datetime",
    date: "date",
    time: "time",
}
_FLAGS = FlagField.WORDS | {"t": True, "y": True, "f": False, "n": False}


class Queries:
    """Use within one of the database's transactions."""

    def __init__(self, database: "Database") -> None:
        self.database = database
        self.settings = database.settings
        self.zone = self.settings["timezone"]
        with _blaming("items"):
            self.names = database.column_names(self.settings["items"])
        # SQLite tells a repeated name apart by a suffix.
        folded = [re.sub(r":\d+$", "", name).lower() for name in self.names]
        if repeated := [name for name in folded if folded.count(name) > 1]:
            raise Stop(f"items: The query has two columns named {repeated[0]!r}. Rename one.")
        if "systemid" not in folded:
            raise Stop("items: The query needs a column named systemid: SELECT id AS systemid, …")
        special = {*COLUMNS, "body", "bodyformat"}
        self.special = {name.lower(): name for name in self.names if name.lower() in special}
        self.shape = loading.shape(self.names)
        self.blobs = self._attachment_columns("blob")
        self.paths = self._attachment_columns("path")

    def _attachment_columns(self, way: str) -> dict[str, str]:
        known, columns = ByName({name: name for name in self.names}), {}
        for name, entry in self.settings["attachments"].items():
            if not entry[way]:
                continue
            if not (column := known.match(entry[way])):
                raise Stop(
                    f"attachments: {name}: The items query has no column {entry[way]!r}. "
                    + did_you_mean(entry[way], known)
                )
            columns[name] = column
        return columns

    @cached_property
    def attribute_names(self) -> list[str]:
        taken = {*self.special.values(), *self.blobs.values()}
        return [name for name in self.names if name not in taken]

    def check(self) -> None:
        for name, entry in self.settings["references"].items():
            with _blaming(f"references: {name}"):
                count = len(self.database.column_names(entry["sql"]))
            if count != 2:
                raise Stop(
                    f"references: {name}: Expected two columns (from id, to id), not {count}."
                )

    def describe(self) -> Description:
        """A query declares neither item types nor, on SQLite, column types. Its rows tell."""
        types, seen = set(), defaultdict(set)
        for row in self._rows():
            types.add(self._type(row))
            for name in self.attribute_names:
                if row[name] is not None:
                    seen[name].add(type(row[name]))
        attributes = [_attribute(name, seen[name]) for name in self.attribute_names]
        return Description(
            [ItemType(name, attributes) for name in sorted(types)],
            [
                ReferenceType(name, strong, strong and entry["weak_on_cycle"])
                for name, entry in self.settings["references"].items()
                for strong in [entry["strength"] == "strong"]
            ],
        )

    def scan(self) -> Iterator[Item]:
        self.check()
        kinds = list(self.settings["references"])
        schema = "CREATE TABLE edge (origin, kind, target, UNIQUE (origin, kind, target))"
        with closing(open_spool(schema)) as spool:
            for number, name in enumerate(kinds):
                with _blaming(f"references: {name}"):
                    pairs = self.database.stream(self.settings["references"][name]["sql"])
                    spool.executemany(
                        "INSERT OR IGNORE INTO edge VALUES (?, ?, ?)",
                        (
                            (escape(_id(origin)), number, escape(_id(target)))
                            for origin, target in pairs
                            if origin is not None and target is not None
                        ),
                    )
            for row in self._rows():
                edges = spool.execute(
                    "SELECT kind, target FROM edge WHERE origin = ? ORDER BY rowid",
                    [escape(self._id(row))],
                )
                item, _ = self._item(row, [Reference(kinds[n], unescape(to)) for n, to in edges])
                if not item.whole:
                    loading.defer(item)
                    item.body, item.attachments = None, []
                yield item

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        """References stay as the scan saw them, so their queries run once and not per batch."""
        database, scanned = self.database, {item.id: item for item in items}
        keys: list[tuple[Any]] = [(id,) for id in scanned]
        if database.dialect == "sqlite":
            # An id is text, and SQLite does not convert it to match a computed column.
            keys += [(value,) for id in scanned for value in _other_readings(id)]
        head = f"SELECT * FROM (\n{database.embed(self.settings['items'])}\n) t"
        found: dict[str, Item | ItemError] = {}
        for where, parameters in database.matching((self.special["systemid"],), keys):
            for row in self._rows(f"{head} WHERE {where}", parameters):
                if before := scanned.get(self._id(row)):
                    item, error = self._item(row, before.references)
                    found[item.id] = error or item
        return [
            found.get(item.id) or ItemError("The items query no longer returns this item.")
            for item in items
        ]

    def _rows(self, sql: str = "", parameters: Any = None) -> Iterator[dict[str, Value]]:
        with _blaming("items"):
            for row in self.database.stream(sql or self.settings["items"], parameters):
                values = [loading.load_any(raw, self.zone) for raw in row]
                yield dict(zip(self.names, values, strict=True))

    def _id(self, row: dict[str, Value]) -> str:
        if (value := row[self.special["systemid"]]) is None:
            raise Stop("items: The query gave a row whose systemid is NULL. Each item needs an id.")
        return _id(value)

    def _type(self, row: dict[str, Value]) -> str:
        return _id(row.get(self.special.get("objecttypename", "")) or DEFAULT_TYPE)

    def _item(
        self, row: dict[str, Value], references: list[Reference]
    ) -> tuple[Item, ItemError | None]:
        """The item in full, and what is wrong with it. A faulty one is listed, and fails later."""
        id = self._id(row)
        attributes = {name: row[name] for name in self.attribute_names}
        item = Item(id, self._type(row), id, "", attributes=attributes, references=references)
        content, bulky = loading.weigh(row)
        signatures, error = [], None
        try:
            self._fill_columns(item, row)
            for name, column in self.blobs.items():
                if row[column] is not None:
                    item.attachments.append(_blob(name, row[column]))
            for name, column in self.paths.items():
                if row[column] not in (None, ""):
                    root = self.settings["attachment_root"]
                    with _naming(column):
                        attachment, signature = attach(name, root, row[column])
                    item.attachments.append(attachment)
                    signatures.append(signature)
        except ItemError as fault:
            error = fault
        item.stamp = fingerprint([content, list(map(list, references)), signatures, bool(error)])
        item.stamp += self.shape
        sizes = [size for name, size in bulky.items() if name in attributes]
        sizes += [attachment.size or 0 for attachment in item.attachments]
        sizes += [len(item.body.text)] if item.body else []
        item.size, item.whole = sum(sizes), not sizes and not error
        return item, error

    def _fill_columns(self, item: Item, row: dict[str, Value]) -> None:
        for name, column in self.special.items():
            value = row[column]
            if value is None or name in ("systemid", "objecttypename", "bodyformat"):
                continue
            try:
                if name == "body":
                    item.body = _body(value, row.get(self.special.get("bodyformat", "")))
                elif name == "systemitem":
                    item.system = _FLAGS[str(value).lower()]
                elif name.endswith("time"):
                    setattr(item, COLUMNS[name], loading.in_zone(_moment(value), self.zone))
                else:
                    setattr(item, COLUMNS[name], _id(value))
            except (ValueError, TypeError, KeyError, OverflowError, OSError):
                raise ItemError(f"{str(value)[:60]!r} is no valid value for {column}.") from None


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        raise Stop(f"{setting}: The query failed: {error}") from None


@contextmanager
def _naming(column: str) -> Iterator[None]:
    """A message that names a sensitive column is withheld, and with it the value."""
    try:
        yield
    except ItemError as error:
        raise ItemError(f"{error} Its path is in the column {column}.") from None


def _id(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _other_readings(id: str) -> Iterator[Any]:
    if re.fullmatch(r"-?[0-9]{1,19}", id) and abs(int(id)) < 2**63:
        yield int(id)
    elif re.fullmatch(r"-?[0-9]+\.[0-9]+", id):
        yield float(id)
    if re.fullmatch(r"([0-9a-f]{2})+", id):
        yield bytes.fromhex(id)


def _attribute(name: str, seen: set[type]) -> Attribute:
    if seen == {int, float}:
        return Attribute(name, "float")
    if len(seen) > 1:
        return Attribute(name, "any", multiple=list in seen)
    [kind] = seen or [str]
    return Attribute(name, _KINDS.get(kind, "any"), multiple=kind is list)


def _moment(value: Value) -> datetime:
    # A text column holds a count since 1970 as digits, some of which would pass for ISO's
    # basic form: 1601011201230 for 1601-01-12 at 12:30.
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{9,}(\.[0-9]+)?", value):
        if len(value.lstrip("-").partition(".")[0]) not in (9, 10, 13):
            raise ValueError("It could as well be a date and time without punctuation.")
        value = Decimal(value)
    if isinstance(value, int | float | Decimal):
        # As seconds, a larger number would lie beyond the year 5000.
        seconds = float(value) / (1000 if abs(float(value)) >= 1e11 else 1)
        return datetime.fromtimestamp(seconds, UTC)
    return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))


def _body(value: Value, format: Value) -> Body:
    text = value.decode() if isinstance(value, bytes) else str(value)
    is_json = str(format).lower() == "json" if format else bool(re.match(r"\s*[{\[]", text))
    return Body("json" if is_json else "xml", text)


def _blob(name: str, value: Value) -> Attachment:
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")

    def chunks() -> Iterator[bytes]:
        return (data[start : start + CHUNK_SIZE] for start in range(0, len(data), CHUNK_SIZE))

    return Attachment(name, chunks, len(data))
