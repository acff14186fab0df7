import gzip
import json
import os
import shutil
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from audit import limits
from audit.errors import Refused
from connectors.models import Connector
from jobs import operations
from jobs.models import Cluster, Execution
from jobs.run.log import Log, read_log
from motion.backups import archive, restoring, tables, taking
from motion.startup import prepare_database
from tests.command import Motion
from tests.jobs.conftest import Crash
from tests.trees import contents, make_tree, mode

PROJECT = """
connectors:
  here: {adapter: filesystem, path: ./here}
  there: {adapter: filesystem, path: ./there}
  unused: {adapter: database, url: "sqlite:///none.db", password: hunter22}
jobs:
  copy: {type: sync, source: here, target: there}
"""


def rewrite(path, change):
    """With a sound checksum. `change` takes and gives a member's name and content."""
    with archive.reading(path) as members:
        held = [change(name, content.read()) for name, _, content in members]
    with archive.writing(path, overwrite=True) as writer:
        for member in held:
            writer.add(*member)


def in_manifest(**fields):
    def change(name, data):
        is_manifest = name == "motion-backup.json"
        return name, json.dumps(json.loads(data) | fields).encode() if is_manifest else data

    return change


def rows():
    with connection.cursor() as cursor:
        return {
            table: sorted(map(repr, cursor.execute(f"SELECT * FROM {table}").fetchall()))
            for table in tables.names()
        }


@pytest.fixture
def emptied(engine, backup):
    """A backup of one execution, and an installation without it."""
    engine.source.put("a")
    engine.run()
    backup.take()
    tables.clear()
    return backup.path


@pytest.mark.parametrize("into", ["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def test_a_new_home_takes_over_with_key_logs_and_originals(
    motion, prepared_home, tmp_path, request, into
):
    make_tree(tmp_path / "here", {"a\udce9": "first", "b": "kept"})
    motion.apply(PROJECT)
    motion("run", "copy")
    make_tree(tmp_path / "here", {"a\udce9": "second"})
    motion("run", "copy")
    assert "holds the secret key" in motion("backup", "motion.tar.gz").stdout
    assert mode(tmp_path / "motion.tar.gz") == 0o600
    assert b"hunter22" not in gzip.decompress((tmp_path / "motion.tar.gz").read_bytes())
    assert "is not empty" in motion("restore", "motion.tar.gz", status=2).stderr
    log, items = motion("log", 2).stdout, motion.items(2)

    # It has its schema, which saves time, and another key.
    new = Motion(shutil.copytree(prepared_home, tmp_path / "new-home"), tmp_path)
    (new.home / "secret_key").unlink()
    if into == "postgres":
        new.env["DATABASE_URL"] = request.getfixturevalue("new_postgres")()
    new("restore", "motion.tar.gz")
    if into == "postgres":
        # And back again.
        new("backup", "motion.tar.gz", "--overwrite")
        new = Motion(tmp_path / "third-home", tmp_path)
        new("restore", "motion.tar.gz")
    shutil.rmtree(motion.home)
    shutil.move(new.home, motion.home)
    assert (motion("log", 2).stdout, motion.items(2)) == (log, items)
    assert motion.json("undo", 2)["execution"] == 3
    assert contents(tmp_path / "there") == {"a\udce9": "first", "b": "kept"}


def test_every_row_comes_back_as_it_was(engine, backup):
    engine.source.put("a\0\udce9")
    engine.run(type="sync")
    User.objects.create_user("ann")
    backup.take()
    before = rows()
    backup.restore(nothing_since=True)
    assert [table for table, parts in rows().items() if parts != before[table]] == [
        "audit_revision"
    ]


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        flipped,
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: gzip.compress(b"text"),
        lambda data: gzip.compress(gzip.decompress(data).replace(b"completed", b"cOmpleted")),
    ],
)
def test_a_damaged_backup_changes_nothing(emptied, damage):
    emptied.write_bytes(damage(emptied.read_bytes()))
    with pytest.raises(Refused, match="damaged"):
        restoring.restore(emptied)
    prepare_database()
    assert not Connector.objects.exists()


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (in_manifest(migrations=[["jobs", "0099_later"]], version="9.0"), "from Motion 9.0"),
        (in_manifest(format=2, unheard_of=True), "Upgrade Motion"),
        (lambda name, data: (name.replace("logs/", "logs/../"), data), "damaged"),
    ],
)
def test_a_backup_that_is_not_understood_changes_nothing(emptied, change, refusal):
    rewrite(emptied, change)
    with pytest.raises(Refused, match=refusal):
        restoring.restore(emptied)
    prepare_database()


