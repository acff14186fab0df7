"""Random clauses, each made together with a plain Python function that says what it means."""

import operator
from datetime import UTC, datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import product
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.clauses.kinds import key_of
from tests.connectors.clauses.conftest import item

OPERATORS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
TEXTS = ["", "a", "A", "ab", "aB", "b", "é", "É", "a%", "a\\", "it's"]
NUMBERS = [-10, -2, Decimal("-1.5"), 0, 0.25, 2, Decimal("2.00"), 10, 2**63, 2**63 + 1]
TIMES = [datetime.fromisoformat(f"2020-01-01T{t}") for t in ("00:00Z", "02:00+02", "00:00:00.5Z")]
POOLS = {
    "locale": TEXTS,
    "text": TEXTS,
    "number": NUMBERS,
    "creationtime": TIMES,
    "moment": TIMES,
    "mixed": TEXTS[:4] + NUMBERS[:4],
}
PAIRS = [("locale", "text"), ("mixed", "number"), ("text", "mixed"), ("moment", "creationtime")]
# Kleene's logic: AND is the least, OR the greatest.
FALSE, UNKNOWN, TRUE = 0, 0.5, 1


def compare(a, symbol, b):
    if a is None or b is None:
        return UNKNOWN
    if isinstance(a, str) != isinstance(b, str):
        return {"=": FALSE, "<>": TRUE}.get(symbol, UNKNOWN)
    return int(getattr(operator, OPERATORS[symbol])(a, b))


def meet(value, symbol, literal):
    if isinstance(value, str) and literal is not None:
        literal = str(literal)
    return compare(value, symbol, literal)


def spell(literal):
    if isinstance(literal, str | datetime):
        return "'{}'".format(str(literal).replace("'", "''"))
    return "NULL" if literal is None else str(literal)


def any_value(column, test):
    return lambda row: max(map(test, row[column]), default=UNKNOWN)


@st.composite
def predicates(draw):
    column = draw(st.sampled_from(list(POOLS)))
    symbol = draw(st.sampled_from(list(OPERATORS)))
    a, b = (draw(st.sampled_from([*POOLS[column], None])) for _ in "ab")
    match draw(st.sampled_from(["compare", "mirror", "between", "in", "null", "like", "pair"])):
        case "compare":
            return f"{column} {symbol} {spell(a)}", any_value(column, lambda v: meet(v, symbol, a))
        case "mirror":
            return f"{spell(a)} < {column}", any_value(column, lambda v: meet(v, ">", a))
        case "between":
            meaning = any_value(column, lambda v: min(meet(v, ">=", a), meet(v, "<=", b)))
            return f"{column} BETWEEN {spell(a)} AND {spell(b)}", meaning
        case "in":
            meaning = any_value(column, lambda v: max(meet(v, "=", a), meet(v, "=", b)))
            form = draw(st.sampled_from(["{0} IN ({1}, {2})", "{0} = {1} OR {0} = {2}"]))
            return form.format(column, spell(a), spell(b)), meaning
        case "null":
            return f"{column} IS NULL", lambda row: int(not row[column])
        case "like":
            column = draw(st.sampled_from(["locale", "text", "mixed"]))
            word, case = draw(st.sampled_from([("LIKE", str), ("ILIKE", str.lower)]))
            pattern = draw(st.text("aBÉ%_\\", max_size=3))
            glob = case(pattern).replace("%", "*").replace("_", "?")
            return f"{column} {word} '{pattern}'", any_value(
                column, lambda v: int(fnmatchcase(case(v), glob)) if type(v) is str else UNKNOWN
            )
    left, right = draw(st.sampled_from(PAIRS))
    return f"{left} {symbol} {right}", lambda row: max(
        (compare(x, symbol, y) for x, y in product(row[left], row[right])), default=UNKNOWN
    )


@st.composite
def compounds(draw, parts):
    (a, first), (b, second) = draw(parts), draw(parts)
    forms = [
        (f"({a}) AND ({b})", lambda row: min(first(row), second(row))),
        (f"({a}) OR ({b})", lambda row: max(first(row), second(row))),
        (f"NOT ({a})", lambda row: TRUE - first(row)),
        (f"({a}) IS TRUE", lambda row: int(first(row) == TRUE)),
        (f"({a}) IS NOT FALSE", lambda row: int(first(row) != FALSE)),
    ]
    return forms[draw(st.integers(0, len(forms) - 1))]


def random_item(id, random):
    row = {name: random.choices(pool, k=random.randrange(3)) for name, pool in POOLS.items()}
    attributes = {name: row[name] for name in ("text", "number", "moment", "mixed") if row[name]}
    del row["locale"][1:], row["creationtime"][1:]
    columns = {"locale": row["locale"], "created": row["creationtime"]}
    return item(id, {name: held[0] for name, held in columns.items() if held}, **attributes), row


def test_random_clauses_agree_with_the_oracle(site):
    random = Random(1)
    items = [random_item(str(n), random) for n in range(40)]
    site.holds(*(made for made, _ in items))

    @settings(max_examples=120)
    @given(st.recursive(predicates(), compounds, max_leaves=6))
    def agrees(clause):
        text, meaning = clause
        for asked, truth in ((text, TRUE), (f"NOT ({text})", FALSE)):
            assert site.ids(asked) == {made.id for made, row in items if meaning(row) == truth}

    agrees()


@given(st.lists(st.integers() | st.decimals(allow_nan=False, allow_infinity=False), min_size=2))
def test_keys_sort_as_their_numbers_do(numbers):
    for a, b in product(numbers, repeat=2):
        assert (key_of(a, UTC) < key_of(b, UTC)) == (Fraction(a) < Fraction(b))
