from io import BytesIO

import pytest

from connectors.errors import ItemError, Orphaned
from connectors.operations import run_queued_scan
from tests.jobs.memory import MemoryAdapter


@pytest.fixture
def url(sync):
    return f"syncs/{sync['id']}/"


def upload(api, url, content):
    return api.client.post(f"/api/v1/{url}upload-state/", {"file": BytesIO(content)})


def test_the_status_shows_what_a_scan_has_found_and_the_sync_has_yet_to_move(api, engine, sync):
    api.job("a migration")
    [status] = api.rows("syncs/")
    assert (status["id"], status["token"], status["lag_seconds"]) == (sync["id"], None, None)
    run = api.run(sync)
    engine.source.put("d")
    run_queued_scan(api.post(f"{status['url']}scan/", 202)["id"])
    behind = api.get(status["url"])
    assert (behind["execution"], behind["status"], behind["changes"]) == (run["id"], "completed", 1)
    assert behind["source_changed_at"] > behind["synchronised_to"]
    api.run(sync)
    assert api.column("changes", "syncs/") == [0]


def test_syncs_are_paged_and_filtered(api, sync):
    for name in ("z", "a"):
        api.job(name, type="sync")
    assert api.column("job", "syncs/", page_size=2) == ["job", "z", "a"]
    assert api.column("job", "syncs/", name="z") == ["z"]


def test_another_type_of_job_is_told_that_it_is_no_sync(api, engine):
    url = f"syncs/{api.job()['id']}/"
    assert "is a migration, not a sync" in api.get(url, 400)["detail"]
    api.post(f"{url}delete-batches/", 409, older_than=0)


def test_batches_show_how_they_went_and_list_their_items(api, engine, sync):
    engine.target.faults["c"] = [ItemError("Too long")] * 9
    run = api.run(sync)
    last, first = api.rows("batches/", job="job")
    assert [first[key] for key in ("state", "size", "updated", "errors")] == ["finished", 2, 2, 0]
    assert (last["state"], last["execution"], last["launched_by"]) == ("error", run["id"], "ada")
    assert api.get(last["url"]) == last
    assert api.column("error", f"{last['url']}items/") == ["Too long"]
    assert api.column("id", "batches/", state="error", job_id=sync["id"]) == [last["id"]]


@pytest.mark.parametrize("sort", ["size", "-errors", "state", "job", "execution", "started_at"])
def test_batches_are_paged_in_any_order(api, engine, sync, sort):
    engine.source.put("d")
    engine.source.put("e")
    api.run(sync)
    whole = api.column("id", "batches/", sort=sort)
    assert len(whole) == 3
    assert api.column("id", "batches/", sort=sort, page_size=1) == whole


def test_old_batches_go_with_their_executions_and_the_token_stays(api, sync, url):
    api.run(sync)
    token, delete = api.get(url)["token"], f"{url}delete-batches/"
    api.post(delete, 400)
    assert api.post(delete, older_than=1)["executions"] == 0
    assert api.post(delete, older_than=0, dry_run=True) == {"applied": False, "executions": 1}
    assert api.post(delete, older_than=0) == {"applied": True, "executions": 1}
    assert (api.column("id", "batches/"), api.get(url)["token"]) == ([], token)


def test_after_a_roll_back_the_next_run_looks_again(api, engine, sync, url):
    api.run(sync)
    first = api.get(url)["token"]
    engine.source.put("a", "2")
    api.run(sync)
    assert "not a token" in api.post(f"{url}roll-back/", 409, to="yesterday")["detail"]
    assert api.post(f"{url}roll-back/", to=first)["token"] == first
    assert api.column("reason", f"{url}tokens/") == ["rolled_back", "synced", "synced"]
    assert api.run(sync)["counts"] == {"unchanged": 1}


def test_an_orphan_is_listed_with_its_referrers(api, engine, sync, url, monkeypatch):
    api.run(sync)
    del engine.source.items["a"]
    monkeypatch.setattr(MemoryAdapter, "delete", lambda *_: [Orphaned("In use.", ["theirs"])])
    api.run(sync)
    orphans = f"{sync['url']}orphans/"
    [orphan] = api.rows(orphans, since="2000-01-01")
    assert (orphan["target_id"], orphan["referrers"]) == ("a", ["theirs"])
    assert api.get(url)["orphans"] == len(api.get(orphans, export="csv").splitlines()) - 1 == 1


def test_a_mirror_runs_on_a_filled_target_once_it_has_adopted_what_matches(api, engine, sync, url):
    engine.target.put("a", "1")
    api.patch(sync["url"], mirror=True)
    assert api.run(sync)["status"] == "failed"
    assert api.work(f"{url}adopt/")["type"] == "adoption"
    assert api.run(sync)["actions"] == {"create": 2}


def test_an_uploaded_state_lets_the_sync_update_a_seeded_target(api, engine, sync, url):
    download = api.send("POST", f"{url}download-state/")
    assert download["Content-Disposition"].startswith("attachment")
    engine.target.items |= engine.source.items
    engine.source.put("a", "2")
    assert "not a sync state" in upload(api, url, b"[]").json()["detail"]
    api.finish(upload(api, url, download.content).json())
    assert api.run(sync)["actions"] == {"update": 1}
    assert "uploaded" in api.column("reason", f"{url}tokens/")
