"""Items that are not rows, laid out as rows.

Each type has a table, keyed by `systemid`. References and attachments are rows of two side tables.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from audit.errors import did_you_mean
from connectors import values
from connectors.adapters.database.loading import digest, summary
from connectors.adapters.database.schema import Column, Table, columns_by_name
from connectors.description import Attribute, ItemType
from connectors.errors import ItemError
from connectors.item import COLUMNS, Attachment, Item, Reference
from connectors.text import escape
from connectors.values import Value

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

REFERENCES = "motion_reference"
ATTACHMENTS = "motion_attachment"
OTHERS = "otherattributes"

_RESERVED = {*COLUMNS, "body", "bodyformat", OTHERS}
# A rule of such a name sets the item's standard column too, so one column serves both.
_SETTABLE = COLUMNS.keys() - {"systemid", "objecttypename", "systemitem"}


def is_laid_out(table: Table) -> bool:
    """Whether it is a table as `table_for` makes them, and not one of the user's own."""
    return bool(table.spell(["systemid", OTHERS]))


def table_for(item_type: ItemType) -> Table:
    columns = [Column("systemid", "text", nullable=False)]
    for name in list(COLUMNS)[1:]:
        if name.endswith("time"):
            columns.append(Column(name, "datetime", form="zoned"))
        else:
            columns.append(Column(name, "boolean" if name == "systemitem" else "text"))
    taken, reshaped = set(), bool(item_type.reshaped_from)
    for attribute in item_type.attributes:
        if reshaped and attribute.name.lower() in _SETTABLE and attribute.kind != "bytes":
            continue
        name = _column_name(attribute.name)
        # The others go to `otherattributes`: PostgreSQL cuts long names, and SQLite ignores case.
        if name.isprintable() and 0 < len(name.encode()) < 64 and name.lower() not in taken:
            taken.add(name.lower())
            zoned = attribute.kind == "datetime"
            plain = Column(name, attribute.kind, form="zoned" if zoned else "")
            tagged = attribute.multiple if reshaped else _is_tagged(attribute)
            columns.append(Column(name, "text", form="json") if tagged else plain)
    columns += [Column("body", "text"), Column("bodyformat", "text")]
    columns.append(Column(OTHERS, "text", form="json"))
    return Table(item_type.name, columns_by_name(columns), ("systemid",))


def side_tables() -> list[Table]:
    key = [Column("item", "text", nullable=False), Column("position", "integer", nullable=False)]
    columns = {
        REFERENCES: [Column(name, "text") for name in ("type", "systemid", "target")],
        ATTACHMENTS: [Column("name", "text"), Column("content", "bytes")],
    }
    return [
        Table(name, columns_by_name(key + rest), ("item", "position"))
        for name, rest in columns.items()
    ]


def as_row(
    item: Item, item_type: ItemType | None, table: Table, others: Mapping[str, Value]
) -> dict[str, Value]:
    """An item's columns, attributes and body, by the names of the table's columns.

    `others` are the attributes without a column that an update is to keep.
    """
    row = {}
    for name, field in COLUMNS.items():
        if column := table.columns.match(name):
            value = getattr(item, field)
            row[column.name] = escape(value) if isinstance(value, str) else value
    declared = (
        {attribute.name: attribute for attribute in item_type.attributes} if item_type else {}
    )
    spare = table.columns.match(OTHERS)
    others = {name: value for name, value in others.items() if name not in item.attributes}
    filled = set()
    for name, value in item.attributes.items():
        if _only_repeats(item, item_type, name) and table.columns.match(name):
            continue
        column = table.columns.match(_column_name(name)) or table.columns.match(name)
        # In a table of Motion's own layout, only an exact name is this attribute's column.
        if column and spare and column.name != _column_name(name):
            column = None
        if column and column.name not in filled:
            tagged = column.form == "json" and name in declared and _is_tagged(declared[name])
            row[column.name] = values.dumps(value) if tagged and value is not None else value
            filled.add(column.name)
        elif value is not None:
            others[name] = value
    if spare:
        row[spare.name] = values.dumps(others) if others else None
    elif others:
        raise no_column(table, next(iter(others)))
    for name, text in zip(("body", "bodyformat"), (item.body or (None, None))[::-1], strict=True):
        column = table.columns.match(name)
        if column and column.name not in filled:
            row[column.name] = text
        elif name == "body" and text is not None:
            raise no_column(table, name)
    return row


