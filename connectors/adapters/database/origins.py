"""A source's tables, as its Description tells them and as rules have left them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from connectors.adapters.database.schema import (
    DESCRIBED,
    Column,
    ForeignKey,
    Names,
    Table,
    columns_by_name,
)
from connectors.description import Attribute, Description, ItemType


@dataclass(frozen=True)
class Origin:
    """An item type whose items are rows."""

    # In its foreign keys, `parent` and `referred` are in the source's terms.
    table: Table
    dialect: str
    timezone: str
    # The source's column for each that is a plain copy of one.
    copies: dict[str, str]
    # The column that takes the place of each of the source's: a copy, or one of the same name.
    successors: dict[str, str] = field(default_factory=dict)
    source_key: Names = ()

    def stand_ins(self, columns: Names) -> Names:
        """What has become of the source's columns; nothing if any was dropped."""
        if not self.successors.keys() >= set(columns):
            return ()
        return tuple(self.successors[name] for name in columns)


def foreign_keys_in(description: Description) -> dict[str, list[ForeignKey]]:
    """By the source's table."""
    keys = defaultdict(list)
    for kind in description.reference_types:
        if key := kind.details.get("foreign_key"):
            own, referred = tuple(key["columns"]), tuple(key["referred"])
            keys[key["table"]].append(ForeignKey(own, key["parent"], referred, kind.name))
    return keys


def origins_in(source: Description, unshaped: Description | None = None) -> dict[str, Origin]:
    before = origins_in(unshaped) if unshaped else {}
    keys = foreign_keys_in(unshaped or source)
    origins = {}
    for item_type in source.item_types:
        sources = item_type.reshaped_from or [item_type.name]
        tables = [before[name] for name in sources if name in before]
        facts = item_type.details.get("table")
        if not facts and len(tables) == len(sources):
            # Rows of several tables, whose keys would collide.
            facts = {"key": [], "primary": True, "unique": []}
            facts |= {"dialect": tables[0].dialect, "timezone": tables[0].timezone}
        if not facts:
            continue
        held = [key for name in sources for key in keys.get(name, ())]
        origin = origins[item_type.name] = _origin(item_type, facts, held, tables)
        if item_type.reshaped_from:
            _loosen(origin, tables)
    return origins


def _origin(
    item_type: ItemType, facts: dict, keys: list[ForeignKey], tables: list[Origin]
) -> Origin:
    attributes = item_type.attributes
    copies = {a.name: a.details.get("from", a.name) for a in attributes if "declared" in a.details}
    columns = columns_by_name(_column(attribute, tables) for attribute in attributes)
    table = Table(item_type.name, columns, primary=facts["primary"])
    successors = {old: new for new, old in reversed(copies.items())}
    for old in [*facts["key"], *(n for key in keys for n in key.columns), *copies.values()]:
        if (column := columns.match(old)) and copies.get(column.name, old) == old:
            successors[old] = column.name
    origin = Origin(
        table, facts["dialect"], facts["timezone"], copies, successors, tuple(facts["key"])
    )
    table.key = origin.stand_ins(origin.source_key)
    for names in facts["unique"]:
        # What a rule computes may repeat.
        if (unique := origin.stand_ins(tuple(names))) and copies.keys() >= set(unique):
            table.unique.append(unique)
    for key in keys:
        if own := origin.stand_ins(key.columns):
            table.foreign_keys.append(key._replace(columns=own))
    return origin


def _column(attribute: Attribute, tables: list[Origin]) -> Column:
    facts = {name: fact for name, fact in attribute.details.items() if name in DESCRIBED}
    if facts:
        return Column(attribute.name, attribute.kind, multiple=attribute.multiple, **facts)
    column = Column(attribute.name, attribute.kind, multiple=attribute.multiple)
    replaced = tables[0].table.columns.match(attribute.name) if len(tables) == 1 else None
    if replaced and attribute.kind in ("any", replaced.kind) and not replaced.multiple:
        return replace(column, kind=replaced.kind, form="zoned" if replaced.form == "zoned" else "")
    return replace(column, form="zoned" if attribute.kind == "datetime" else "")


def _loosen(origin: Origin, tables: list[Origin]) -> None:
    """Unless all columns are still there, some route to the type may leave any of them empty."""
    table = origin.table
    if len(tables) != 1 or not table.spell(tables[0].table.columns):
        table.columns = columns_by_name(
            replace(column, nullable=column.nullable or column.name not in table.key)
            for column in table.columns.values()
        )
