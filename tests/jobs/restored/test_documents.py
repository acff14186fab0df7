import pytest

from jobs.models import Link
from jobs.operations import retry
from jobs.resolving import resolve
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.jobs.test_histories import Target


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


@pytest.fixture
def grown(engine, repositories, sync, backup):
    """A lost run has created /a with one version, and the source now has three."""
    source, _ = repositories
    source.add("/stays", b"s")

    def restore():
        sync()
        backup.take()
        source.add("/a", b"1")
        sync()
        source.check_in("/a", b"2", b"3")
        backup.restore()
        return sync()

    return restore


def test_a_document_that_a_lost_run_created_is_adopted_by_keeping_the_source(
    engine, repositories, sync, grown
):
    source, target = repositories
    resolve(grown(), "source")
    completing = sync()
    assert (completing.status, target.histories()) == ("completed", source.histories())
    assert not Link.objects.get(target_id=target.at("/a")).created
    assert engine.then(undo, completing).status == "completed"
    assert target.histories()["/a"] == [b"1"]


def test_versions_that_were_passed_over_come_when_the_source_is_kept_after_all(
    engine, repositories, sync, grown, tmp_path
):
    engine.connect("target", "alfresco-bulk", path=tmp_path / "bulk")
    target = Target("bulk", tmp_path / "bulk")
    resolve(grown(), "target")
    assert (sync().status, target.history("a")) == ("completed", "1")
    repositories[0].check_in("/a", b"4")
    resolve(again := sync(), "source")
    assert (engine.then(retry, again).status, target.history("a")) == ("completed", "1234")
