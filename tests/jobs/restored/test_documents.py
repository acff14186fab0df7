import pytest

from jobs.resolving import resolve
from tests.jobs.conftest import by_id


@pytest.fixture
def ends(repositories, sync, backup):
    repositories[0].add("/a", b"1", b"2")
    repositories[0].add("/folder")
    sync()
    backup.take()
    return repositories


def test_versions_that_a_lost_run_added_are_linked_again(ends, sync, backup):
    source, target = ends
    source.check_in("/a", b"3", b"2", b"4")
    sync()
    backup.restore()
    assert sync().counts == {"unchanged": 6}
    source.nodes.clear()
    assert (sync(allow_deletes=6).status, target.nodes) == ("completed", {})


def test_a_document_that_has_changed_again_gets_only_its_new_versions(ends, sync, backup):
    source, target = ends
    source.check_in("/a", b"3")
    sync()
    source.check_in("/a", b"4")
    backup.restore()
    held = sync()
    assert by_id(held)["n1"] == "conflict"
    resolve(held, "source")
    assert (sync().status, target.histories()) == ("completed", {"/a": [b"1", b"2", b"3", b"4"]})


def test_a_document_that_a_lost_run_renamed_is_no_conflict(ends, sync, backup):
    source, target = ends
    source.nodes["n1"].path = "/b"
    sync()
    backup.restore()
    assert (sync().status, target.histories()) == ("completed", {"/b": [b"1", b"2"]})


def test_a_document_that_a_lost_run_moved_gets_no_version_twice(
    engine, repositories, sync, backup, tmp_path
):
    source, _ = repositories
    engine.connect("target", "alfresco-bulk", path=tmp_path / "bulk")
    source.add("/a", b"1"), source.add("/stays", b"s")
    sync()
    backup.take()
    source.check_in("/a", b"2", b"3")
    source.nodes["n1"].path = "/b"
    sync()
    backup.restore()
    assert sync().counts == {"unchanged": 4}
    assert sorted(path.read_text() for path in tmp_path.glob("bulk/?.v?")) == ["1", "2"]
