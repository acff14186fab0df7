"""The names that users' scripts rely on. More may be added, and none may be renamed."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import distribution
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class
from django.urls import resolve

from jobs.management.base import statuses_in
from jobs.models import Execution
from motion import cli, copying, home
from tests.servers.processes import free_port
from tests.trees import make_tree

HERE = Path(__file__).parent
COMMAND_LINES = """
    demo --no-serve
    copy SOURCE TARGET --plan --json
    init RECIPE
    describe CONNECTOR
    apply FILE
    dump
    scan CONNECTOR
    plan JOB --no-scan --json
    run JOB --no-scan --compute-only --json
    run JOB --queue --sample 5 --allow-deletes 5
    resume 7 --json
    retry 7 --json
    abort 7
    resolve 7 --item X --keep source --json
    resolve 7 --keep target
    reset JOB
    verify 7 --json
    verify --job JOB --json
    undo 7 --json
    items 7 --status failed --format table --output FILE
    items 7 --format jsonl
    items 7 --format csv
    items 7 --format xlsx
    eval RULE --connector CONNECTOR --item X
    serve --host 127.0.0.1 --port 8000 --workers 2
    worker
    token USER
    connector NAME
    selftest CONNECTOR
"""
EXECUTION_STATUSES = """
    queued running computed planned held completed completed_with_errors aborted failed
"""
ITEM_STATUSES = """
    computed excluded exported transformed validated imported partially_imported unchanged skipped
    not_matched conflict failed failed_by_reference deleted not_present orphaned equal different
    missing processed
"""
RESOURCES = """
    connectors navigators scripts rule-sets mapping-lists object-types jobs executions audit
"""
ITEM_KEYS = "id name type level status action error target_id attributes target_attributes"
SITE = """
    CREATE TABLE node (id, parent, title, kind, changed);
    INSERT INTO node VALUES
        (1, NULL, 'SiteA', 'Site', '2020-01-01'), (2, 1, 'Home', 'Channel', '2020-01-01'),
        (3, 2, 'Soon', 'Draft', '2020-01-01'), (4, NULL, 'SiteB', 'Site', '2020-01-01');
"""


def parse(line):
    name, *arguments = shlex.split(line)
    assert name in cli.COMMANDS
    command = load_command_class(get_commands()[name], name)
    return command.create_parser("motion", name).parse_args(arguments)


def test_each_command_takes_its_flags():
    for line in COMMAND_LINES.strip().splitlines():
        parse(line)
    served = parse("serve")
    assert (served.host, served.port) == ("127.0.0.1", 8000)


def test_motion_and_manage_py_are_one_program():
    assert distribution("motion-migrate").entry_points["motion"].load() is cli.main
    manage = [sys.executable, HERE.parent / "manage.py", "--version"]
    assert subprocess.check_output(manage, text=True).startswith("Motion ")


def test_the_home_defaults_to_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("MOTION_HOME", raising=False)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    folders = (".local/share/motion", "Library/Application Support/motion")
    assert home.prepare_home() in [tmp_path.resolve() / folder for folder in folders]


@pytest.mark.parametrize(
    ("scheme", "adapter"),
    [
        *[("postgresql", "database"), ("s3", "s3"), ("sftp", "sftp"), ("smb", "smb")],
        *[("webdav+https", "webdav"), ("webdav+http", "webdav")],
    ],
)
def test_copy_knows_a_url_by_its_scheme(scheme, adapter):
    assert copying._settings(f"{scheme}://localhost/folder")[0] == adapter


def test_each_status_is_known():
    assert set(EXECUTION_STATUSES.split()) <= set(Execution.Status.values)
    assert statuses_in(ITEM_STATUSES.split()) == ITEM_STATUSES.split()


def test_each_resource_has_its_url():
    for name in RESOURCES.split():
        assert resolve(f"/api/v1/{name}/").url_name.endswith("-list"), name
    assert resolve("/api/schema/").view_name == "api:schema"
    assert resolve("/admin/").view_name == "admin:index"


def test_a_project_file_with_every_section_is_applied_dumped_and_run(motion, tmp_path):
    folder = make_tree(tmp_path / "project", {"share/a/Plan.pdf": "plan", "share/b.txt": "b"})
    with closing(sqlite3.connect(folder / "site.db")) as site:
        site.executescript(SITE)
    text = (HERE / "interface.yml").read_text()
    (folder / "project.yml").write_text(text.replace("blog.example", f"127.0.0.1:{free_port()}"))
    motion("apply", "project/project.yml")
    assert "${BLOG_PASSWORD}" in motion("dump").stdout

    result = motion.json("run", "export-site")
    assert {key: result[key] for key in ("execution", "status", "counts", "actions")} == {
        "execution": 1,
        "status": "completed",
        "counts": {"imported": 2},
        "actions": {"create": 2},
    }
    rows = motion("items", 1, "--status", "exported,imported", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in rows.splitlines()]
    assert [(row["name"], row["level"]) for row in rows] == [("SiteA", 0), ("Home", 1)]
    assert set(ITEM_KEYS.split()) <= rows[0].keys()

    motion("run", "file-reports")
    assert (folder / "library/Reports/plan.pdf").read_text() == "plan"
