from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.connectors.adapters.database.driving import copy, troubles

TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE DOMAIN price AS numeric(6, 2);
CREATE TABLE t (id int PRIMARY KEY, n numeric, p price, f float8, r real, b bytea, s text,
    c char(4), at timestamptz, wall timestamp, d date, tz timetz, span interval, j json, jb jsonb,
    m mood, ms mood[], u uuid, words tsvector, ints int[], texts text[], docs jsonb[],
    times timestamptz[], ip inet, during int4range, bits bit(3), ok boolean, "100% :odd" point);
"""
ROWS = r"""
INSERT INTO t VALUES (1, 123456789012345678901234567890.1234567890, 1.5, 0.1, 0.1, '\x00ff', '',
    'ab', '2020-06-01 12:00:00.000001+05:30', '2020-03-29 01:30', '2020-02-29', '12:00+02',
    '1 year 2 mons 3 days 00:00:04.5', '{"a": 1.10,  "a": 1e400}', '[12345678901234567890.10]',
    'ok', '{sad,ok}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'a:1 b:2', '{{1,2},{3,NULL}}',
    '{"a,b","","NULL",NULL}', ARRAY['{"a": null}'::jsonb], '{2020-01-01 00:00+00}', '10.0.0.1/8',
    '[1,5)', '101', true, '(1,2)');
INSERT INTO t (id, n, f, b, at, wall, d, j, jb, ints, texts, times) VALUES (2, 'NaN', '-Infinity',
    '', 'infinity', '0044-03-15 12:00 BC', '12020-01-01', 'null', 'null', '[0:1]={1,2}', '{}',
    '{infinity}');
