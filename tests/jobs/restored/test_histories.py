"""Random changes before a backup, in the lost time, and after it."""

import random

import pytest

from tests.jobs.sync.test_stateful import SEEDS

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY, who INT, label INT, parent INTEGER REFERENCES t);"
JOINED = "SELECT a.who, a.label, b.who FROM t a LEFT JOIN t b ON b.id = a.parent ORDER BY 1"


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_no_row_is_ever_there_twice(engine, sqlite, sync, backup, seed):
    chance, numbers = random.Random(seed), iter(range(10, 1000))
    source, target = sqlite(SCHEMA + "INSERT INTO t VALUES (1, 1, 1, NULL)"), sqlite(SCHEMA)
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url, keys="new")

    def change(times):
        for number in (next(numbers) for _ in range(times)):
            (one,), (other,) = chance.choices(source.rows("SELECT id FROM t"), k=2)
            insert = f"INSERT INTO t VALUES ({number}, {number}, 0, {other})"
            edit = f"UPDATE t SET label = {number}, parent = {other} WHERE id = {one}"
            delete = f"UPDATE t SET parent = NULL WHERE parent = {one};"
            delete += f"DELETE FROM t WHERE id = {one} AND id > 1"
            source.run(chance.choice([insert, insert, edit, delete]))

    change(6)
    sync(allow_deletes=99)
    backup.take()
    for _ in range(2):
        change(4)
        sync()
    change(later := chance.choice([0, 3]))
    backup.restore()
    after = sync()
    rows = target.rows(JOINED)
    assert len({who for who, _, _ in rows}) == len(rows)
    if not later:
        assert (after.status, after.actions, rows) == ("completed", {}, source.rows(JOINED))
