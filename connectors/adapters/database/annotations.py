"""What somebody has put into a row, beside what the job writes and the database fills in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from connectors.adapters.database import ids
from connectors.adapters.database.schema import Column, Names, Table
from connectors.item import Item

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

_CONSTANT = re.compile(r"\(?('([^']|'')*'|[-+]?\d[\d.]*|true|false)\)?(::[\w .\"]+(\[])?)?", re.I)
_COMMENT = re.compile(r"--.*")
# In an UPDATE, in PL/pgSQL, and as the first argument of a stock function such as moddatetime.
_ASSIGNED = re.compile(
    r"""(?:\bSET\s|,|(?:\bBEGIN|\bTHEN|\bELSE|;)\s*NEW\.)\s*["`\[]?(\w+)["`\]]?\s*:?="""
    r"""|\bINTO\s+NEW\."?(\w+)|\bEXECUTE\ FUNCTION\ [^(]+\('(\w+)'""",
    re.I,
)


def annotated(
    database: "Database", table: Table, unfilled: Names, rows: Mapping[str, Item]
) -> dict[str, list[str]]:
    """By row id, those of the `unfilled` columns that hold a value of somebody's."""
    holders = {
        name: held
        for name in unfilled
        if not _varies(table.columns[name])
        and (held := [id for id, row in rows.items() if row.attributes.get(name) is not None])
    }
    triggers = _COMMENT.sub("", database.trigger_text(table)) if holders else ""
    kept = {"".join(names).casefold() for names in _ASSIGNED.findall(triggers)}
    found = defaultdict(list)
    for name, held in holders.items():
        column = table.columns[name]
        if name.casefold() not in kept:
            for id in _off_default(database, table, column, held) if column.has_default else held:
                found[id].append(name)
    return found


def updates_of(table: Table, triggers: Iterable[str]) -> list[str]:
    """Their statements that update this table."""
    update = re.compile(rf"\bUPDATE\s+\S*?\b{re.escape(table.name)}\W[^;]*", re.I)
    return [statement for code in triggers for statement in update.findall(code)]


def _varies(column: Column) -> bool:
    """Whether the database gives it values that cannot be told from a person's."""
    return column.computed or (column.has_default and not _CONSTANT.fullmatch(column.default))


def _off_default(database: "Database", table: Table, column: Column, rows: list[str]) -> list[str]:
    held, default = f"t.{database.quote(column.name)}", database.embed(column.default)
    # JSON has no equality, and a 32-bit float does not equal its literal.
    if cast := {"json": "text", "single": "real"}.get(column.form):
        held, default = f"CAST({held} AS {cast})", f"CAST({default} AS {cast})"
    names = ", ".join(f"t.{database.quote(name)}" for name in table.key)
    head = f"SELECT {names} FROM {database.relation(table)} t WHERE {held} <> {default}"
    keys = [key for id in rows if (key := ids.key_of(table, id))]
    return [
        ids.row_id(table, key)
        for where, parameters in database.matching(table.key, keys)
        for key in database.run(f"{head} AND ({where})", parameters)
    ]
