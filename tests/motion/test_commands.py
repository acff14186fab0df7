import csv
import io
import json
import os
import pty
import sqlite3
from contextlib import closing, suppress

import openpyxl
import pytest

from tests.trees import make_tree, mode, snapshot

PROJECT = """
    connectors:
      share: {adapter: filesystem, path: share, read_only: true}
      library: {adapter: filesystem, path: library}
    jobs:
      move: {source: share, target: library}
"""


@pytest.fixture
def share(motion, tmp_path):
    motion.apply(PROJECT)
    return make_tree(tmp_path / "share", {"a/b.txt": "b", "=1+1": "", os.fsdecode(b"\xe9\x1b"): ""})


def test_a_job_is_scanned_computed_resumed_and_verified(motion, share, tmp_path):
    assert motion.json("scan", "share")["added"] == 4
    computed = motion.json("run", "move", "--compute-only", "--no-scan")
    assert (computed["status"], computed["counts"]) == ("computed", {"computed": 4})
    assert not (tmp_path / "library").exists()
    resumed = motion.json("resume", computed["execution"])
    assert (resumed["execution"], resumed["actions"]) == (computed["execution"], {"create": 4})
    assert "4 equal" in motion("verify", 1).stdout
    (tmp_path / "library/a/b.txt").write_text("edited")
    assert motion.json("verify", 1, status=1)["counts"] == {"equal": 3, "different": 1}
    assert "migration launched by" in motion("log", 1).stdout


def test_a_conflict_needs_attention_until_a_retry_settles_it(motion, share, tmp_path):
    make_tree(tmp_path / "library", {"a/b.txt": "theirs"})
    assert motion.json("plan", "move", status=1)["actions"] == {"create": 2}
    result = motion("run", "move", status=1)
    assert "a/b.txt: conflict" in result.stderr
    assert "a/b.txt" in motion("items", 2, "--status", "conflict").stdout
    (tmp_path / "library/a/b.txt").unlink()
    assert motion.json("retry", 2)["status"] == "completed"


def test_a_wiped_target_is_refused_with_the_command_that_resets_it(motion, share, tmp_path):
    motion("copy", "share", "copy")
    (tmp_path / "copy").rename(tmp_path / "gone")
    command = motion("copy", "share/", "./copy", status=2).stderr.split("`")[1].split()[1:]
    assert "4 links are forgotten" in motion(*command, "--dry-run").stdout
    motion("copy", "share", "copy", status=2)
    motion(*command)
    assert motion.json("copy", "share", "copy")["actions"] == {"create": 4}


def test_items_are_listed_in_each_format_with_text_kept_as_text(motion, share, tmp_path):
    motion("run", "move")
    row = motion.items(1)["a/b.txt"]
    assert [row[key] for key in ("name", "type", "level", "status", "action", "target_id")] == [
        *("b.txt", "file", 1, "imported", "create", "a/b.txt")
    ]
    assert row["attributes"]["extension"] == row["target_attributes"]["extension"] == "txt"
    assert os.fsdecode(b"\xe9\x1b") in motion.items(1)
    assert "\\udce9\\x1b" in motion("items", 1).stdout

    table = csv.DictReader(io.StringIO(motion("items", 1, "--format", "csv").stdout))
    assert "'=1+1" in [line["id"] for line in table]
    motion("items", 1, "--output", "items.xlsx")
    cells = {
        cell.value: cell.data_type
        for cell in openpyxl.load_workbook(tmp_path / "items.xlsx").active["A"]
    }
    assert (cells["=1+1"], len(cells)) == ("s", 5)


def test_describe_prints_health_types_and_references(motion, share):
    facts = motion.json("describe", "share")
    assert facts["tags"] == [{"name": n, "read_only": True} for n in ("default", "default-deleted")]
    text = motion("describe", "share").stdout
    assert "extension (text)" in text
    assert "parent: strong" in text
    assert "Health: unused" in motion("describe", "library", status=1).stdout


def test_a_terminal_gets_a_progress_bar_and_standard_output_only_the_result(motion, share):
    screen, terminal = pty.openpty()
    motion.env["TERM"] = "xterm"
    process = motion.start("run", "move", "--json", stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"0/4" in shown
    assert json.loads(process.stdout.read())["status"] == "completed"


REFUSALS = {
    "Did you mean 'copy'": ["cpoy"],
    "Did you mean 'move'": ["run", "mvoe"],
    "Unknown execution 'x'": ["resume", "x"],
    "No such file": ["copy", "missing", "new"],
    "is a file": ["copy", "share/a/b.txt", "new"],
    "b.txt is a file": ["copy", "share", "share/a/b.txt/new"],
    "overlaps": ["copy", "share", "share/new"],
    "name too long": ["copy", "share", "n" * 300],
    "cannot run sub-selects": ["copy", "share", "new", "--roots", "name IN (SELECT a FROM b)"],
    "cannot be empty": ["copy", "share", ""],
    "No adapter takes this gopher:": ["copy", "share", "gopher://user:hunter2@127.0.0.1/new"],
    "Expected a URL": ["copy", "postgresql://user:hunter2@127.0.0.1:port/shop", "new"],
    "missing.db": ["copy", "sqlite:///missing.db", "sqlite:///new.db"],
    "Did you mean 'extension'": ["copy", "share", "new", "--roots", "extention = 'txt'"],
    "Cannot read missing.yml": ["apply", "missing.yml"],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_request_gets_one_message_and_changes_nothing(motion, share, tmp_path, message):
    def configuration():
        with closing(sqlite3.connect(motion.home / "motion.sqlite3")) as connection:
            return list(connection.iterdump())

    before = configuration(), snapshot(tmp_path)
    result = motion(*REFUSALS[message], status=2)
    [line] = result.stderr.splitlines()
    assert message in line
    assert "hunter2" not in line
    assert (configuration(), snapshot(tmp_path)) == before


def test_the_home_is_private_and_a_wrong_key_is_refused_at_start(motion):
    motion.home.chmod(0o755)
    assert motion.start("dump").wait() == 0
    assert (mode(motion.home), mode(motion.home / "secret_key")) == (0o700, 0o600)
    motion.env["MOTION_SECRET_KEY"] = "another"
    assert "MOTION_SECRET_KEY" in motion("dump", status=2).stderr


def test_postgresql_serves_as_motions_own_database(motion, tmp_path, new_postgres):
    motion.env["DATABASE_URL"] = new_postgres()
    source = tmp_path / os.fsdecode(b"caf\xe9")
    make_tree(source, {f"{n % 9}/{n}": str(n) for n in range(2500)} | {os.fsdecode(b"\xff"): ""})
    assert motion.json("copy", source, "copy")["counts"] == {"imported": 2510}
    assert motion.json("copy", source, "copy")["counts"] == {"unchanged": 2510}
    assert snapshot(tmp_path / "copy") == snapshot(source)


def test_a_password_reaches_the_server_and_is_stored_nowhere_in_clear(motion, share, new_postgres):
    url = new_postgres()
    password = url.split(":")[2].split("@")[0]
    results = [motion("copy", "share/a", url, "--json"), motion("dump"), motion("log", 1)]
    assert not any(password in result.stdout + result.stderr for result in results)
    stored = [content for _, _, content in snapshot(motion.home).values() if content]
    assert not any(password.encode() in content for content in stored)
