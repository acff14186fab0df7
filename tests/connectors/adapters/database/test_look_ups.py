from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from connectors.errors import ItemError, Refused
from connectors.guarding import Guarded

PEOPLE = """
CREATE TABLE "Person" (
    id integer PRIMARY KEY, "Nick" text, code text, born date, seen timestamp, pay numeric,
    email text);
INSERT INTO "Person" VALUES
    (1, 'ann', '7', '1990-01-02', '2020-06-01 12:00:00', 1.5, 'a@x.example'),
    (2, '50%:off', '8', NULL, NULL, NULL, NULL);
CREATE TABLE team (id integer PRIMARY KEY, email text);
CREATE VIEW contact AS SELECT id, email AS address FROM "Person";
CREATE VIEW nicks AS SELECT "Nick" AS nick FROM "Person";
"""


@pytest.fixture
def people(database):
    with database(PEOPLE).source(timezone="Europe/Berlin") as source:
        yield source


def test_values_are_bound_whatever_their_type(people):
    given = {"id": "1", "code": 7, "born": date(1990, 1, 2), "pay": Decimal("1.50")}
    given["seen"] = datetime(2020, 6, 1, 10, tzinfo=UTC)
    for name, value in given.items():
        sql = f"SELECT nick FROM person WHERE {name} = :{name}"
        assert people.look_up(sql, {name: value}) == ["ann"], name


def test_a_value_is_never_sql(people):
    sql = "SELECT id FROM person WHERE nick = :nick OR code = :nick"
    assert people.look_up(sql, {"nick": "' OR 1 = 1 --"}) == []
    assert people.look_up(sql, {"NICK": "ann"}) == [1]
    assert people.look_up(sql, {"nick": None}) == []


def test_colons_and_percent_signs_in_strings_and_comments_are_left_alone(people):
    sql = "SELECT id -- :no\nFROM person WHERE nick = '50%:off' AND id>:order /* :no */;"
    assert people.look_up(sql, {"order": 0}) == [2]


def test_casts_and_slices_are_left_alone_and_a_list_is_an_array(postgres):
    with postgres(PEOPLE).source() as source:
        sql = "SELECT (ARRAY[5, 6])[id:id]::text FROM person WHERE id = ANY(:ids::int[])"
        assert source.look_up(sql, {"ids": [2, 3]}) == ["{6}"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT id, code FROM person WHERE id = :id", "one column, not 2"),
        ("SELECT nothing_here FROM person", "nothing_here"),
        ("DELETE FROM team", "only reads"),
        ("SELECT 1; DELETE FROM team", "only reads"),
        ("SELECT id FROM person WHERE id = :idd", ":idd has no value. Did you mean 'id'?"),
    ],
)
def test_a_query_that_cannot_run_is_refused(people, sql, message):
    with pytest.raises(Refused, match=message):
        people.look_up(sql, {"id": 1})


def test_a_value_that_does_not_fit_fails_only_its_item(people):
    sql = "SELECT nick FROM person WHERE id = :id"
    with pytest.raises(ItemError, match="with these values"):
        people.look_up(sql, {"id": ["a", "b"]})
    assert people.look_up(sql, {"id": 1}) == ["ann"]


def test_an_endless_query_is_ended(database):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    with database(PEOPLE).source(select_timeout=0.2) as source:
        with pytest.raises(Refused, match=r"more than 0.2 seconds"):
            source.look_up(endless.format("max(i)"), {})
        assert source.look_up("SELECT 1", {}) == [1]
    with database(PEOPLE).source() as source, pytest.raises(ItemError, match="10,000 values"):
        source.look_up(endless.format("i"), {})


def test_one_connection_serves_all_look_ups(postgres):
    with postgres().source() as source:
        assert len({source.look_up("SELECT pg_backend_pid()", {})[0] for _ in range(3)}) == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT email FROM person",
        "SELECT p.'email' FROM person p",
        """SELECT id FROM "Person" WHERE upper("email") LIKE 'A%'""",
        "SELECT * FROM (SELECT * FROM person) p",
        "SELECT p.* FROM person p",
        "SELECT row_to_json(p) FROM person p",
        "SELECT p.to_json FROM person p",
        "SELECT g FROM person p (a, b, c, d, e, f, g)",
        "SELECT address FROM contact",
        "SELECT mail FROM helped",
        "SELECT email FROM other.person_2020",
    ],
)
def test_a_query_that_could_read_a_sensitive_column_is_refused(database, sql):
    helpers = {"helped": {"sql": "SELECT email AS mail FROM person"}}
    with Guarded(database(PEOPLE).source(helper_queries=helpers), ["person.EMAIL"]) as source:
        with pytest.raises(Refused, match="is sensitive"):
            source.look_up(sql, {})
        with pytest.raises(Refused, match="is sensitive"):
            source.select(sql)


def test_other_queries_run_beside_a_sensitive_column(database):
    with Guarded(database(PEOPLE).source(), ["Person.email"]) as source:
        assert source.look_up("SELECT count(*) * 2 FROM person WHERE code <> 'email'", {}) == [4]
        assert source.look_up("SELECT p.nick FROM person p WHERE id = :email", {"email": 1})
        assert source.look_up("SELECT * FROM nicks", {}) == ["ann", "50%:off"]
        assert list(source.select("SELECT email FROM team")) == []


def test_the_column_behind_a_sensitive_alias_is_guarded_too(database):
    items = """SELECT id AS systemid, lower(email) AS mail FROM "Person" """
    with Guarded(database(PEOPLE).source(items=items), ["item.mail"]) as source:
        with pytest.raises(Refused, match="could read email"):
            source.look_up("SELECT email FROM person", {})
        assert source.look_up("SELECT min(id) FROM person", {}) == [1]
