"""Documents with versions and lists, to and from targets that have neither."""

import re
import stat
from pathlib import Path

import pytest

from jobs.models import MappingList
from tests.jobs import rulesets
from tests.jobs.conftest import by_id
from tests.jobs.repositories import CLOSED, repositories
from tests.trees import make_tree

__all__ = ["repositories"]


@pytest.fixture
def out(engine, repositories, tmp_path):
    engine.connect("out", "filesystem", path=tmp_path / "out")
    return tmp_path / "out"


def is_closed(path):
    return not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_restricted_item_is_for_its_owner_only(engine, repositories, out):
    old, _ = repositories
    folder = old.add("/later")
    old.add("/open", b"1")
    old.add("/shut", b"1", acl=CLOSED)
    engine.run(target="out")
    assert [is_closed(out / name) for name in ("later", "open", "shut")] == [False, False, True]
    old.nodes[folder].acl = CLOSED
    (out / "shut").chmod(0o644)
    assert by_id(engine.run(target="out"))["n3"] == "conflict"
    assert is_closed(out / "later")
    (out / "shut").unlink()
    engine.run(target="out", permissions="target")
    assert not is_closed(out / "shut")


@pytest.mark.parametrize(
    ("path", "names"),
    [
        (None, {"report": b"3"}),
        ("Concatenate(path, '.txt')", {"report.txt": b"3"}),
        ("Concatenate('/', systemid)", {"n1@1": b"1", "n1@2": b"2", "n1": b"3"}),
    ],
)
def test_earlier_versions_need_a_path_of_their_own(engine, repositories, out, path, names):
    old, _ = repositories
    old.add("/report", b"1", b"2", acl=CLOSED)
    rules = path and rulesets.rules(path=path)
    engine.run(target="out", type="sync", rules=rules)
    old.check_in("/report", b"3")
    execution = engine.run(target="out", type="sync", rules=rules)
    assert execution.status == "completed"
    assert {file.name: file.read_bytes() for file in out.iterdir()} == names
    assert all(map(is_closed, out.iterdir()))
    assert ("earlier version" in by_id(execution, "note")["n1@2"]) == (len(names) == 1)


def test_versions_and_lists_pass_through_an_archive(engine, repositories, tmp_path):
    old, new = repositories
    old.add("/report", b"1", b"2", b"3", acl=CLOSED)
    engine.connect("archive", "offline", path=tmp_path / "archive")
    engine.run(target="archive")
    assert engine.run(name="on", source="archive").counts == {"imported": 3}
    assert new.histories() == old.histories()
    assert [node.acl for node in new.nodes.values()] == [CLOSED]


def test_only_files_that_everybody_can_read_arrive_without_a_rule(engine, repositories, out):
    make_tree(out, {"open": "", "shut": "", "hidden/inner": ""})
    (out / "shut").chmod(0o640)
    (out / "hidden").chmod(0o750)
    errors = by_id(engine.run(source="out", mark_failed_by_reference=False), "error")
    assert not errors.pop("open")
    assert all(error.endswith("`permissions: target`.") for error in errors.values())
    assert "folders above" in errors["hidden/inner"]


def test_the_manuals_rules_map_names_and_keep_versions(engine, repositories, out):
    manual = (Path(__file__).parents[2] / "docs/documents.md").read_text()
    given = dict(re.findall(r"^(acl|path): (.*)", manual, re.MULTILINE))
    old, new = repositories
    old.add("/report", b"1", b"2")
    old.add("/unmapped", b"1", acl=["allow:user:cy:read"])
    MappingList.objects.create(name="people", entries=[["ann", "bob"]])
    errors = by_id(engine.run(rules=rulesets.rules(acl=given["acl"])), "error")
    assert "names no user" in errors["n2"]
    [node] = new.nodes.values()
    assert node.acl == ["allow:everyone::read", "allow:user:bob:read,write"]
    engine.run(name="files", target="out", rules=rulesets.rules(path=given["path"]))
    assert [(out / name).read_bytes() for name in ("old/n1@1/report", "report")] == [b"1", b"2"]
