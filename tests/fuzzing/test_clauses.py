"""A clause selects items, or is refused. test_oracle.py checks which it selects."""

from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from connectors.errors import Refused
from tests.connectors.clauses.conftest import item
from tests.fuzzing.mutations import ANY_TEXT, examples, spliced


def forms(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates.split("|")), *parts)


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


TOKYO = ZoneInfo("Asia/Tokyo")
COLUMNS = st.sampled_from(["name", "creationtime", "systemitem", "text", "number", "time", "mixed"])
LITERALS = ANY_TEXT.map(quoted) | st.sampled_from(
    [
        *("0", "-1", "1.5", ".5", "1e400", "1e-999999999", "1e" + "9" * 30, "9" * 5000, "NULL"),
        *("TRUE", "''", "'7'", "'NaN'", "'%_'", "'\\'", "'\0'", "'\udcff'", "'²'", "now()"),
        *("'2020-01-01'", "'0001-01-01'", "'9999-12-31 23:59:59-23:59'", "current_date"),
    ]
)
TERMS = st.recursive(
    COLUMNS | LITERALS,
    lambda inner: forms(
        "lower({})|length({})|({})|-{}|attr({})|{} - {}|{} + INTERVAL {} DAY|now() - INTERVAL {}"
        "|DATE {}|CAST({} AS TIMESTAMP)|{}::date|to_date({}, {})|to_date({}, 'YYYY-MM-DD')",
        inner,
        inner,
    ),
    max_leaves=2,
)
PREDICATES = forms(
    "{} = {}|{} < {}|{1} >= {0}|{} <> {}|{} IN ({}, {})|{} NOT BETWEEN {} AND {}|{} IS NULL|{}"
    "|{} LIKE {}|{} ILIKE {} ESCAPE {}|{} IN (SELECT 1)",
    COLUMNS | TERMS,
    LITERALS | TERMS,
    LITERALS,
)
CLAUSES = st.recursive(
    PREDICATES,
    lambda inner: forms("NOT {}|({}) AND {}|{} OR ({})|({}) IS NOT TRUE", inner, inner),
    max_leaves=2,
)


def test_any_clause_is_refused_or_shares_no_item_with_its_negation(site):
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    site.source.select = lambda sql: iter([1, "a", None])
    site.holds(
        item("a", {"created": moment}, text="a", number=1, time=moment, mixed=[1, "a", moment]),
        item("b"),
    )

    @examples(100)
    @given(CLAUSES | spliced(CLAUSES, ANY_TEXT | LITERALS))
    def check(text):
        with suppress(Refused):
            assert not site.ids(text, TOKYO) & site.ids(f"NOT ({text}\n)", TOKYO)

    check()
