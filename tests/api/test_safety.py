"""Plans, the delete guard, conflicts and undo."""

import pytest

from connectors.errors import ItemError, Retry


@pytest.fixture
def synced(api, sync):
    return api.run(sync)


@pytest.fixture
def conflicting(api, engine, sync, synced):
    for id in "ab":
        engine.source.put(id, "ours")
        engine.target.put(id, "theirs")
    return api.run(sync)["url"]


def test_a_plan_shows_its_numbers_and_its_items_by_category(api, engine, sync, synced):
    engine.source.put("a", "2")
    engine.source.put("d")
    del engine.source.items["b"]
    url = api.run(sync, plan=True)["url"]
    plan = api.get(f"{url}plan/")
    for category, id in {"creates": "d", "updates": "a", "deletes": "b"}.items():
        assert (plan[category], api.column("id", f"{url}items/", plan=category)) == (1, [id])
    assert api.get(f"{url}items/", plan="deletes", export="csv").count(b"\n") == 2
    api.get(f"{url}items/", 400, plan="wishes")
    api.work(f"{url}resume/")
    assert "no plan to show" in api.get(f"{url}plan/", 400)["detail"]


def test_an_items_differences_are_side_by_side(api, engine, sync, synced):
    engine.source.put("a", "1\n2")
    [item] = api.column("url", f"{api.run(sync, plan=True)['url']}items/")
    [field] = api.get(f"{item}differences/")["fields"]
    assert (field["name"], field["source"], field["target"]) == ("value", "1\n2", "1")
    assert (field["lines"][-1]["source_number"], field["lines"][-1]["target_number"]) == (2, None)


def test_a_held_execution_goes_on_only_once_its_deletes_are_covered(api, engine, sync, synced):
    engine.source.items.clear()
    held = api.run(sync)
    assert (held["status"], held["deletes_to_allow"]) == ("held", 3)
    assert api.column("id", "executions/", status="held") == [held["id"]]
    assert "would delete 3 items" in api.get(f"{held['url']}plan/")["hold"]
    assert api.work(f"{held['url']}resume/", allow_deletes=2)["status"] == "held"
    done = api.work(f"{held['url']}resume/", allow_deletes=3)
    assert (done["counts"], done["deletes_to_allow"]) == ({"deleted": 3}, None)


def test_deletes_can_be_allowed_at_launch(api, engine, sync, synced):
    engine.source.items.clear()
    api.post(f"{sync['url']}launch/", 400, allow_deletes=True)
    assert api.run(sync, allow_deletes=3)["counts"] == {"deleted": 3}


def test_resolving_settles_all_conflicts_and_queues_a_retry(api, engine, conflicting):
    response = api.send("POST", f"{conflicting}resolve/", {"keep": "source"})
    assert (response.status_code, response["Location"]) == (202, conflicting)
    assert response.json()["resolved"] == 2
    assert api.finish(response.json())["status"] == "completed"
    assert engine.target.values() == {"a": "ours", "b": "ours", "c": "1"}


def test_items_to_resolve_are_named_by_id_or_pk(api, engine, conflicting):
    resolve = f"{conflicting}resolve/"
    api.post(resolve, 400, keep="source", ids=[])
    assert "has no item 'x'" in api.post(resolve, 409, keep="source", ids=["x"])["detail"]
    api.work(resolve, keep="target", ids=["a"])
    pks = api.column("pk", f"{conflicting}items/", status="conflict")
    api.post(resolve, 400, keep="source", ids=["b"], items=pks)
    api.work(resolve, keep="source", items=pks)
    assert engine.target.values() == {"a": "theirs", "b": "ours", "c": "1"}


@pytest.mark.parametrize("hindrance", ["a later run", "a system that is away"])
def test_a_resolution_that_cannot_be_acted_on_now_waits_for_the_next_run(
    api, engine, sync, conflicting, hindrance
):
    if hindrance == "a later run":
        api.run(sync)
    else:
        engine.source.faults["check"] = [Retry("No answer.")]
    assert "next run" in api.post(f"{conflicting}resolve/", keep="source")["remark"]
    assert api.run(sync)["actions"] == {"update": 2}


def test_an_undo_says_what_would_follow_and_then_restores(api, engine, sync, synced):
    engine.source.put("a", "2")
    run = api.run(sync)
    url = f"{run['url']}undo/"
    assert run["originals_kept_until"] > run["finished_at"]
    assert "It restores 1 item" in api.post(url, dry_run=True)["consequences"][0]
    api.post(url, 400, dryrun=True)
    assert api.column("id", "executions/", type="undo") == []
    undo = api.work(url)
    assert (undo["undoes"], engine.target.values()["a"]) == (run["id"], "1")
    assert api.get(run["url"])["undos"] == api.column("id", "executions/", undoes=run["id"])
    assert "undone already" in api.post(url, 409, dry_run=True)["detail"]


def test_a_failed_item_is_settled_by_keeping_the_target(api, engine, sync):
    engine.target.faults["a"] = [ItemError("Too long")] * 9
    assert api.work(f"{api.run(sync)['url']}resolve/", keep="target", ids=["a"])["counts"] == {
        "imported": 2,
        "skipped": 1,
    }
