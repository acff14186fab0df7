import re
from functools import lru_cache, partial
from typing import Annotated, Any

from connectors.values import Value
from jobs.rules import mapping
from jobs.rules.casting import one_or_several
from jobs.rules.context import Environment
from jobs.rules.declaring import Takes, function

lookup = partial(function, group="Lookups")
# Texts, quoted names, comments and casts are matched only to be passed over.
_SQL_PART = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::+|(?<!\w):(\w+)""", re.DOTALL)


@lookup(
    "MapValue",
    {"MapValue('PDF', 'folders')": '"Documents"', "MapValue('exe', 'folders')": "null"},
)
def map_value(
    value: str | None,
    list: Annotated[mapping.Index, Takes(read_in=mapping.index_of, names="list")],
    report_missing: bool = False,
) -> str | None:
    """Gives what a mapping list has for the value. A key that is spelt just like the value wins.
    A value without an entry gives null, or fails the item if the list or `report_missing` asks for
    that. Null is looked up as the empty key, and is never reported."""
    return list.look_up(value or "", report_missing)


@lru_cache(maxsize=256)
def _parameters(sql: str) -> list[str]:
    return [name for name in dict.fromkeys(_SQL_PART.findall(sql)) if name]


def _check_query(connector: str, sql: str, *given: Any) -> None:
    if len(names := _parameters(sql)) != len(given):
        listed = ", ".join(f":{name}" for name in names) or "none"
        raise ValueError(
            f"Give one value for each parameter of the query. It has {listed}, and the call gives "
            f"{len(given)}. A parameter stands outside quotes."
        )


@lookup(
    "GetDataFromSql",
    {"GetDataFromSql('staff', 'SELECT team FROM people WHERE id = :id', 7)": '"Finance"'},
    check=_check_query,
)
def get_data_from_sql(
    connector: Annotated[str, Takes(names="connector")],
    query: Annotated[str, Takes(names="query")],
    *value: Value,
    environment: Environment,
) -> Value | list[Value]:
    """Runs a query of one column on a database connector, read-only. The values are bound to its
    `:name` parameters in the order in which those first appear. One row gives a value, several rows
    give several, and none gives null. Answers are remembered during an execution, which stops if
    the database cannot be reached."""
    rows = environment.query(connector, query, dict(zip(_parameters(query), value, strict=True)))
    return one_or_several(rows)
