"""Which table of the target each item type goes to, and the tables that `create_tables` adds."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from connectors.adapters.database import content
from connectors.adapters.database.schema import (
    ByName,
    Column,
    ForeignKey,
    Origin,
    Table,
    columns_by_name,
)
from connectors.description import Description
from connectors.errors import ItemError, Stop
from connectors.item import COLUMNS

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

_REMEDY = "Create it, or set `create_tables: true` on the target."


class Layout:
    def __init__(self, database: "Database", source: Description) -> None:
        self.database = database
        self.existing = database.tables
        self.source = source
        self.types = {item_type.name: item_type for item_type in source.item_types}
        self.origins = Origin.all_in(source)

    def table(self, name: str) -> Table:
        """The table for an item type, as it is or as it will be created."""
        if table := self.match(name):
            return table
        remedy = "Create it." if self.database.may_create() else _REMEDY
        raise ItemError(f"The target has no table {name!r}. {remedy}")

    def match(self, name: str) -> Table | None:
        return self.planned.get(name) or self._existing(name)

    def _existing(self, name: str) -> Table | None:
        table = self.existing.match(name)
        # Where the source has both Page and page, neither takes the other's table.
        return table if table and (table.name == name or table.name not in self.types) else None

    @cached_property
    def row_tables(self) -> set[str]:
        """The tables that take rows of a database, and so have nothing in the side tables."""
        return {table.name for name in self.origins if (table := self.match(name))}

    @cached_property
    def missing(self) -> list[str]:
        names = list(self.types)
        if self.types.keys() - self.origins.keys():
            names += [content.REFERENCES, content.ATTACHMENTS]
        return [name for name in names if not self._existing(name)]

    @cached_property
    def planned(self) -> dict[str, Table]:
        if not self.database.may_create():
            return {}
        sides = {table.name: table for table in content.side_tables()}
        planned = {}
        for name in self.missing:
            if origin := self.origins.get(name):
                model, dialect = origin.table, origin.dialect
            else:
                model, dialect = sides.get(name) or content.table_for(self.types[name]), ""
            columns = (self.database.adopt(column, dialect) for column in model.columns.values())
            planned[name] = replace(model, columns=columns_by_name(columns), foreign_keys=[])
        for name, table in planned.items():
            if origin := self.origins.get(name):
                for key in origin.table.foreign_keys:
                    self._add_key(table, key, planned.get(key.parent) or self._existing(key.parent))
        return planned

    def _add_key(self, table: Table, key: ForeignKey, parent: Table | None) -> None:
        if not parent or not (referred := parent.spell(key.referred)):
            return
        if not parent.is_unique(referred):
            return
        table.foreign_keys.append(key._replace(parent=parent.name, referred=referred))
        columns: dict[str, Column] = dict(table.columns)
        for name, other in zip(key.columns, referred, strict=True):
            column, model = columns[name], parent.columns[other]
            # SQLite lets a foreign key differ in type from its parent. Others do not.
            if column.kind != model.kind and not column.affinity:
                column = replace(model, name=name, nullable=column.nullable)
            columns[name] = replace(column, automatic=False)
        table.columns = ByName(columns)

    def review(self) -> list[str]:
        absent = [name for name in self.missing if name not in self.planned]
        if self.types and set(absent) >= self.types.keys():
            raise Stop(
                f"The target has none of the tables that the source needs, such as {absent[0]!r}. "
                "Create them, or set `create_tables: true` on the target."
            )
        notes = [
            f"The target has no table {n!r}, so items that need it fail. {_REMEDY}" for n in absent
        ]
        for name, item_type in self.types.items():
            table = self._existing(name)
            if not table or (name not in self.origins and table.columns.match(content.OTHERS)):
                continue
            if lacking := [a.name for a in item_type.attributes if not table.columns.match(a.name)]:
                notes.append(
                    f"Table {table.name} has no column for {', '.join(lacking)}, so items with "
                    "such a value fail."
                )
            unkept = [column for column in COLUMNS if not table.columns.match(column)]
            if unkept and name not in self.origins:
                notes.append(f"Table {table.name} does not keep the columns {', '.join(unkept)}.")
        return notes
