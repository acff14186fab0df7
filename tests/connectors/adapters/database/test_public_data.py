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
