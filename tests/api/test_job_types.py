import pytest
from django.db import transaction

KEYS = {
    "sync": {
        "mirror": True,
        "batch_size": 5,
        "allow_deletes": 20,
        "schedule": {"cron": "0 2 * * *", "hours": ["01:00-05:00"]},
        "report": {"mail": ["ada@example.org"], "when": ["failure"]},
        "trigger": {"job": "next"},
    },
    "comparison": {"compare": ["attributes"], "trigger": {"job": "next", "statuses": ["missing"]}},
    "deletion": {"target": None, "root_ids": ["a"], "keep_originals": 3},
    "script": {"target": None, "script": "work"},
}


@pytest.mark.parametrize("type", KEYS)
def test_each_type_of_job_keeps_its_keys_and_can_be_sent_back_unchanged(api, engine, type):
    api.job("next")
    api.post("scripts/", 201, name="work", kind="job", code="pass")
    job = api.job(type=type, **KEYS[type])
    assert KEYS[type].items() <= job.items()
    assert api("PUT", job["url"], job) == api.patch(job["url"], description="") == job
    assert api.column("name", "jobs/", type=[type, "computation"]) == ["job"]


def test_an_empty_schedule_report_or_trigger_removes_it(api, engine):
    api.job("next")
    empty = {"schedule": {}, "report": {}, "trigger": {}}
    assert empty.items() <= api.patch(api.job(type="sync", **KEYS["sync"])["url"], **empty).items()


def test_a_key_that_does_not_fit_the_type_is_refused(api, engine):
    assert "no use for this" in api.patch(api.job()["url"], 400, mirror=True)["errors"]["mirror"][0]


def test_a_sample_takes_only_so_many_roots(api, sync):
    assert "no samples" in api.post(f"{sync['url']}launch/", 409, sample=2)["detail"]
    pilot = api.run(api.job("pilot"), sample=2)
    assert (pilot["sample"], pilot["counts"]) == (2, {"imported": 2})


def test_a_chain_shows_before_launch_and_as_it_runs(api, pages):
    mover = api.job("move")
    finder = api.job("find", type="comparison", trigger={"job": "move", "statuses": ["missing"]})
    steps = [(step["url"], step["statuses"]) for step in api.get(f"{finder['url']}chain/")]
    assert steps == [(finder["url"], []), (mover["url"], ["missing"])]
    assert api.column("name", "jobs/", triggers="move") == ["find"]
    assert "loop" in api.patch(mover["url"], 400, trigger={"job": "find"})["detail"]

    found = api.run(finder)
    [follower] = api.rows("executions/", triggered_by=found["id"])
    assert api.finish(follower)["counts"] == {"imported": 2}
    assert [each["job"] for each in api.get(f"{follower['url']}chain/")] == ["find", "move"]


@pytest.fixture
def items(api, folders):
    """Of every type of execution: files that arrive, differ, leave, or are only on the target."""
    source, target = folders
    for name in ("kept", "gone", "doomed"):
        (source / name).write_text(name)
    mirror = api.job(type="sync", mirror=True)
    api.run(mirror)
    (source / "gone").unlink()
    (source / "kept").write_text("changed")
    (target / "extra").write_text("extra")
    runs = [api.run(api.job("compare", type="comparison")), api.run(mirror, plan=True)]
    api.run(mirror, allow_deletes=9)
    [synced, *_] = api.rows("executions/")
    runs += [synced, api.work(f"{synced['url']}verify/"), api.work(f"{synced['url']}undo/")]
    runs += [api.work(f"{mirror['url']}reconcile/"), api.work(f"syncs/{mirror['id']}/adopt/")]
    runs += [api.run(api.job("delete", type="deletion", root_ids=["doomed"]), plan=True)]
    return [item | {"run": run["type"]} for run in runs for item in api.rows(f"{run['url']}items/")]


def test_any_item_of_any_execution_is_shown_or_refused_cleanly(api, items):
    assert {item["removal"] for item in items} == {None, "linked", "own"}
    looks = ("", "content/", "attachment/?name=content", "body/", "attributes/", "differences/")
    changes = [
        ("POST", "exclude/", {}),
        ("PUT", "body/", {"text": "<p/>"}),
        ("PATCH", "attributes/", {"attributes": {"name": "new"}}),
    ]
    for item in items:
        assert api.get(item["url"])["properties"]["name"] == item["name"]
        for part in looks:
            assert api.send("GET", item["url"] + part).status_code in (200, 400)
        for method, part, body in changes:
            with transaction.atomic():
                status = api.send(method, item["url"] + part, body).status_code
                transaction.set_rollback(True)
            assert status in ((409,) if item["removal"] else (200, 409)), (item, part)

    [extra] = (item for item in items if (item["run"], item["id"]) == ("comparison", "extra"))
    assert api.get(f"{extra['url']}attachment/", name="content") == b"extra"
