import gzip
import json
import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from connectors import secrets
from tests.stored.session import Session

FIXTURES = sorted(Path(__file__).parent.glob("*.tar.gz"))
CUSTOMERS = "SELECT name, country, photo FROM customer ORDER BY name"


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def folder(request, tmp_path):
    with tarfile.open(request.param) as tar:
        tar.extractall(tmp_path)
    return tmp_path.resolve()


def ask(path, query):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(query).fetchall()


def names(folder):
    return " ".join(name for name, _, _ in ask(folder / "crm.db", CUSTOMERS))


def go_on(motion, folder):
    """Read what is stored, undo the last sync, and sync again."""
    rows = map(json.loads, motion("items 1 --format jsonl").splitlines())
    first = next(row for row in rows if row["id"] == "customer:11")
    assert (first["attributes"]["name"], first["target_id"]) == ("Åse", "customer:2")
    assert "completed" in motion("log 2")
    assert motion.json("run sync")["actions"] == {}
    assert names(folder) == "BENEDITA DAG Own ÅSE"
    motion("undo 2 --yes")
    assert names(folder) == "BENTO CY Own ÅSE"
    ask(folder / "shop.db", "INSERT INTO invoice VALUES (23, 11, 1)")
    assert motion.json("run sync")["actions"] == {"create": 2, "update": 1, "delete": 1}
    assert names(folder) == "BENEDITA DAG Own ÅSE"
    assert len(ask(folder / "crm.db", "SELECT * FROM invoice")) == 3


def test_there_is_one():
    assert FIXTURES


def test_its_home_archive_and_files_are_read(folder):
    with Session(folder) as motion:
        assert len(motion.json("sync tokens sync")) == 2
        go_on(motion, folder)
        motion("run import")
        assert ask(folder / "unpacked.db", CUSTOMERS) == ask(folder / "shop.db", CUSTOMERS)
        assert motion.json("sync upload mirror mirror.state")["counts"] == {"unchanged": 5}
        assert motion.json("run mirror")["actions"] == {"create": 1}
        dumped = motion("dump")
        motion("apply project.yaml")
        assert motion("dump") == dumped


def test_its_secrets_are_read(folder, settings):
    settings.SECRET_KEY = (folder / "home/secret_key").read_text()
    query = "SELECT encrypted_secrets FROM connectors_connector WHERE name = 'unused'"
    [[token]] = ask(folder / "home/motion.sqlite3", query)
    assert "not-a-real-password" in str(secrets.decrypt(token))


def test_its_backup_is_restored(folder, prepared_home):
    key = (folder / "home/secret_key").read_text()
    shutil.rmtree(folder / "home")
    shutil.copytree(prepared_home, folder / "home")
    with Session(folder, MOTION_SECRET_KEY=key) as motion:
        motion("restore backup.tar.gz")
        go_on(motion, folder)


def test_it_names_no_folder_of_the_machine_that_wrote_it(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not re.search(rb"/(tmp|home|root|var|dev|Users)\b/|/tmp\w{8}", data), path