def _only_repeats(item: Item, item_type: ItemType | None, name: str) -> bool:
    """Whether an attribute is the rule that has set the standard column of its name."""
    if name.lower() not in _SETTABLE or (item_type and not item_type.reshaped_from):
        return False
    return item.attributes[name] == getattr(item, COLUMNS[name.lower()])


def no_column(table: Table, name: str, *, reshaped: bool = False) -> ItemError:
    remedy = "leave it out at the source."
    if reshaped:
        remedy = f"change the rules. {did_you_mean(name, table.columns)}"
    return ItemError(f"Table {table.name} has no column for {name!r}. Add one, or {remedy}")


def hold(attachment: Attachment, megabytes: int) -> bytes:
    """An attachment's bytes. Drivers take a value whole, so there is a limit."""
    chunks, size = [], 0
    if (attachment.size or 0) <= megabytes << 20:
        for chunk in attachment.chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > megabytes << 20:
                break
        else:
            return b"".join(chunks)
    raise ItemError(
        f"Attachment {attachment.name!r} is over {megabytes} MB, the most that is held in memory "
        "for a database. Raise `max_attachment_mb` on the target."
    )


def reference_rows(references: Sequence[Reference], links: Mapping[str, str]) -> list[list[Any]]:
    return [[escape(kind), escape(to), links.get(to)] for kind, to in references]


class SideTables:
    """The references and attachments of items, by target id."""

    def __init__(self, database: "Database") -> None:
        self.database = database

    def attach(self, items: Mapping[str, Item]) -> None:
        """Add each item's side rows to its attributes, and so to its stamp."""
        found: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for id, *reference in self._select(REFERENCES, ["type", "systemid", "target"], items):
            found[id][REFERENCES].append(reference)
        for id, name, data in self.attachments(items):
            found[id][ATTACHMENTS].append([name, summary(data)])
        for id, parts in found.items():
            item = items[id]
            item.attributes |= parts
            item.references += [Reference(k, to) for k, _, to in parts.get(REFERENCES, ()) if to]
            content = digest(item.stamp)
            shape = item.stamp.removeprefix(content)
            item.stamp = values.fingerprint([content, dict(parts)]) + shape

    def attachments(self, items: Mapping[str, Item]) -> Iterator[Any]:
        """Id, name and bytes."""
        return self._select(ATTACHMENTS, ["name", "content"], items)

    def _select(self, name: str, columns: list[str], items: Mapping[str, Item]) -> Iterator[Any]:
        database = self.database
        if not (table := database.tables.get(name)):
            return
        item, position, *rest = (f"t.{database.quote(c)}" for c in ["item", "position", *columns])
        head = f"SELECT {item}, {', '.join(rest)} FROM {database.relation(table)} t"
        for where, parameters in database.matching(("item",), [(id,) for id in items]):
            yield from database.stream(
                f"{head} WHERE {where} ORDER BY {item}, {position}", parameters
            )

    def clear(self, ids: Sequence[str]) -> None:
        for name in (REFERENCES, ATTACHMENTS):
            if table := self.database.tables.get(name):
                self.database.delete(table, ("item",), [(id,) for id in ids])

    def insert(self, name: str, parts: Mapping[str, Sequence[Sequence[Any]]]) -> None:
        rows = [(id, n, *row) for id, rows in parts.items() for n, row in enumerate(rows, 1)]
        if rows:
            table = self.database.tables[name]
            self.database.insert(table, [dict(zip(table.columns, r, strict=False)) for r in rows])


def _column_name(attribute: str) -> str:
    return f"{attribute}_attribute" if attribute.lower() in _RESERVED else attribute


def _is_tagged(attribute: Attribute) -> bool:
    """No column type holds these as they are, so they are stored in Motion's JSON."""
    return attribute.multiple or attribute.kind == "any"
