from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from audit import limits
from connectors import sql
from connectors.errors import Refused
from connectors.models import CatalogItem, CatalogReference
from tests.connectors.clauses.conftest import item

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.mark.parametrize(
    ("test", "yes", "no"),
    [
        ("LIKE 'a%'", "ab", "Ab"),
        ("LIKE 'a_b'", "a\nb", "ab"),
        ("LIKE '[a]*?'", "[a]*?", "abc"),
        (r"LIKE 'C:\%'", r"C:\new", "C:%"),
        ("LIKE '5!%!!' ESCAPE '!'", "5%!", "50!"),
        (r"LIKE 'a\_' ESCAPE '\'", "a_", "ab"),
        ("NOT LIKE 'a!%' ESCAPE '!'", "ab", "a%"),
        ("ILIKE 'ÉTÉ%'", "été 1", "ete 1"),
        ("ILIKE 'ΟΔΟΣ'", "οδος", "οδο"),
        ("ILIKE 'STRA_E'", "Straße", "Strasse"),
        ("LIKE 'caf_.txt'", "caf\udce9.txt", "caf\udce9e.txt"),
        ("LIKE '%e9%'", "\udce9e9", "caf\udce9"),
        ("= 'a\0b'", "a\0b", "a\ufffd0000b"),
        ("IN ('\udce9', 'x')", "\udce9", "é"),
        ("= 'it''s'", "it's", "its"),
        ("= N'%s ‘;’ (select'", "%s ‘;’ (select", ""),  # noqa: RUF001
        ("< 'a'", "Z", "b"),
        ("> 'z'", "é", "e"),
        ("= 007", "007", "7"),
        ("IS NOT NULL AND {0} <> ''", " ", ""),
    ],
)
def test_text_means_the_same_in_a_column_and_in_an_attribute(site, test, yes, no):
    site.holds(item("yes", {"name": yes}, title=yes), item("no", {"name": no}, title=no))
    for column in ("name", "title"):
        assert site.ids(f"{column} {test.format(column)}") == {"yes"}


@pytest.mark.parametrize(
    ("text", "yes", "no"),
    [
        ("v > 9", 10, 9),
        ("v > '9'", 10, "10"),
        ("v = 9007199254740993", 2**53 + 1, 2**53),
        (f"v > {10**40}", 10**40 + 1, 10**40),
        ("v = 1.5", Decimal("1.50"), Decimal("1.500000000000000000000000000000001")),
        ("v = 0.1", 0.1, 0.1 + 2e-17),
        ("v < -1.2", -1.25, -1),
        ("v > 1e400", float("inf"), float("nan")),
        ("-5 >= v", -5, -4),
        ("v", True, False),
        ("v", 1, 0),
        ("v IS FALSE", False, None),
        ("v IS NOT TRUE", None, True),
        ("v = 'false'", False, True),
        ("v = DATE '2020-02-29'", date(2020, 2, 29), date(2020, 3, 1)),
        ("v < TIMESTAMP '2020-02-29 00:00:01'", date(2020, 2, 29), date(2020, 3, 1)),
        ("v = '2020-01-01T00:00Z'", datetime(2020, 1, 1, 9, tzinfo=TOKYO), datetime(2020, 1, 1, 9)),
        (
            "v = to_timestamp('3 feb 2020 1:05:06.5 PM', 'dd Mon YYYY HH:MI:SS.FF AM')",
            datetime(2020, 2, 3, 13, 5, 6, 500000),
            datetime(2020, 2, 3, 1, 5, 6, 500000),
        ),
        ("v < '09:30'", time(9), time(10)),
        (f"v = '{UUID(int=1)}'", UUID(int=1), UUID(int=2)),
        ("v <> 'draft'", 5, None),
        ("v IS NOT NULL", {"a": 1}, []),
        ("lower(v) = lower('ÉA')", "Éa", "Ea"),
        ("upper(v) = 'É'", "é", "e"),
        ("length(v) = 2", "a\udce9", "abc"),
        ("v = 'b'", ["a", "b"], ["a"]),
        ("v <> 'a'", ["a", "b"], ["a"]),
        ("v NOT IN ('a', 'c')", ["b"], ["a", "b"]),
        ("v BETWEEN 2 AND 3", [1, 3], [1, 4]),
        ("'b' IN (name, v)", "b", "c"),
        ("v = name", "yes", "yes"),
        ("1 = 1 AND NOT v = 1", 2, None),
        ("WHERE V = 1 -- the first\n;", 1, 2),
    ],
)
def test_values_are_compared_by_type(site, text, yes, no):
    site.holds(item("yes", v=yes), item("no", v=no))
    assert site.ids(text) == {"yes"}


