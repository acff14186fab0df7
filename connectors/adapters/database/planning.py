"""The tables that `create_tables` adds."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from connectors.adapters.database import content
from connectors.adapters.database.origins import Origin
from connectors.adapters.database.schema import (
    ByName,
    Column,
    ForeignKey,
    Names,
    Table,
    columns_by_name,
)

if TYPE_CHECKING:
    from connectors.adapters.database.layout import Layout


class Planner:
    def __init__(self, layout: "Layout") -> None:
        self.layout = layout
        self.planned: dict[str, Table] = {}

    def plan(self) -> dict[str, Table]:
        layout = self.layout
        sides = {table.name: table for table in content.side_tables()}
        for name in layout.missing:
            origin = layout.origins.get(name)
            if origin:
                model = self._with_key(origin) if layout.is_reshaped(name) else origin.table
            else:
                model = sides.get(name) or content.table_for(layout.types[name])
            columns = (self._adopt(column, origin) for column in model.columns.values())
            self.planned[name] = replace(model, columns=columns_by_name(columns), foreign_keys=[])
        for name, table in self.planned.items():
            if origin := layout.origins.get(name):
                for key in origin.table.foreign_keys:
                    self._add_key(table, key)
                for attribute in layout.pointers.get(name, ()):
                    self._add_pointer(table, attribute, origin)
        return self.planned

    def _adopt(self, column: Column, origin: Origin | None) -> Column:
        dialect = origin.dialect if origin and column.name in origin.copies else ""
        if not dialect and column.kind == "any" and not column.multiple:
            # SQLite can then keep each value's own type. Elsewhere it is text.
            dialect = "sqlite"
        return self.layout.database.adopt(column, dialect)

    def _with_key(self, origin: Origin) -> Table:
        """A reshaped table that has lost its key gets one, so that its rows can be updated."""
        table = origin.table
        if table.key:
            return table
        pointers = {name.casefold() for name in self.layout.pointers.get(table.name, ())}
        name = "motion_id" if "id" in pointers else "id"
        key = table.columns.match(name) or Column(name, "integer", automatic=True)
        others = (column for column in table.columns.values() if column is not key)
        columns = columns_by_name([replace(key, nullable=False), *others])
        return replace(table, columns=columns, key=(key.name,), primary=True)

    def _parent(self, key: ForeignKey) -> tuple[Table, Names] | None:
        """Where the rows go that a foreign key of the source refers to, if that is one table."""
        layout = self.layout
        names = layout.arrivals(key.parent) or [key.parent]
        parent = self.planned.get(names[0]) or layout.existing_table(names[0])
        if len(names) > 1 or not parent:
            return None
        referred = layout.referred(names[0], parent, key)
        return (parent, referred) if referred and parent.is_unique(referred) else None

    def _add_key(self, table: Table, key: ForeignKey) -> None:
        if not (found := self._parent(key)):
            return
        parent, referred = found
        if any(known.columns == key.columns for known in table.foreign_keys if self.layout.ruled):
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

    def _add_pointer(self, table: Table, name: str, origin: Origin) -> None:
        """A column for a rule's references: a foreign key, if it is known where they lead."""
        layout = self.layout
        if table.columns.match(name):
            return
        held = [
            key
            for source in layout.types[table.name].reshaped_from
            for key in layout.source_keys.get(source, ())
        ]
        follows = layout.reference_types[name].details.get("follows")
        keys = [key for key in held if _follows(name, key, follows)]
        found = [each for key in keys or held if (each := self._parent(key))]
        models = [parent.columns[referred[0]] for parent, referred in found]
        if len({model.kind for model in models}) == 1:
            column = replace(models[0], name=name, nullable=True, automatic=False)
        else:
            column = self._adopt(Column(name, "any"), origin)
        table.columns = columns_by_name([*table.columns.values(), column])
        if len(keys) == len(found) == 1 and len(keys[0].columns) == 1:
            self._add_key(table, keys[0]._replace(columns=(name,)))


def _follows(name: str, key: ForeignKey, follows: list[str] | None) -> bool:
    if follows is not None:
        return key.name in follows
    return _letters(name) == _letters("".join(key.columns))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
