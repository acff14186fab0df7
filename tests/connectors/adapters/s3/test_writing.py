import json
import random

import pytest

from connectors.adapters.s3 import uploads
from connectors.adapters.s3.backend import S3Backend
from connectors.adapters.storage.backend import Content, Wanted
from connectors.errors import Away, ItemError
from tests.jobs.conftest import by_id
from tests.servers.proxy import DROP, Reply
from tests.trees import contents, make_tree

MEGABYTE = random.Random(0).randbytes(2**20)


@pytest.fixture
def backend(bucket):
    made = []

    def backend(mark="abc", **settings):
        made.append(S3Backend(bucket.open(**settings).settings, mark))
        return made[-1]

    yield backend
    for each in made:
        each.close()


def large(then=lambda: None):
    """Two parts are under way before `then`."""
    yield from [MEGABYTE] * 11
    then()


def test_an_upload_in_parts_is_adopted_by_its_content(engine, bucket, upward):
    (upward / "a").write_bytes(MEGABYTE * 6)
    assert engine.run().counts == {"imported": 1}
    assert bucket("head_object", Key="a")["ETag"].endswith('-2"')
    engine.connect("again", "s3", **bucket.settings | {"region": "elsewhere"})
    assert engine.run(name="second", target="again").counts == {"unchanged": 1}


@pytest.mark.parametrize("conditional", [True, False])
def test_an_object_that_came_or_changed_is_not_overwritten(bucket, backend, conditional):
    ours, small = backend(conditional_writes=conditional), Content([b"ours"], 4)
    bucket.put("a", "first")
    seen = ours.stat("a")
    bucket.put("a", "theirs")
    for old in (None, seen):
        with pytest.raises(FileExistsError):
            ours.put("a", small, Wanted(), old)
    assert bucket.texts() == {"a": "theirs"}


def test_an_upload_in_parts_looks_last_since_ceph_ignores_its_condition(bucket, backend):
    with pytest.raises(FileExistsError):
        backend().put("a", Content(large(lambda: bucket.put("a", "theirs"))), Wanted(), None)
    assert (bucket.texts(), bucket.uploads()) == ({"a": "theirs"}, [])


def test_a_sweep_aborts_only_the_uploads_of_its_own_transfer(bucket, backend):
    def break_off(dying):
        dying.close()
        raise ItemError

    theirs = [bucket("create_multipart_upload", Key="a")["UploadId"]]
    dying = backend()
    with pytest.raises(ItemError):
        dying.put("a", Content(large(lambda: break_off(dying))), Wanted(), None)
    theirs += [bucket("create_multipart_upload", Key=key)["UploadId"] for key in "ab"]
    backend("def").sweep("def")
    assert (len(bucket.uploads()), bucket.texts()) == (5, {})
    backend().sweep("abc")
    assert {each["UploadId"] for each in bucket("list_multipart_uploads")["Uploads"]} == {*theirs}


def test_parts_grow_so_that_a_large_file_needs_no_more_than_ten_thousand(monkeypatch):
    monkeypatch.setattr(uploads, "PART_SIZE", 2)
    for size in (None, 100_000):
        parts = [data for data, _ in uploads.parts([b"x"] * 100_000, size)]
        assert (len(parts) <= 10_000, sum(map(len, parts))) == (True, 100_000)


def test_a_frozen_server_does_not_hold_an_upload_for_ever(ceph, backend):
    impatient = backend(timeout=1)
    ceph.gateway.suspend()
    try:
        with pytest.raises(Away):
            impatient._call("put_object", Key="a", Body=MEGABYTE * 32)
    finally:
        ceph.gateway.resume()


def test_a_lost_reply_or_a_busy_server_costs_no_item(engine, bucket, upward, proxy, waits):
    faults = {
        "a": [DROP],
        "c": [DROP, DROP],
        "b": [Reply(503, b"<Error><Code>SlowDown</Code></Error>")],
    }

    def hook(request):
        due = request.method == "PUT" and faults[request.path[-1]]
        return due.pop() if due else None

    proxy.hook = hook
    engine.connect("target", "s3", **bucket.settings | {"endpoint": proxy.url})
    make_tree(upward, {"a": "one", "b": "two", "c": "three"})
    assert engine.run().counts == {"imported": 3}
    assert (bucket.texts(), any(faults.values())) == (contents(upward), False)


def test_a_private_file_stays_private_and_out_of_a_public_bucket(engine, bucket, upward, tmp_path):
    make_tree(upward, {"open": "", "shut": ""})
    for path, mode in {upward: 0o755, upward / "open": 0o644, upward / "shut": 0o600}.items():
        path.chmod(mode)
    engine.run()
    engine.connect("back", "filesystem", path=tmp_path / "back")
    engine.run(name="fetch", source="target", target="back")
    assert (tmp_path / "back/shut").stat().st_mode & 0o777 == 0o600

    everyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    everyone["Resource"] = f"arn:aws:s3:::{bucket.name}/*"
    bucket(
        "put_bucket_policy", Policy=json.dumps({"Version": "2012-10-17", "Statement": [everyone]})
    )
    engine.connect("site", "s3", **bucket.settings | {"url": f"s3://{bucket.name}/site"})
    execution = engine.run(name="publish", target="site")
    assert by_id(execution) == {"open": "imported", "shut": "failed"}
    assert "the bucket is public" in by_id(execution, "error")["shut"]
