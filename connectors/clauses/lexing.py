"""A quick first pass: enforce the limits, name common slips, and set sub-selects aside.

A sub-select is in the source's dialect, so only its quotes and parentheses are read here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from audit import limits
from connectors.clauses.tree import Place

TOO_DEEP = (
    f"A clause can be nested {limits.CLAUSE_DEPTH} levels deep. Remove parentheses, or use IN."
)
TOO_MANY = (
    f"A clause can have {limits.CLAUSE_CONDITIONS:,} conditions. "
    "Join values in a list: IN ('a', 'b')."
)
LAST_SUCCESS = "last_success"
TIME_TYPES = ("date", "datetime", "timestamp", "timestamptz")
# A listed value takes up to a sign, a number and a comma; a condition seldom takes twenty tokens.
_MAX_TOKENS = 3 * limits.CLAUSE_VALUES + 20 * limits.CLAUSE_CONDITIONS

_TOKEN = re.compile(
    r"""(?P<comment> --[^\n\r]* | /\*.*?\*/ )
      | (?P<quoted> '[^']*' | "[^"]*" | `[^`]*` | \$\$.*?\$\$ )
      | (?P<unclosed> ['"`] | /\* | \$\$ )
      | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_STRAYS = {
    "‘’“”„": "This quote is curly. Retype it: ' around text, \" around a name.",  # noqa: RUF001
    "`[]": 'Quote a name with double quotes, as in "cm:title", and list values in parentheses.',
    ";": "A clause is one expression. Remove the semicolon and what follows it.",
    "&|": "Join conditions with AND or OR.",
}


class Outline(NamedTuple):
    """The clause with each sub-select blanked to `0`, so that every offset stays as it was."""

    text: str
    selects: dict[int, str]
    # Where `:last_success` first stands, if it does.
    last_success: Place | None


def outline(text: str) -> Outline:
    if len(text) > limits.CLAUSE_CHARACTERS:
        raise Place(text, limits.CLAUSE_CHARACTERS).refusal(
            f"A clause can have {limits.CLAUSE_CHARACTERS:,} characters. "
            "Use a sub-select for a long list."
        )
    kept = [" "] * len(text)
    selects = {}
    opened: list[Place] = []
    last_success = None
    previous, commas, joins, negations = "", 0, 0, 0
    tokens = tokens_of(text)
    for count, token in enumerate(tokens):
        word, place = token[0].lower(), Place(text, token.start())
        if word == "where" and not previous:
            previous = word
            continue
        if word == ";" and next(tokens, None) is None:
            break
        if word in ("select", "with") and previous == "(":
            end = _end_of_select(tokens, opened.pop())
            selects[token.start()] = text[token.start() : end].rstrip()
            kept[token.start()], kept[end], previous = "0", ")", ")"
            continue
        if word == "select":
            raise place.refusal(
                "Write only what follows WHERE. A sub-select goes in parentheses after IN."
            )
        _refuse_stray(token, place)
        if (previous, word) == (":", LAST_SUCCESS):
            last_success = last_success or place
        if word == "(":
            # sqlglot tries these both as a type and as a call, which doubles its work per level.
            if previous in TIME_TYPES:
                raise place.refusal(
                    f"{previous}() is unknown. Write a time as '2016-04-17', and a whole day as "
                    "creationtime >= '2016-04-17' AND creationtime < '2016-04-18'."
                )
            opened.append(place)
        elif word == ")":
            if not opened:
                raise place.refusal("This parenthesis closes nothing. Remove it, or open one.")
            opened.pop()
        commas += word == ","
        joins += word in ("and", "or")
        negations = negations + 1 if word == "not" else 0
        if max(len(opened), negations) > limits.CLAUSE_DEPTH:
            raise place.refusal(TOO_DEEP)
        # The AND of a BETWEEN joins nothing, so the exact count is left to parsing.
        if joins >= 2 * limits.CLAUSE_CONDITIONS:
            raise place.refusal(TOO_MANY)
        if commas >= limits.CLAUSE_VALUES or count > _MAX_TOKENS:
            raise place.refusal(
                f"A clause can list {limits.CLAUSE_VALUES:,} values. Use a sub-select."
            )
        kept[token.start() : token.end()] = token[0]
        previous = word
    if opened:
        raise opened[-1].refusal("This parenthesis is never closed. Add a ).")
    return Outline("".join(kept), selects, last_success)


def tokens_of(text: str) -> Iterator[re.Match[str]]:
    for token in _TOKEN.finditer(text):
        if token["unclosed"]:
            raise Place(text, token.start()).refusal(
                f"This {token[0]} is never closed. Close it with a straight quote of its kind, "
                "and double a quote inside text: 'it''s'."
                if token[0] != "/*"
                else "This comment is never closed. End it with */."
            )
        if not token["comment"]:
            yield token


def _end_of_select(tokens: Iterator[re.Match[str]], start: Place) -> int:
    depth = 1
    for token in tokens:
        if token[0] == ";":
            raise Place(start.text, token.start()).refusal(
                "A sub-select is one statement. Remove the semicolon and what follows it."
            )
        if token[0].lower() == LAST_SUCCESS and start.text[token.start() - 1] == ":":
            raise Place(start.text, token.start()).refusal(
                "A sub-select runs on the source, which does not know :last_success. "
                "Compare a column with it outside the parentheses."
            )
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return token.start()
    raise start.refusal("This parenthesis is never closed. Add a ).")


def _refuse_stray(token: re.Match[str], place: Place) -> None:
    first = token[0][0]
    if first.isalnum() or first in "_'\"()<>=!,.+-:*/%":
        return
    for characters, message in _STRAYS.items():
        if first in characters:
            raise place.refusal(message)
    raise place.refusal(
        f"{first!r} has no meaning here. Put text in single quotes, an odd name in double quotes."
    )