def test_what_unpacks_beyond_the_limit_is_refused_by_its_header(tmp_path):
    header = tarfile.TarInfo("motion-backup.json")
    header.size = limits.UNPACKED_BYTES + 1
    (tmp_path / "backup").write_bytes(gzip.compress(header.tobuf()))
    with pytest.raises(Refused, match="more than 300 times its size"):
        restoring.check(tmp_path / "backup")


def test_not_even_a_backup_of_zeros_meets_that_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 0)
    with archive.writing(tmp_path / "backup", overwrite=False) as writer:
        writer.add("zeros", bytes(8 * limits.MB))
    with archive.reading(tmp_path / "backup") as members:
        assert [size for _, size, _ in members] == [8 * limits.MB]


def test_a_backup_that_the_disk_cannot_hold_changes_nothing(emptied, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(Refused, match="has free"):
        restoring.restore(emptied)
    prepare_database()
    assert restoring.check(emptied)[1] > 1000


def test_a_strange_file_among_the_logs_does_not_spoil_a_backup(engine, backup):
    execution = engine.run()
    default_storage.save(f"{Log(execution).folder}/.DS_Store", ContentFile(b"Finder's"))
    backup.take()
    backup.restore()
    assert Execution.objects.get() == execution


def test_nobody_can_sign_in_with_what_a_backup_holds(client, backup):
    client.force_login(User.objects.create_user("ann"))
    backup.take()
    assert client.session.session_key.encode() not in gzip.decompress(backup.path.read_bytes())


def test_a_key_from_the_environment_stays_out_and_is_needed(engine, backup, monkeypatch, settings):
    monkeypatch.setenv("MOTION_SECRET_KEY", settings.SECRET_KEY)
    backup.take()
    assert settings.SECRET_KEY.encode() not in gzip.decompress(backup.path.read_bytes())
    monkeypatch.setenv("MOTION_SECRET_KEY", "another")
    with pytest.raises(Refused, match="does not hold its secret key"):
        backup.restore()
    monkeypatch.setenv("MOTION_SECRET_KEY", settings.SECRET_KEY)
    backup.restore()
    assert Connector.objects.count() == 2


def test_an_installation_at_work_is_refused(engine, backup):
    backup.take()
    operations.launch(engine.job())
    with pytest.raises(Refused, match="has not ended"):
        restoring.restore(backup.path)
    tables.clear()
    Cluster.objects.create(machine="here", pid=1, workers=1)
    with pytest.raises(Refused, match="workers are running"):
        restoring.restore(backup.path)


@pytest.mark.parametrize(
    "step", ["motion.backups.tables.continue_after", "jobs.restored.settling.forget_processes"]
)
def test_a_killed_restore_lets_nothing_run_until_it_is_repeated(emptied, monkeypatch, step):
    def crash(*arguments):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(step, crash)
        with pytest.raises(Crash):
            restoring.restore(emptied)
    with pytest.raises(Refused, match="cut short"):
        prepare_database()
    restoring.restore(emptied)
    prepare_database()
    assert "completed" in "".join(read_log(Execution.objects.get()))


def test_a_failed_backup_leaves_the_last_one_and_nothing_else(engine, backup, monkeypatch):
    backup.take()
    before = backup.path.read_bytes()
    with pytest.raises(Refused, match="--overwrite"):
        taking.back_up(backup.path)
    with pytest.raises(Refused, match="Name a file"):
        taking.back_up(Path(os.devnull))
    monkeypatch.setattr(tables, "dump", lambda table: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        backup.take()
    assert [path.read_bytes() for path in backup.path.parent.iterdir()] == [before]


@pytest.mark.django_db(transaction=True)
def test_a_backup_is_of_one_moment_and_holds_up_no_writer(tmp_path, monkeypatch):
    prepare_database()
    User.objects.create_user("before")
    dump = tables.dump

    def write_meanwhile(table):
        with closing(connection.copy()) as other, other.cursor() as cursor:
            cursor.execute("UPDATE auth_user SET username = 'after'")
        return dump(table)

    monkeypatch.setattr(tables, "dump", write_meanwhile)
    taking.back_up(tmp_path / "backup")
    with tarfile.open(tmp_path / "backup") as tar:
        assert b'"before"' in tar.extractfile("tables/auth_user/0.jsonl").read()
    assert User.objects.get().username == "after"


@pytest.mark.django_db(transaction=True)
def test_an_older_backup_is_upgraded(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)
    prepare_database()
    # Django's sessions stand for a table that a later Motion has added.
    older = [each for each in tables.migrations() if each[0] != "sessions"]
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_migrations WHERE app = 'sessions'")
        cursor.execute("DROP TABLE django_session")
    User.objects.create_user("ann")
    assert taking.back_up(tmp_path / "backup").migrations == older
    User.objects.all().delete()
    restoring.restore(tmp_path / "backup")
    assert User.objects.get().username == "ann"
    assert "django_session" in tables.names()
