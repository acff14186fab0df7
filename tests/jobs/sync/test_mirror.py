"""Mirrors, and targets that are filled before their first sync."""

import json
import shutil

import pytest

from audit.errors import Refused
from connectors.models import Connector
from jobs.models import Job
from jobs.reset import prepare_reset
from jobs.run import foreground
from jobs.sync.operations import adopt, download_state
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.jobs.test_sensitive import stored
from tests.trees import contents, make_tree, snapshot, traces


def test_a_mirror_repairs_edits_and_removes_extras(sync, folders):
    source, target = folders
    make_tree(source, {"d/a": "one", "d/b": "two", "c": "three"})
    sync(mirror=True)
    make_tree(target, {"d/a": "edited", "d/extra": "", "more/extra": ""})
    (target / "c").unlink()
    assert sync().status == "completed"
    assert contents(target) == contents(source)
    assert sync().actions == {}


def test_a_mirror_leaves_what_is_outside_its_scope(sync, folders):
    source, target = folders
    make_tree(source, {"in/a": "", "out/b": ""})
    sync(mirror=True, roots="path LIKE '/in/%'")
    make_tree(target, {"in/extra": "", "out/theirs": "", "theirs": ""})
    assert by_id(sync(), "action").get("in/extra") == "delete"
    assert list(contents(target)) == ["in", "in/a", "out", "out/theirs", "theirs"]


def test_the_guard_counts_extras(sync, folders):
    source, target = folders
    make_tree(source, {"a": ""})
    sync(mirror=True)
    make_tree(target, {str(number): "" for number in range(11)})
    assert sync().status == "held"


def test_a_mirror_refuses_a_filled_target_until_what_matches_is_adopted(sync, folders):
    source, target = folders
    make_tree(source, {"same": "one", "other": "ours", "new": ""})
    make_tree(target, {"same": "one", "other": "theirs", "extra": ""})
    before, refused = traces(target), sync(mirror=True)
    assert refused.refused
    assert "motion sync adopt job" in refused.error
    adoption = foreground.run(adopt(refused.job))
    assert by_id(adoption) == {"same": "unchanged", "other": "different", "new": "missing"}
    assert traces(target) == before
    assert by_id(sync(), "action") == {"other": "update", "new": "create", "extra": "delete"}
    assert contents(target) == contents(source)


def test_an_uploaded_state_lets_the_sync_go_on_from_the_dump(engine, sync, sqlite, tmp_path):
    source = sqlite(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);"
        "INSERT INTO t VALUES (1, 'same'), (2, 'old'), (3, 'goes');"
    )
    target = sqlite()
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url)
    job = engine.job(type="sync")
    state = download_state(job)
    shutil.copy(tmp_path / "0.db", tmp_path / "1.db")
    source.run("UPDATE t SET v = 'new' WHERE id = 2; DELETE FROM t WHERE id = 3")
    source.run("INSERT INTO t VALUES (4, 'comes')")
    assert foreground.run(adopt(job, state.encode())).status == "completed"
    assert by_id(sync(), "action") == {"t:2": "update", "t:3": "delete", "t:4": "create"}
    assert target.rows("SELECT * FROM t") == source.rows("SELECT * FROM t")


def test_an_upload_vouches_for_nothing_that_the_target_lacks(engine, sync, folders):
    source, target = folders
    make_tree(source, {"a": "one", "b": "two"})
    job = engine.job(type="sync")
    state = download_state(job)
    shutil.copytree(source, target)
    (target / "b").unlink()
    assert by_id(foreground.run(adopt(job, state.encode()))) == {"a": "unchanged", "b": "missing"}
    sync()
    assert snapshot(target) == snapshot(source)


@pytest.mark.parametrize("change", [{"selected": "AAAA"}, {"store": "other"}, {"more": 1}])
def test_a_state_that_does_not_fit_is_refused(engine, change):
    engine.source.put("A")
    job = engine.job(type="sync")
    state = json.loads(download_state(job)) | change
    with pytest.raises(Refused, match="state"):
        adopt(job, json.dumps(state).encode())


def test_a_mirror_does_not_store_what_its_source_calls_sensitive(engine, sync):
    engine.source.put("A", "zebra")
    Connector.objects.filter(name="source").update(sensitive=["value"])
    sync(mirror=True)
    assert "Add these to `sensitive` of connector 'target': thing.value" in sync().error
    Connector.objects.filter(name="target").update(sensitive=["value"])
    assert "zebra" not in stored(execution := sync())
    assert execution.status == "completed"


def test_after_a_reset_a_mirror_refuses_a_filled_target_again(engine, sync, folders, tmp_path):
    make_tree(folders[0], {"a": "ours"})
    job = sync(mirror=True).job
    other = make_tree(tmp_path / "other", {"a": "theirs", "thesis": "theirs"})
    engine.connect("target", "filesystem", path=other)
    prepare_reset(Job.objects.get(pk=job.pk)).apply()
    assert sync().refused
    assert contents(other) == {"a": "theirs", "thesis": "theirs"}


def test_after_an_undo_of_its_first_run_too(sync, folders):
    source, target = folders
    make_tree(source, {"a": ""})
    foreground.run(undo(sync(mirror=True)))
    make_tree(target, {"thesis": ""})
    assert sync().refused


@pytest.mark.parametrize("below", ["", "sub"])
def test_a_mirror_spares_what_came_through_another_connector(
    engine, sync, folders, tmp_path, below
):
    source, target = folders
    make_tree(source, {"a": ""})
    sync(mirror=True)
    engine.connect("more", "filesystem", path=make_tree(tmp_path / "more", {"b": ""}))
    engine.connect("twin", "filesystem", path=target / below)
    engine.run(name="other", source="more", target="twin")
    assert sync().actions == {}
    assert (target / below / "b").exists()


def test_what_the_source_excludes_does_not_make_a_target_filled(engine, sync, folders):
    source, target = folders
    make_tree(source, {"a": ""})
    make_tree(target, {".git/config": ""})
    engine.connect("source", "filesystem", path=source, exclude=[".git"])
    assert sync(mirror=True).actions == {"create": 1}


def test_what_a_replaced_source_lacks_goes_only_once_the_links_are_forgotten(sync, folders):
    source, target = folders
    make_tree(source, {"a": "", "b": ""})
    job = sync(mirror=True).job
    shutil.copytree(source.rename(source.with_name("old")), source)
    (source / "b").unlink()
    prepare_reset(job).apply()
    assert "no longer reach them: 1." in sync().notes[-1]
    assert (target / "b").exists()
    prepare_reset(job, forget=True).apply()
    foreground.run(adopt(job))
    assert by_id(sync()) == {"b": "deleted"}
