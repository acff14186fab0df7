"""What can be told about a sub-select without knowing its dialect."""

from itertools import pairwise

from connectors.clauses.lexing import tokens_of
from connectors.clauses.tree import Place, shorten

_COMPARISONS = {"=", "<", ">"}


def refuse_correlated(sql: str, place: Place) -> None:
    """Refuse a comparison with `table.column` where the sub-select names no such table.

    Any other use of an outer column fails on the source, which gets the sub-select alone.
    """
    words = ["", *(token[0].strip('"`').lower() for token in tokens_of(sql)), "", "", ""]
    named = {word for word, following in pairwise(words) if following != "."}
    for position in range(1, len(words) - 3):
        before, table, dot, _, after = words[position - 1 : position + 4]
        is_column = (
            dot == "." and table.isidentifier() and before != "." and after not in (".", "(")
        )
        if is_column and _COMPARISONS & {before, after} and table not in named:
            raise place.refusal(
                f"The sub-select refers to {shorten(table)!r}, which is not one of its tables. "
                "It runs once, on the source, and cannot see the item. "
                "Write it as: systemid IN (SELECT id FROM …)."
            )
