import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.chaos.comparing import Failure, require_same
from tests.chaos.databases import Databases, connected
from tests.chaos.folders import Folders


@pytest.mark.server
def test_a_few_rounds_lose_and_duplicate_nothing(tmp_path):
    # Folders in the foreground with PostgreSQL, and databases on workers with SQLite.
    command = [sys.executable, "-m", "tests.chaos", "--keep", tmp_path, "7", "29"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def _change_a_byte(file):
    status = file.stat()
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("damage", "verdict"),
    [
        (Path.unlink, "lost"),
        (_change_a_byte, "altered"),
        (Path.touch, "altered"),
        (lambda file: file.chmod(0o666), "altered"),
        (lambda file: file.with_name(".motion-1.part").touch(), "left over"),
    ],
)
def test_the_comparison_notices_damage_to_a_folder(tmp_path, damage, verdict):
    folders = Folders(Random(1), tmp_path / "source", tmp_path / "target")
    shutil.copytree(folders.source, folders.target, symlinks=True, dirs_exist_ok=True)
    require_same(folders.expected(), folders.found())
    damage(max(folders.target.rglob("*"), key=lambda path: path.lstat().st_size))
    with pytest.raises(Failure, match=f"1 differences\n{verdict}"):
        require_same(folders.expected(), folders.found())


@pytest.mark.parametrize("keys", ["keep", "new"])
@pytest.mark.parametrize(
    ("damage", "verdict"),
    [
        ("DELETE FROM tag WHERE rowid = 1", "lost"),
        ("DELETE FROM author WHERE label LIKE 'stranger%'", "lost"),
        ("INSERT INTO visit SELECT * FROM visit LIMIT 1", "duplicated"),
        ("INSERT INTO book SELECT NULL, label, about, author FROM book", "duplicated|left over"),
        ("UPDATE book SET about = '' WHERE about IS NULL", "altered"),
        ("UPDATE author SET mentor = NULL", "altered"),
        ("INSERT INTO visit VALUES ('new')", "left over"),
    ],
)
def test_the_comparison_notices_damage_to_a_database(tmp_path, keys, damage, verdict):
    ends = [(f"sqlite:///{tmp_path}/{name}.db",) * 2 for name in ("source", "target")]
    databases, shift = Databases(Random(1), *ends, keys), 100 if keys == "new" else 0
    with connected(databases.target) as ask:
        ask("ATTACH ? AS source", str(tmp_path / "source.db"))
        for table, parent in [("author", "mentor"), ("book", "author")]:
            columns = f"id + {shift}, label, about, {parent} + {shift}"
            ask(f"INSERT INTO {table} SELECT {columns} FROM source.{table}")
        ask(f"INSERT INTO tag SELECT book + {shift}, word FROM source.tag")
        ask("INSERT INTO visit SELECT * FROM source.visit")
        require_same(databases.expected(), databases.found())
        ask(damage)
    with pytest.raises(Failure, match=verdict):
        require_same(databases.expected(), databases.found())


def test_the_rounds_import_nothing_of_motion():
    code = "import sys, tests.chaos.__main__; print(*sys.modules)"
    names = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    assert not {b"audit", b"connectors", b"django", b"jobs", b"motion"} & set(names.split())
