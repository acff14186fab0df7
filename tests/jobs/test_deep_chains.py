import pytest

from connectors.adapters.database import DatabaseAdapter
from tests.connectors.adapters.database.conftest import database, postgres, sqlite  # noqa: F401
from tests.jobs.conftest import by_id

DEPTH = 60
TABLE = "CREATE TABLE step (id INTEGER PRIMARY KEY, before INTEGER REFERENCES step, name TEXT {})"
STEPS = "SELECT s.name, b.name FROM step s LEFT JOIN step b ON b.id = s.before"
# Each refers to the next higher key, so the order of the keys would not do.
CHAIN = {(f"s{n}", f"s{n + 1}" if n < DEPTH else None) for n in range(1, DEPTH + 1)}


@pytest.fixture
def connect(engine, sqlite, database):  # noqa: F811
    def connect(there=None, **settings):
        rows = (f"({n}, {n + 1 if n < DEPTH else 'NULL'}, 's{n}')" for n in range(1, DEPTH + 1))
        source = sqlite(f"{TABLE.format('')}; INSERT INTO step VALUES {', '.join(rows)}")
        target = database(there)
        engine.connect("source", "database", url=source.url)
        engine.connect("target", "database", url=target.url, create_tables=True, **settings)
        return target

    return connect


@pytest.mark.parametrize(("type", "keys"), [("migration", "keep"), ("sync", "new")])
def test_a_chain_is_created_without_a_write_for_each_level(
    engine, connect, monkeypatch, type, keys
):
    target = connect(keys=keys)
    with monkeypatch.context() as patch:
        patch.setattr(DatabaseAdapter, "write", lambda *_: pytest.fail("A level was written."))
        assert engine.run(type=type, batch_size=40).counts == {"imported": DEPTH}
    assert set(target.rows(STEPS)) == CHAIN
    assert engine.run(type=type).actions == {}


def test_a_refused_row_holds_back_only_what_comes_after_it(engine, connect):
    target = connect(TABLE.format("CHECK (name <> 's11')"))
    execution = engine.run()
    assert execution.counts == {"imported": DEPTH - 11, "failed": 1, "failed_by_reference": 10}
    assert by_id(execution)["step:11"] == "failed"
    assert target.rows("SELECT min(id), count(*) FROM step") == [(12, DEPTH - 11)]


def test_a_row_that_the_target_has_is_adopted_into_the_chain(engine, connect):
    target = connect(f"{TABLE.format('')}; INSERT INTO step VALUES ({DEPTH}, NULL, 's{DEPTH}')")
    assert engine.run().counts == {"imported": DEPTH - 1, "unchanged": 1}
    assert set(target.rows(STEPS)) == CHAIN
