"""Write this version's fixture."""

import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.stored.session import Session

HERE = Path(__file__).parent
SCHEMA = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, country TEXT, photo BLOB);
CREATE TABLE invoice (
    id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customer, total NUMERIC(8, 2)
);
"""
ROWS = """
INSERT INTO customer VALUES (11, 'Åse', 'NO', x'00ff'), (12, 'Bento', 'PT', NULL),
    (13, 'Cy', 'PT', NULL);
INSERT INTO invoice VALUES (21, 11, 10.5), (22, 12, 7);
"""
CHANGES = """
UPDATE customer SET name = 'Benedita' WHERE id = 12;
INSERT INTO customer VALUES (14, 'Dag', 'NO', NULL);
DELETE FROM customer WHERE id = 13;
"""


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def build(folder):
    shutil.copy(HERE / "project.yaml", folder)
    run_sql(folder / "shop.db", SCHEMA + ROWS)
    run_sql(folder / "crm.db", f"{SCHEMA} INSERT INTO customer (name) VALUES ('Own');")
    with Session(folder) as motion:
        motion("apply project.yaml")
        motion("run sync")
        run_sql(folder / "shop.db", CHANGES)
        motion("run sync")
        motion("run export")
        motion("sync download mirror --output mirror.state")
        shutil.copy(folder / "shop.db", folder / "standby.db")
        motion("backup backup.tar.gz")
    shutil.rmtree(folder / "home/locks")
    run_sql(folder / "home/motion.sqlite3", "VACUUM")


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    fixture = HERE / f"{version('motion-migrate')}.tar.gz"
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name).resolve())
        with tarfile.open(fixture, "w:gz") as tar:
            tar.add(folder, ".", filter=anonymous)
    print(f"Wrote {fixture}")
