import sqlite3
from contextlib import ExitStack, closing

import pytest

from connectors.item import Body
from connectors.models import Connector
from jobs.scripts.host import End, Repair, ScriptError
from jobs.scripts.inside import connecting
from tests.connectors.adapters.database.driving import Db
from tests.jobs.scripts.conftest import thing

SCHEMA = "CREATE TABLE tag (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO tag VALUES (1, 'a')"
INSERT = "datasource.exec_driver_sql(\"INSERT INTO tag VALUES (2, 'b')\")\n"


def end(adapter, read_only=False, **settings):
    return End.of(Connector(name="there", adapter=adapter, settings=settings, read_only=read_only))


class Database:
    def __init__(self, url, connect):
        self.url, self.connect = url, connect

    def end(self, **options):
        return end("database", url=self.url, **options)

    def names(self):
        with closing(self.connect()) as connection:
            return [name for (name,) in connection.execute("SELECT name FROM tag ORDER BY id")]


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.server)])
def database(request, tmp_path):
    if request.param == "sqlite":
        found = Database(f"sqlite:///{tmp_path}/db", lambda: sqlite3.connect(tmp_path / "db"))
    else:
        import psycopg

        url = request.getfixturevalue("new_postgres")()
        found = Database(url, lambda: psycopg.connect(url))
    with closing(found.connect()) as connection:
        for statement in SCHEMA.split(";"):
            connection.execute(statement)
        connection.commit()
    return found


def handle(scripts, code, there=None, item=None):
    there = there or end("filesystem", path="/nowhere")
    facts = {"job": {"name": "move"}, "step": "write", "error": "Too long.", "attempt": 2}
    return scripts.host(code).handle_error(
        item or thing(), "live", **facts, source=there, target=there
    )


def test_a_handler_is_told_of_the_failure_and_asks_for_nothing_by_default(scripts):
    code = (
        "import sys; item.attributes['x'] = 1\n"
        "print(job.name, job_item.item.name, job_item.step, job_item.attempt, status_info.status)\n"
        "print(status_info.error_message, 'django' in sys.modules)"
    )
    assert handle(scripts, code) is None
    assert scripts.lines == ["move One write 2 failed", "Too long. False"]


def test_a_repair_holds_only_what_changed(scripts):
    retry = "status_info.status = Status.FAILED_RETRYABLE\n"
    item = thing("<a/>", kept=1, changed=1, removed=1)
    assert handle(scripts, retry + "data, item.attributes", item=item) == Repair({}, None)
    code = "item.attributes['changed'] = 2; del item.attributes['removed']; data.text = 'b'"
    assert handle(scripts, retry + code, item=item) == Repair(
        {"changed": 2, "removed": None}, Body("xml", "<a>b</a>")
    )


def test_a_handler_finds_reads_and_deletes_files(scripts, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Old")
    monkeypatch.setenv("SHARE", str(tmp_path))
    code = (
        "there = target_connector\n"
        "print(there.find('a.txt').attributes['size'], there.find('b.txt'), there.read('b.txt'))\n"
        "print(there.read('a.txt').attachments['content'].read())\n"
        "print(there.delete(there.find('a.txt')), there.delete('a.txt'))"
    )
    handle(scripts, code, end("filesystem", path="${SHARE}"))
    assert scripts.lines == ["3 None None", "b'Old'", "Deleted a.txt from there.", "True False"]
    assert list(tmp_path.iterdir()) == []


def test_a_read_only_folder_is_not_deleted_from(scripts, tmp_path):
    (tmp_path / "a.txt").touch()
    there = end("filesystem", read_only=True, path=str(tmp_path))
    with pytest.raises(ScriptError, match="line 1: Connector 'there' is read-only"):
        handle(scripts, "source_connector.delete('a.txt')", there)
    assert (tmp_path / "a.txt").exists()


def test_a_read_only_tag_makes_a_read_only_end():
    connector = Connector(adapter="database", read_only_tags=["default"])
    assert (End.of(connector).read_only, End.of(connector, "other").read_only) == (True, False)


def test_only_a_database_has_a_datasource(scripts):
    with pytest.raises(ScriptError, match="line 2: Connector 'there' has no datasource"):
        handle(scripts, "if False: datasource\ndatasource")


def test_sql_is_committed_only_if_the_script_ends_well(scripts, database):
    with pytest.raises(ScriptError, match="line 2: ZeroDivisionError"):
        handle(scripts, INSERT + "1 / 0", database.end())
    assert database.names() == ["a"]
    handle(scripts, INSERT, database.end())
    assert database.names() == ["a", "b"]


def test_sql_and_deleting_do_not_wait_for_each_other(scripts, database):
    code = "print(target_connector.read('tag:1').attributes)\n"
    handle(scripts, code + INSERT + "target_connector.delete('tag:1')", database.end())
    assert scripts.lines[0] == "{'id': 1, 'name': 'a'}"
    assert database.names() == ["b"]


@pytest.mark.server
def test_deleting_ends_no_session_of_another_script(scripts, new_postgres):
    store = Db(new_postgres()).run(f"{SCHEMA}, (2, 'b')")
    there = end("database", url=store.url)
    with ExitStack() as stack:
        other = connecting.Connector("other", there, stack)._target
        other.delete([other.find(["tag:2"])["tag:2"]])
        handle(scripts, "source_connector.delete('tag:1')", there)
        other.commit()
    assert store.rows("SELECT * FROM tag") == []


@pytest.mark.parametrize("first", ["", "datasource.commit()\n"])
def test_a_read_only_database_can_be_read_and_not_written(scripts, database, first):
    code = "print(datasource.exec_driver_sql('SELECT name FROM tag').scalar())\n"
    with pytest.raises(ScriptError, match=r"read-?only"):
        handle(scripts, code + first + INSERT, database.end(read_only=True))
    assert scripts.lines == database.names() == ["a"]


def test_a_job_script_runs_with_or_without_an_item(scripts, database):
    host = scripts.host(f"print(item and item.name, data, connector.name)\nif not item: {INSERT}")
    host.run_job(thing("[1]"), database.end())
    host.run_job(None, database.end())
    assert scripts.lines == ["One [1] there", "None None there"]
    assert database.names() == ["a", "b"]


def test_ids_of_a_querys_items_are_not_taken_for_absent(scripts, database):
    items = "SELECT id AS systemid, name, 'Tag' AS objecttypename FROM tag"
    with pytest.raises(ScriptError, match="cannot look up ids"):
        handle(scripts, "source_connector.find('1')", database.end(items=items))