def test_times_without_a_zone_are_read_in_the_given_one(site):
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    site.holds(item("a", {"modified": moment}, local=datetime(2020, 1, 1, 9)))
    for text in (
        "lastmodificationtime = '2020-01-01 09:00'",
        "lastmodificationtime IN ('2020-01-01 09:00', '2021-01-01')",
        "local = '2020-01-01 00:00+00:00'",
        "local = lastmodificationtime",
    ):
        assert site.ids(text, TOKYO) == {"a"}
        assert site.ids(text) == set()


def test_the_ends_of_the_calendar_work_in_any_zone(site):
    site.holds(item("a", {"created": datetime(2020, 1, 1, tzinfo=UTC)}))
    for zone in (TOKYO, ZoneInfo("America/Lima")):
        assert site.ids("creationtime BETWEEN '0001-01-01' AND '9999-12-31 23:59'", zone) == {"a"}


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("current_timestamp - INTERVAL '2 hours'", {"1"}),
        ("now() - INTERVAL '2' DAY + INTERVAL '1 hour'", {"1", "10", "30"}),
        ("sysdate - 0.5", {"1", "10"}),
        ("current_date", {"1"}),
        ("current_date - 1", {"1", "10", "30"}),
    ],
)
def test_a_time_can_be_relative_to_now(site, monkeypatch, start, expected):
    now = datetime(2020, 1, 10, 8, tzinfo=TOKYO)
    monkeypatch.setattr(timezone, "now", lambda: now.astimezone(UTC))
    site.holds(*(item(str(n), {"created": now - timedelta(hours=n)}) for n in (1, 10, 30, 48)))
    assert site.ids(f"creationtime BETWEEN {start} AND now()", TOKYO) == expected


def test_any_attribute_name_can_be_reached(site):
    site.holds(item("a", **{"cm:title": "x", "Name": "y", "end": 1, "show": 2, "date": 3}))
    assert site.ids("\"CM:Title\" = 'x' AND show = 2 AND end = 1 AND date = 3") == {"a"}
    assert site.ids("\"Name\" = 'a' AND attr('Name') = 'y'") == {"a"}


def test_matching_checks_the_clause_against_the_catalog(site):
    site.holds(item("a", title="x"))
    with pytest.raises(Refused, match="Did you mean 'title'"):
        site.ids("titel = 'x'")


def test_a_clause_that_matches_nothing_still_gives_a_query_to_insert_from(site):
    site.holds(item("a"))
    with site.matching("1 = 0") as found:
        sql.insert_from(CatalogReference, found, item="pk", type="name", to_key="key")
    assert not CatalogReference.objects.exists()


def test_a_list_of_ten_thousand_ids_works(site):
    site.holds(item("9999"), item("10000"))
    assert site.ids(f"systemid IN ({', '.join(repr(str(n)) for n in range(10_000))})") == {"9999"}


def test_as_many_conditions_as_the_limit_allows_work(site):
    site.holds(item("0/a", v=7), item("x/a", v=-7), item("y/a", v=-1))
    paths = [f"name LIKE '{n}/%'" for n in range(limits.CLAUSE_CONDITIONS - 100)]
    numbers = [f"v BETWEEN -{n}.5 AND -{n}" for n in range(2, 102)]
    assert site.ids(" OR ".join(paths + numbers)) == {"0/a", "x/a"}


def test_the_deepest_clause_works_inside_another_query(site):
    site.holds(item("a", v=1, w=2), item("b", v=[1, "x"], w=1))
    text = "v = w"
    for _ in range(limits.CLAUSE_DEPTH):
        text = f"v = 0 OR v > 0 AND ({text}) IS NOT TRUE"
    with site.matching(text) as found:
        assert CatalogItem.objects.get(pk__in=found.values("pk")).name == "b"


def test_the_longest_pattern_works_on_escaped_text(site):
    site.holds(item("yes", {"name": "\0" + "a" * 500}), item("no", {"name": "\0" + "a" * 499}))
    assert site.ids(f"name LIKE '{'%a' * 500}'") == {"yes"}
