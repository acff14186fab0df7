from datetime import datetime
from decimal import Decimal

from tests import datasets
from tests.connectors.adapters.database.driving import Db, copy, troubles

SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def test_chinook_arrives_in_sqlite_with_identical_stored_values(public_data, tmp_path):
    source = Db(datasets.copy_chinook(public_data, tmp_path / "from.db"))
    target = Db(datasets.empty_chinook(public_data, tmp_path / "to.db"))

    assert troubles(copy(source.source(), target)) == {}

    for (table,) in source.rows(SQLITE_TABLES):
        query = f"SELECT * FROM {table} ORDER BY 1, 2"
        assert repr(target.rows(query)) == repr(source.rows(query))
    assert target.rows("PRAGMA foreign_key_check") == []


def test_chinook_arrives_in_postgresql_with_equal_values(public_data, tmp_path, postgres):
    source, target = Db(datasets.copy_chinook(public_data, tmp_path / "from.db")), postgres()

    assert troubles(copy(source.source(), target, create_tables=True)) == {}

    as_sqlite = {Decimal: float, datetime: str}
    for (table,) in source.rows(SQLITE_TABLES):
        query = f'SELECT * FROM "{table}" ORDER BY 1, 2'
        rows = [
            tuple(as_sqlite.get(type(v), lambda v: v)(v) for v in r) for r in target.rows(query)
        ]
        assert rows == source.rows(query)
    assert target.rows("SELECT count(*) FROM pg_constraint WHERE contype = 'f'") == [(11,)]
    assert target.rows('INSERT INTO "Genre" DEFAULT VALUES RETURNING "GenreId"') == [(26,)]


def test_sakila_arrives_with_its_constraints_on(public_data, new_postgres):
    source = Db(datasets.load_sakila(public_data, new_postgres()))
    target = Db(datasets.load_sakila(public_data, new_postgres(), data=False))
    # Two thirds of the rows are rentals and payments, and a few customers' show as much.
    source.run("""SET session_replication_role = replica;
        DELETE FROM payment WHERE customer_id > 20;
        DELETE FROM rental WHERE rental_id NOT IN (SELECT rental_id FROM payment)""")

    assert troubles(copy(source.source(), target)) == {}

    for (table,) in source.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        query = f"SELECT t::text FROM ONLY {table} t ORDER BY 1"
        assert target.rows(query) == source.rows(query)
    assert target.rows("SELECT nextval('actor_actor_id_seq')") == [(201,)]
