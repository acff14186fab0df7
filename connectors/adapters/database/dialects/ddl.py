"""CREATE TABLE, through SQLAlchemy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from connectors.adapters.database.schema import Column, Table

# A declared type can come from an archive, so nothing but a type's name may pass as SQL.
TYPE_NAME = re.compile(r"[A-Za-z][\w ]*(\(\s*\d+\s*(,\s*-?\d+\s*)?\))?[a-z ]*(\[\])?", re.ASCII)


class Declared(sa.types.UserDefinedType[Any]):
    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **options: Any) -> str:
        return self.name


def create(
    connection: sa.Connection,
    schema: str | None,
    tables: Sequence[Table],
    existing: Mapping[str, Table],
) -> None:
    metadata = sa.MetaData(schema=schema)
    made = {
        table.name: sa.Table(
            table.name, metadata, *(_column(table, name) for name in table.columns)
        )
        for table in [*existing.values(), *tables]
    }
    for table in tables:
        new = made[table.name]
        if table.key and table.primary:
            new.append_constraint(sa.PrimaryKeyConstraint(*table.key))
        for columns in table.unique:
            new.append_constraint(sa.UniqueConstraint(*columns))
        for key in table.foreign_keys:
            referred = [made[key.parent].c[name] for name in key.referred]
            new.append_constraint(sa.ForeignKeyConstraint(key.columns, referred))
    # Foreign keys that form a cycle are added afterwards, where the dialect needs that.
    metadata.create_all(connection, [made[table.name] for table in tables], checkfirst=False)


def _column(table: Table, name: str) -> sa.Column[Any]:
    column = table.columns[name]
    if column.automatic and table.key == (name,) and not column.affinity:
        return sa.Column(name, _type(column, True), sa.Identity(), nullable=False)
    indexed = any(name in names for names in [table.key, *table.unique])
    return sa.Column(name, _type(column, indexed), nullable=column.nullable, autoincrement=False)


def _type(column: Column, indexed: bool) -> sa.types.TypeEngine[Any]:
    if column.automatic and not column.affinity:
        return sa.Integer() if column.declared == "integer" else sa.BigInteger()
    if column.declared or column.affinity:
        return Declared(column.declared)
    zoned = column.form == "zoned"
    # Several databases cannot index text of unlimited length.
    length = column.length or (400 if indexed else None)
    types: dict[str, sa.types.TypeEngine[Any]] = {
        "integer": sa.BigInteger(),
        "decimal": sa.Numeric(column.precision or 38, column.scale if column.precision else 10),
        "float": sa.Double(),
        "boolean": sa.Boolean(),
        "bytes": sa.LargeBinary(),
        "datetime": sa.DateTime(zoned),
        "date": sa.Date(),
        "time": sa.Time(zoned),
    }
    return types.get(column.kind, sa.Unicode(length) if length else sa.UnicodeText())
