"""No test here may touch the database."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.clauses import Clause
from connectors.description import Attribute, Description, ItemType
from connectors.errors import Refused

ATTRIBUTES = [Attribute("Price", "decimal"), Attribute("country", "text"), Attribute("v")]
SHOP = Description([ItemType("country", ATTRIBUTES)])


def refusal(text):
    with pytest.raises(Refused) as caught:
        Clause(text).check(SHOP)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" -- nothing", "empty"),
        ("name =", "not valid SQL"),
        ("name = 'a", "never closed"),
        ("(name = 'a'", "never closed"),
        ("name = 'a')", "closes nothing"),
        ("name = ‘a’", "curly"),  # noqa: RUF001
        ("name = “a”", "curly"),
        ('name = "SiteA"', "use single quotes: 'SiteA'"),
        ('name IN ("country", "b")', "use single quotes: 'country'"),
        ('name = "Site A"', "single quotes: 'Site A'"),
        ('name LIKE "a%"', "single quotes"),
        ("objecttypename=AsLocale", "single quotes: 'AsLocale'"),
        ("objecttypename = country", "single quotes: 'country'"),
        ("name = 'a' v", "'v' is not expected"),
        ("`name` = 'a'", "double quotes"),
        ("name = 'a' && v", "AND or OR"),
        ("name = 'a'; DROP TABLE t", "one expression"),
        ("SELECT * FROM t WHERE v", "what follows WHERE"),
        ("item.name = 'a'", "no table"),
        ("name = :x", "no parameters"),
        ("pg_sleep(1) = 1", "pg_sleep() is unknown"),
        ("date(creationtime) = '2020-01-01'", "a whole day"),
        ("price * 2 > 1", "cannot hold this"),
        ("price BETWEEN SYMMETRIC 2 AND 1", "cannot hold this"),
        ("'a'", "not a condition"),
        ("name IN ()", "IN takes values"),
        ("name LIKE 'a!' ESCAPE '!'", "ends with its escape"),
        ("name LIKE 'a' ESCAPE '!!'", "one character"),
        ("name = (SELECT a FROM t)", "only follow a column and IN"),
        ("name IN ((SELECT a FROM t), 'b')", "only follow a column and IN"),
        ("EXISTS (SELECT 1 FROM t)", "only follow a column and IN"),
        ("name IN (SELECT a FROM t; DELETE FROM t)", "one statement"),
        ("name IN (SELECT a FROM t WHERE t.b = item.path)", "'item', which is not one of its"),
        ("prise > 1", "Did you mean 'Price'?"),
        ("creationtime > 'abc'", "holds times"),
        ("creationtime > '2020-02-30'", "holds times"),
        ("creationtime > 2020", "holds times"),
        ("creationtime > 2020-01-01", "date in single quotes"),
        ("creationtime > to_date('2020-01-01', 'DD-MM-YYYY')", "not a time of the form"),
        ("creationtime > to_date('20', 'YY')", "cannot hold 'YY'"),
        ("creationtime > to_date('2020 1 1', 'YYYY MM MM')", "Minutes are MI"),
        ("creationtime > now() - INTERVAL '1 month'", "days or weeks"),
        ("creationtime > now() - 999999", "out of range"),
        ("price IN (1, 'cheap')", "holds numbers"),
        ("price LIKE '1%'", "LIKE cannot match"),
        ("price ILIKE '1%'", "ILIKE needs text"),
        ("price = name", "cannot be compared with name"),
        ("name > 9", "not in numeric order"),
        ("name", "holds text"),
        ("systemitem = 'maybe'", "TRUE or FALSE"),
    ],
)
def test_a_bad_clause_is_refused_with_its_cause(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    ("ending", "column"), [("nmae = 'a'", 7), ("name = 'a", 14), ("v = 1 2 3", 13), ("f(v)", 7)]
)
def test_a_refusal_names_its_place(ending, column):
    text = f"WHERE name IN (SELECT a\nFROM t)\n  AND {ending}"
    assert refusal(text).startswith(f"Line 3, column {column} of the clause: ")


@pytest.mark.parametrize(
    ("start", "repeated", "times", "end", "limit"),
    [
        ("", " ", 1_000_000, "v", "1,000,000 characters"),
        ("", "(", 100_000, "v", "20 levels"),
        ("", "NOT ", 5000, "v", "20 levels"),
        ("v = now()", " - 1", 5000, "", "20 levels"),
        ("", "v OR ", 1000, "v", "1,000 conditions"),
        ("", "v OR ", 100_000, "v", "1,000 conditions"),
        ("v IN (", "1,", 50_000, "1)", "50,000 values"),
        ("v LIKE '", "a", 1001, "'", "1,000 characters"),
    ],
)
def test_a_clause_past_a_limit_is_refused(start, repeated, times, end, limit):
    assert limit in refusal(start + repeated * times + end)


WORDS = """name v price creationtime "a:b" 'a' '2020-01-01' '1 day' '' 1 1.5 1e 1e999999 NULL TRUE
    ( ) ( ) , = <> < - + * . :: : ; ' " -- /* AND OR NOT IN IS LIKE ILIKE ESCAPE BETWEEN AS DATE
    TIMESTAMP INTERVAL DAY CAST( lower( attr( to_date( now() current_date (SELECT EXISTS CASE"""
PIECES = st.sampled_from(re.findall(r"'[^'\n]{0,10}'|\S+", WORDS)) | st.text(max_size=2)
SOUND = [
    "NOT ( name ILIKE 'a' ESCAPE '!' OR v IN ( 1 , - 2 ) ) IS TRUE",
    "creationtime BETWEEN DATE '2020-01-01' AND now ( ) - INTERVAL '1' DAY",
    "length ( lower ( attr ( 'v' ) ) ) > 1 AND v NOT IN ( SELECT t . a FROM t )",
    "v = to_date ( '2020' , 'YYYY' ) OR v < CAST ( '2020-01-01' AS TIMESTAMP )",
]


@st.composite
def damaged_clauses(draw):
    words = draw(st.sampled_from(SOUND)).split()
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(words)))
        words[start : start + draw(st.integers(0, 3))] = draw(st.lists(PIECES, max_size=2))
    return " ".join(words)


@settings(max_examples=600)
@given(damaged_clauses() | st.lists(PIECES).map(" ".join) | st.text(st.characters(codec=None)))
def test_any_text_is_accepted_or_refused_in_one_printable_line(text):
    message = None
    try:
        Clause(text).check(SHOP)
    except Refused as refused:
        message = str(refused)
    assert message is None or (message.startswith("Line ") and message.isprintable())
