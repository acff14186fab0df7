"""What can be told about a sub-select without knowing its dialect."""

import sqlglot
from sqlglot import exp

from connectors.clauses.tree import Place, shorten

# sqlglot's full grammar backtracks, so a long or deeply bracketed text is left to the source.
_LONGEST = 5000
_MOST_BRACKETS = 10


def refuse_correlated(sql: str, place: Place) -> None:
    """Refuse a column of a table that the sub-select does not name."""
    if len(sql) > _LONGEST or sum(map(sql.count, "([{")) > _MOST_BRACKETS:
        return
    try:
        query = sqlglot.parse_one(sql)
    except Exception:
        # Only the source can judge its own dialect.
        return
    own = {node.name.lower() for node in query.find_all(exp.Table, exp.TableAlias)}
    for column in query.find_all(exp.Column):
        if column.table and not own & {part.name.lower() for part in column.parts[:-1]}:
            raise place.refusal(
                f"The sub-select refers to {shorten(column.table)!r}, which is not one of its "
                "tables. It runs once, on the source, and cannot see the item. "
                "Write it as: systemid IN (SELECT id FROM …)."
            )
