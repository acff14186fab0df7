import shutil

import pytest

from connectors.adapters.s3 import listing
from connectors.errors import Refused
from connectors.item import Unseen
from tests.jobs.conftest import by_id
from tests.trees import contents, make_tree


def test_keys_that_are_no_paths_are_reported_and_the_rest_arrives(
    engine, bucket, downward, monkeypatch
):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    odd = ["../x", "./y", "/lead", "a/..", "a//b", "both", "full/", "q/../../r"]
    plain = ["a/c", "both-1", "both.txt", "both/z", "line\nbreak +%41?versionId=1#\\"]
    for key in odd + plain:
        bucket.put(key, key)
    bucket.put("empty/")
    execution = engine.run()
    assert execution.status == "completed_with_errors"
    folders = dict.fromkeys(["a", "both", "empty", "full", "q"])
    assert contents(downward) == {key: key for key in plain} | folders
    assert not [name for name in "xr" if (downward.parent / name).exists()]
    with bucket.open() as adapter:
        assert sorted(each.id for each in adapter.scan() if isinstance(each, Unseen)) == odd


def test_a_prefix_is_a_whole_folder_name_and_must_exist(engine, bucket, downward):
    for key in ("reports/a", "reports-old/b"):
        bucket.put(key, key)
    engine.connect("source", "s3", **bucket.settings | {"url": f"s3://{bucket.name}/report"})
    with pytest.raises(Refused, match="There is no folder"):
        engine.run()
    engine.connect("source", "s3", **bucket.settings | {"url": f"s3://{bucket.name}/reports/"})
    engine.run()
    assert contents(downward) == {"a": "reports/a"}


@pytest.mark.parametrize("markers", [False, True])
def test_empty_folders_need_markers_and_the_plan_says_so(engine, bucket, upward, markers):
    engine.connect("target", "s3", **bucket.settings, folder_markers=markers)
    make_tree(upward, {"a/b": "text"})
    (upward / "empty").mkdir()
    assert ("empty folders" in " ".join(engine.run(until="check").notes)) != markers
    assert bucket.texts() == {}
    assert engine.run().status == "completed"
    assert bucket.texts().keys() == {"a/b", *(["a/", "empty/"] if markers else [])}


def test_a_sync_follows_a_file_that_becomes_a_folder_and_back(engine, bucket, upward):
    job = {"type": "sync", "allow_deletes": 9}
    make_tree(upward, {"a": "file", "other": ""})
    engine.run(**job)
    (upward / "a").unlink()
    make_tree(upward, {"a/b": "inside"})
    assert engine.run(**job).status == "completed"
    assert bucket.texts() == {"a/b": "inside", "other": ""}
    shutil.rmtree(upward / "a")
    make_tree(upward, {"a": "again"})
    # The folder is in the way until its last file has gone, and deletions come last.
    assert by_id(engine.run(**job)) == {"a": "conflict", "a/b": "deleted"}
    assert engine.run(**job).status == "completed"
    assert bucket.texts() == {"a": "again", "other": ""}


def test_a_key_that_is_too_long_fails_in_the_plan(engine, bucket, upward):
    long = "/".join(["x" * 250] * 5)
    make_tree(upward, {long: ""})
    assert "more than 1024 bytes" in by_id(engine.run(until="check"), "error")[long]


def test_a_source_prefix_that_has_lost_its_last_key_stops_the_run(engine, downward, bucket):
    bucket.put("in/a", "text")
    engine.connect("source", "s3", **bucket.settings | {"url": f"s3://{bucket.name}/in"})
    engine.run(type="sync")
    bucket("delete_object", Key="in/a")
    with pytest.raises(Refused, match="There is no folder"):
        engine.run(type="sync")
    assert (downward / "a").read_text() == "text"
