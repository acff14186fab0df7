"""A clause from rows of attribute, operator and value, and back. AND binds before OR."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from audit.errors import Refused, did_you_mean
from connectors.clauses.grammar import WORDS
from connectors.clauses.parsing import parse

OPERATORS = ("matches", "contains", "starts_with", "ends_with", "greater", "less")
_SIGNS = {"matches": "=", "greater": ">", "less": "<"}
_PATTERNS = {"contains": "%{}%", "starts_with": "{}%", "ends_with": "%{}"}
_RESERVED = {*WORDS.split(), "SELECT", "WHERE", "WITH", "SYSDATE"}
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_VALUE = rf"'(?:[^']|'')*+'|{_NUMBER}"
_ROW = re.compile(
    rf"""\s* (?: (?P<join> and | or ) \b \s* )?
    (?P<name> \w++ | "(?:[^"]|"")++" ) \s*
    (?: (?P<sign> [=<>] | like ) \s* (?P<value> {_VALUE} ) (?P<escape> \s* escape \s* '!' )?
      | in \s* \( (?P<list> (?: \s* (?:{_VALUE}) \s* ,? )++ ) \) ) \s*""",
    re.VERBOSE | re.IGNORECASE,
)


def build(rows: Iterable[Mapping[str, str]]) -> str:
    """A row with neither attribute nor value is left out. With no rows, the clause is empty."""
    parts: list[str] = []
    for number, row in enumerate(rows, 1):
        attribute, value = row.get("attribute") or "", row.get("value") or ""
        join = (row.get("join") or "and").upper()
        operator = (row.get("operator") or "matches").replace(" ", "_")
        if not attribute and not value:
            continue
        if not attribute:
            raise Refused(f"Row {number} has a value but no attribute. Choose one.")
        if join not in ("AND", "OR"):
            raise Refused(f"Row {number}: Join it with and or or.")
        if operator not in OPERATORS:
            hint = did_you_mean(operator, OPERATORS)
            raise Refused(f"Row {number}: Unknown operator {operator!r}. {hint}")
        parts += [join, _name(attribute), _test(operator, value)]
    return " ".join(parts[1:])


def _name(attribute: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", attribute) and attribute.upper() not in _RESERVED:
        return attribute
    return _quoted(attribute, '"')


def _test(operator: str, value: str) -> str:
    if operator in _PATTERNS:
        escapes = "%" in value or "_" in value
        text = re.sub("[%_!]", r"!\g<0>", value) if escapes else value
        return f"LIKE {_quoted(_PATTERNS[operator].format(text))}" + " ESCAPE '!'" * escapes
    # As a number, a column of text refuses it. In quotes, '10' would quietly come before '9'.
    numeric = operator != "matches" and re.fullmatch(_NUMBER, value)
    return f"{_SIGNS[operator]} {value if numeric else _quoted(value)}"


def _quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace(quote, quote * 2) + quote


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "'\"" else text


def rows_of(text: str) -> list[dict[str, str]] | None:
    """None for a clause that says more than rows can."""
    text, rows, position = text.strip(), [], 0
    while position < len(text):
        if not (found := _ROW.match(text, position)):
            return None
        position, join = found.end(), (found["join"] or "and").lower()
        for operator, value in _tests(found):
            attribute = _unquoted(found["name"])
            rows.append(
                {"join": join, "attribute": attribute, "operator": operator, "value": value}
            )
            join = "or"
    # The parser decides whether the rows mean the same.
    with suppress(Refused):
        if not text or parse(build(rows)) == parse(text):
            return rows
    return None


def _tests(found: re.Match[str]) -> list[tuple[str, str]]:
    if found["list"]:
        return [("matches", _unquoted(value)) for value in re.findall(_VALUE, found["list"])]
    value = _unquoted(found["value"])
    for operator, sign in _SIGNS.items():
        if found["sign"] == sign:
            return [(operator, value)]
    character = "!.|[^%!]" if found["escape"] else "[^%]"
    if not (shape := re.fullmatch(f"(?s)(%?)((?:{character})*+)(%?)", value)):
        return [("contains", value)]
    start, inner, end = shape.groups()
    operator = "contains" if start and end else "ends_with" if start else "starts_with"
    return [(operator, re.sub("(?s)!(.)", r"\1", inner) if found["escape"] else inner)]