INSERT INTO t (id) VALUES (3);
"""


@pytest.mark.parametrize("existing", [TYPES, None], ids=["existing", "created"])
def test_postgresql_values_arrive_unchanged(postgres, existing):
    source, target = postgres(TYPES + ROWS), postgres(existing)
    zone = "Europe/Lisbon"

    outcomes = copy(source.source(timezone=zone), target, create_tables=True, timezone=zone)

    assert troubles(outcomes) == {}
    query = "SELECT t::text FROM t ORDER BY id"
    assert target.rows(query) == source.rows(query)


def test_exact_values_survive_a_stay_in_sqlite(postgres, sqlite):
    table = "CREATE TABLE t (id int PRIMARY KEY, n numeric, j jsonb, at timestamptz, a text[]);"
    source = postgres(f"""{table} INSERT INTO t VALUES
        (1, 0.12345678901234567890120, '1.10', '2020-01-01 00:00+09', '{{"a b",NULL}}')""")
    middle, target = sqlite(), postgres(table)

    assert troubles(copy(source.source(), middle, create_tables=True)) == {}
    assert troubles(copy(middle.source(), target)) == {}

    assert target.rows("SELECT t::text FROM t") == source.rows("SELECT t::text FROM t")


def test_sqlite_keeps_any_value_in_any_column(sqlite):
    types = ["INTEGER", "TEXT", "BLOB", "REAL", "NUMERIC(4,2)", "DATETIME", "DATE", "BOOLEAN", ""]
    types += ["JSON", "TIME", "VARCHAR(1)", "DECIMAL_TEXT", "TIMESTAMPTZ"]
    literals = ["NULL", "''", "x''", "1", "'1'", "1.0", "0.1 + 0.2", "9e999", "1e300", "'007'"]
    literals += ["9223372036854775807", "-9223372036854775808", "CAST(x'ff00' AS TEXT)", "'sNaN'"]
    literals += ["'2020-01-01'", "'2020-01-01 10:00:00'", "'2020-01-01T10:00:00Z'", "'10:00:00'"]
    literals += ["'2020-01-01 10:00:00+02:00'", "'0001-01-01 00:00:00'", "9223372036854775808.0"]
    names = [f"c{number}" for number in range(len(types))]
    columns = ", ".join(map(" ".join, zip(names, types, strict=True)))
    rows = ", ".join(f"({v}{f', {v}' * len(types)})" for v in literals if v != "1.0")
    source, target = (
        sqlite(f"CREATE TABLE t (k PRIMARY KEY, {columns}); INSERT INTO t VALUES {rows}"),
        sqlite(),
    )

    assert troubles(copy(source.source(), target, create_tables=True)) == {}

    query = f"SELECT {', '.join(f'typeof({n}), hex(quote({n})), hex({n})' for n in names)} FROM t"
    assert sorted(target.rows(query)) == sorted(source.rows(query))


@pytest.mark.parametrize("trigger", [False, True], ids=["plain", "with a trigger"])
def test_a_value_that_would_be_cut_fails_its_row_and_names_the_column(sqlite, postgres, trigger):
    cases = {
        "varchar(3)": "'abc '",
        "numeric(4,2)": "1.005",
        "numeric(3,2)": "10",
        "int": "1.5",
        "smallint": "40000",
        "real": "0.123456789",
        "float8": "9007199254740993",
        "timestamp(0)": "'2020-01-01 00:00:00.5'",
        "timestamp": "'now'",
        "date": "'2020-01-01 10:00:00'",
        "text": "'a' || char(0)",
        "boolean": "2",
    }
    key = "CREATE TABLE t (id INTEGER PRIMARY KEY"
    source = sqlite(
        f"{key}, {', '.join(f'c{n}' for n in range(len(cases)))}); INSERT INTO t (id) VALUES (99);"
        + "".join(
            f"INSERT INTO t (id, c{n}) VALUES ({n}, {v});" for n, v in enumerate(cases.values())
        )
    )
    target = postgres(f"{key}, {', '.join(f'c{n} {kind}' for n, kind in enumerate(cases))})")
    if trigger:
        target.run("""CREATE TRIGGER idle BEFORE UPDATE ON t FOR EACH ROW
            EXECUTE FUNCTION suppress_redundant_updates_trigger()""")

    failures = troubles(copy(source.source(), target))

    assert [n for n in range(len(cases)) if f"t.c{n} " not in failures[f"t:{n}"]] == []
    assert target.rows("SELECT id FROM t") == [(99,)]


def test_sqlite_does_not_get_to_turn_a_code_into_a_number(sqlite):
    source = sqlite("""CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
        INSERT INTO t VALUES (1, '007'), (2, '0.12345678901234567890'), (3, '7')""")
    target = sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, v NUMERIC)")

    failures = troubles(copy(source.source(), target))

    assert "t.v holds 7 instead of '007'" in failures["t:1"]
    assert "would be rounded" in failures["t:2"]
    assert target.rows("SELECT * FROM t") == [(3, 7)]


def test_a_zoneless_time_keeps_its_instant(sqlite, postgres):
    source = sqlite("""CREATE TABLE t (id INTEGER PRIMARY KEY, a DATETIME, b DATETIME, n NUMERIC);
        INSERT INTO t VALUES (1, '2020-07-01 12:00:00', '2020-07-01T12:00', 0.1)""")
    target = postgres("CREATE TABLE t (id int PRIMARY KEY, a timestamp, b timestamptz, n numeric)")

    copy(source.source(timezone="Europe/Lisbon"), target, timezone="Asia/Tokyo")

    assert target.rows("SELECT a, b, n FROM t") == [
        (datetime(2020, 7, 1, 20), datetime(2020, 7, 1, 11, tzinfo=UTC), Decimal("0.1"))
    ]


def test_the_repeated_autumn_hour_does_not_go_into_a_zoneless_column(sqlite):
    table = "CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME);"
    source = sqlite(f"{table} INSERT INTO t VALUES (1, '2020-10-25 01:30:00')")

    outcomes = copy(source.source(), sqlite(table), timezone="Europe/Lisbon")

    assert "would read as an earlier time" in troubles(outcomes)["t:1"]


def test_a_zoned_time_of_day_comes_back_from_sqlite(postgres, sqlite):
    source = postgres("CREATE TABLE t (at timetz); INSERT INTO t VALUES ('10:00+02')")
    middle, target = sqlite(), postgres()

    copy(source.source(), middle, create_tables=True)
    copy(middle.source(), target, create_tables=True)

    assert target.rows("SELECT at::text FROM t") == [("10:00:00+02",)]
