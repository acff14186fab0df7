import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from connectors.errors import Refused
from jobs.rules import registry
from jobs.rules.rule import RuleError
from tests.jobs.rules.sample import as_json, environment, value


@pytest.mark.parametrize(
    ("text", "mask", "expected"),
    [
        ("no 12345678 of 20200304.pdf", "yyyymmdd", "2020-03-04"),
        ("120200304", "YYYYMMDD", None),
        ("Minutes 4.3.99", "DD.MM.RR", "1999-03-04"),
        ("Plan 2020 vom März 2021", "MONTH YYYY", "2021-03-01"),
        ("04MAR2020", "DDMONYYYY", "2020-03-04"),
        ("3/4/2020 at 12:05 am", 'MM/DD/YYYY "at" HH:MI AM', "2020-03-04T00:05:00"),
        (
            "20200304T101112.5+0100",
            "YYYYMMDDTHH24MISS.FFTZH:TZM",
            "2020-03-04T10:11:12.500000+01:00",
        ),
    ],
)
def test_a_date_is_found_by_its_mask(text, mask, expected):
    assert value("GetDateFromString(text, mask)", text=text, mask=mask) == expected


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("Dy DD-MON-YY HH:MI am", "Fri 01-JAN-21 03:04 pm"),
        ('IYYY-"W"IW "Q"Q DDD', "2020-W53 Q1 001"),
        ("HH24:MI:SS.FF3 TZH:TZM", "15:04:05.250 +00:00"),
    ],
)
def test_a_date_is_written_by_its_mask(mask, expected):
    assert value("FormatDate('2021-01-01 15:04:05.25', mask)", mask=mask) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("FormatDate(seen, 'YYYY')", "2020"),
        ("CalculateNewDate(seen, 0, 6)", "2020-07-01T00:30:00+02:00"),
        ("FormatDate(ConvertDateTimezones(seen, 'Asia/Tokyo', 'utc'), 'YYYY HH24')", "2019 23"),
        ("FormatDate(ConvertDateTimezones(seen, 'UTC', '+00:00'), 'YYYY HH24')", "2019 23"),
    ],
)
def test_days_are_those_of_the_sources_zone_unless_converted(rule, expected):
    berlin = environment(zone=ZoneInfo("Europe/Berlin"))
    assert value(rule, berlin, seen=datetime(2019, 12, 31, 23, 30, tzinfo=UTC)) == expected


def test_numbers_are_added_without_rounding():
    assert as_json("CalculateNewNumber(a, 0.2)", a=0.1) == "0.3"
    assert as_json(f"CalculateNewNumber({10**40}, 0.5)") == f"{10**40}.5"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (r"GetPathLevel('\\host\share\a\', '\', 2)", r"share\a"),
        ("GetPathLevel(path, '/', -1)", "report.pdf"),
        ("GetPathLevel(path, '/', 3, 4)", None),
        ("Slug('  Jo\u2019s Cafe\u0301 — Москва ')", "jos-cafe-moskva"),
        ("Slug('?!')", None),
        ("SafeFileName('..')", "_"),
        (r"SafeFileName(' ../a\b. ', '-')", "..-a-b"),
        ("SafeFileName('COM1.txt')", "_COM1.txt"),
        ("Coalesce(missing, name, CalculateNewNumber(name, 1))", "report.pdf"),
        ("""XPath('<a xmlns="u" xmlns:p="v"><p:b>x<i>y</i></p:b></a>', '/a/p:b')""", "xy"),
        ("""XPath('<?xml version="1.0" encoding="UTF-16"?><a>é</a>', '/a')""", "é"),
        ("XPath(Body(), 'count(//title)')", 1),
        ("XPath(Body(), '//title')[2]", None),
        ("""JsonPath('{"a": ["x"]}', '$.a')""", ["x"]),
        ("""JsonPath('[{"p": 1.1, "n": "a"}]', '$[?@.p == 1.1].n')""", "a"),
        ("""JsonPath('"[1]"', '$')""", "[1]"),
        ("JsonPath(keywords, '$[0]')", "tax"),
        ("Reference('other')", None),
        ("GetInternalAttributeValue('Level_in_version_tree')", 1),
        ("GetInternalAttributeValue('Parent_version_object_id')", None),
        ("GetDataFromSql('db', 'SELECT a::text, '':b'' FROM t WHERE id = :id', 7)", "Finance"),
    ],
)
def test_a_function_copes_with_awkward_values(rule, expected):
    assert value(rule) == expected


def test_long_file_names_stay_distinct_and_keep_their_extension():
    names = value("SafeFileName(long)", long=["é" * 200 + end for end in ("1.pdf", "2.pdf")])
    assert names[0] != names[1]
    assert all(len(name.encode()) <= 255 and name.endswith(".pdf") for name in names)


def test_xpath_reads_no_file_that_a_document_names(tmp_path):
    (tmp_path / "private").write_text("secret")
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/private">]><a>x&e;</a>'
    assert value("XPath(xml, '/a')", xml=xml) == "x"


@pytest.mark.parametrize("rule", ["Hash(a)", "Pseudonym(a)", "Pseudonym(a, 'shape')"])
def test_an_anonymous_value_depends_on_text_and_key_alone(rule):
    assert value(rule, a=12345678) == value(rule, a="12345678") != value(rule, a="12345679")
    assert value(rule, a=12345678) != value(rule, environment(key=b"other"), a=12345678)
    assert value(rule, a=[None, ""]) == [None, ""]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info" / "entry_points.txt").write_text(
        "[motion.functions]\nNth = extra:nth\nTrim = extra:nth\nBroken = extra:absent\n"
    )
    (tmp_path / "extra.py").write_text(
        'def nth(text: str, n: int = 0) -> str:\n    """A letter."""\n    return text[n]\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()
    sys.modules.pop("extra", None)


def test_a_package_adds_a_function_by_entry_point(installed):
    assert value("nth(Trim(keywords), '1')") == ["a", "r", "0"]
    added = registry.functions()[-1]
    assert (added.signature, added.help) == ("Nth(text[, n])", "A letter.")
    with pytest.raises(RuleError, match="Nth: IndexError"):
        value("Nth(name, 99)")
    with pytest.raises(Refused, match="'Broken' cannot be loaded"):
        value("Broken()")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("Concatenate('x', [])", "x"), ("Length([])", 0), ("ToUpperCase([])", [])],
)
def test_an_empty_list_counts_as_null_where_null_has_a_meaning(rule, expected):
    assert value(rule) == expected


@pytest.mark.parametrize(("digits", "year"), [("45", "2045"), ("50", "1950")])
def test_a_year_of_two_digits_is_the_same_with_and_without_a_mask(digits, year):
    assert value(f"FormatDate('1.2.{digits}', 'YYYY')") == year
    assert value(f"GetDateFromString('1.2.{digits}', 'DD.MM.YY')") == f"{year}-02-01"
