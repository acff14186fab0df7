import pytest

from connectors.errors import ItemError, Retry
from jobs.models import Cluster, Link


@pytest.fixture
def job(api, pages):
    return api.post("jobs/", 201, name="job", source="source", target="target", runners=1)["url"]


@pytest.fixture
def run(api, job):
    return lambda **order: api.finish(api.post(f"{job}launch/", 202, **order))


def item_url(api, execution, id):
    [url] = api.column("url", f"{execution['url']}items/", id=id)
    return url


def test_launching_returns_the_executions_url_without_asking_either_system(api, job, pages):
    pages.source.faults["check"] = [AssertionError("The source was contacted.")]
    response = api.send("POST", f"{job}launch/")
    assert response.status_code == 202
    queued = response.json()
    assert response["Location"] == queued["url"]
    assert (queued["execution"], queued["status"]) == (queued["id"], "queued")
    assert (queued["launched_by"], queued["channel"]) == ("ada", "api")


@pytest.mark.parametrize(("option", "status"), [("compute_only", "computed"), ("plan", "planned")])
def test_a_paused_execution_writes_only_once_it_is_resumed(api, run, pages, option, status):
    paused = run(**{option: True})
    assert (paused["status"], pages.target.items) == (status, {})
    done = api.finish(api.post(f"{paused['url']}resume/", 202))
    assert (done["counts"], done["actions"]) == ({"imported": 2}, {"create": 2})
    assert (done["progress"]["done"], done["progress"]["total"]) == (2, 2)


def test_no_scan_uses_the_catalog_as_it_is(run, pages):
    run()
    pages.source.put("new")
    assert (run(no_scan=True)["total"], run()["total"]) == (2, 3)


def test_a_misspelt_option_launches_nothing(api, job):
    assert "'plan'" in api.post(f"{job}launch/", 400, plann=True)["detail"]
    assert api.column("id", "executions/") == []


def test_only_an_active_execution_can_be_aborted_and_only_a_stopped_one_deleted(api, job):
    url = api.post(f"{job}launch/", 202)["url"]
    api.delete(url, 409)
    assert api.post(f"{url}abort/")["status"] == "aborted"
    assert "nothing to stop" in api.post(f"{url}abort/", 409)["detail"]
    api.delete(url)


def test_failures_are_grouped_and_retried_by_cause(api, run, pages):
    pages.source.put("other")
    pages.target.faults.update(page=[ItemError("Too long")], other=[ItemError("Locked")])
    url = run()["url"]
    assert {group["cause"] for group in api.get(f"{url}failures/")} == {"Too long", "Locked"}
    api.finish(api.post(f"{url}retry/", 202, cause="Locked"))
    assert api.column("id", f"{url}items/", status="failed") == ["page"]
    assert api.finish(api.post(f"{url}retry/", 202))["status"] == "completed"


def test_verifying_makes_a_new_execution(api, run):
    written = run()
    verified = api.finish(api.post(f"{written['url']}verify/", 202))
    assert (verified["verifies"], verified["counts"]) == (written["id"], {"equal": 2})


def test_an_execution_keeps_its_log_and_the_job_as_it_was(api, job, run):
    url = run()["url"]
    api.patch(job, conflict="ignore")
    assert api.get(f"{url}frozen/")["job"]["conflict"] == "protect"
    assert b"launched by ada" in api.get(f"{url}log/")


def test_revisions_show_the_tokens_user_and_the_api_channel(api, job):
    api.patch(job, conflict="ignore")
    latest, first = api.rows(f"{job}revisions/")
    assert (latest["username"], latest["channel"], first["type"]) == ("ada", "api", "created")
    assert latest["changes"] == {"conflict": ["protect", "ignore"]}


def test_executions_are_filtered_by_job_status_and_day(api, job, run):
    done, clone = run(), api.post(f"{job}clone/", 201)
    queued = api.post(f"{clone['url']}launch/", 202)

    def found(**query):
        return api.column("id", "executions/", **query)

    assert found(job="job") == found(status="completed") == [done["id"]]
    assert found(job_id=clone["id"]) == [queued["id"]]
    assert found(since=done["created_at"][:10]) == [queued["id"], done["id"]]
    assert found(until="2000-01-01") == []


def test_a_job_can_be_deleted_only_after_its_executions_and_its_audit_stays(api, job, run):
    run()
    assert "has executions" in api.delete(job, 409)["detail"]
    assert api.post(f"{job}delete-completed-executions/") == {"deleted": 1}
    api.delete(job)
    assert api.column("type", "audit/", entity="job") == ["deleted", "created"]
    assert api.column("username", "audit/items/") == ["ada", "ada"]


def test_a_dry_run_of_a_reset_forgets_nothing(api, job, run):
    run()
    dry = api.post(f"{job}reset/", forget=True, dry_run=True)
    assert dry["consequences"][0].startswith("2 links are forgotten")
    assert Link.objects.count() == 2
    assert api.post(f"{job}reset/", forget=True)["applied"]
    assert Link.objects.count() == 0


def test_a_reset_is_refused_while_a_system_is_away(api, job, pages):
    pages.source.faults["check"] = [Retry("No answer.")]
    assert "No answer." in api.post(f"{job}reset/", 409)["detail"]


def test_an_item_says_why_it_came_in_and_what_has_arrived(api, job, run):
    api.patch(job, root_ids=["page"])
    execution = run()
    site, page = (api.get(item_url(api, execution, id)) for id in ("site", "page"))
    assert [step["id"] for step in site["path_from_root"]] == ["page", "site"]
    assert [referrer["item"]["url"] for referrer in site["referrers"]] == [page["url"]]
    assert [(to["reference"], to["target_id"]) for to in page["references"]] == [("needs", "site")]
    assert page["properties"]["type"] == "thing"


def test_an_item_is_excluded_and_included(api, run):
    page = item_url(api, run(compute_only=True), "page")
    assert api.post(f"{page}exclude/")["status"] == "excluded"
    api.post(f"{page}exclude/", 409)
    assert api.post(f"{page}include/")["status"] == "computed"


def test_a_body_is_checked_edited_and_restored(api, run):
    page = item_url(api, run(compute_only=True), "page")
    body = f"{page}body/"
    assert "Not well-formed" in api("PUT", body, {"text": "<p>"}, 409)["detail"]
    api("PUT", body, api.get(body) | {"text": "<p>Bye</p>"})
    assert (api.get(body)["text"], api.get(page)["body_edited"]) == ("<p>Bye</p>", True)
    assert api.get(page)["status"] == "exported"
    api.delete(body)
    assert api.get(page)["status"] == "computed"
    assert api.get(body) == {"format": "xml", "text": "<p>Hello</p>"}


def test_an_item_with_an_edited_body_is_exported_until_its_next_step(api, run):
    paused = run(compute_only=True)
    url = paused["url"]
    api("PUT", f"{item_url(api, paused, 'page')}body/", {"text": "<p>Bye</p>"})
    assert api.column("id", f"{url}items/", status="exported") == ["page"]
    transformed = api.finish(api.post(f"{url}resume/", 202, until="transform"))
    assert list(transformed["counts"]) == ["transformed"]


def test_a_misspelt_status_is_refused_and_not_an_empty_list(api, run):
    items = f"{run(compute_only=True)['url']}items/"
    for url in (items, "audit/items/"):
        assert "Did you mean 'failed'?" in api.get(url, 400, status="faild")["detail"]
    assert "Did you mean 'deleted'?" in api.get("audit/", 400, type="delete")["detail"]
    assert "Did you mean 'error'?" in api.get("batches/", 400, state="errors")["detail"]


def test_a_trace_shows_the_difference_between_the_bodies(api, job, run):
    api.patch(job, audit="trace")
    paused = run(compute_only=True)
    api("PUT", f"{item_url(api, paused, 'page')}body/", {"text": "<p>Bye</p>"})
    api.finish(api.post(f"{paused['url']}resume/", 202))
    [record] = api.column("url", "audit/items/", item="page")
    assert api.get(record)["trace"]["difference"][-2:] == ["-<p>Hello</p>", "+<p>Bye</p>"]


def test_an_items_history_is_found_by_either_id(api, run, pages):
    pages.target.assigns_ids = True
    run()
    pages.source.put("site", "changed")
    run()
    for id in ("site", "100"):
        assert api.column("action", "audit/items/", item=id) == ["update", "create"]
    assert api.get(api.column("url", "audit/items/")[0])["trace"] is None


def test_the_status_shows_trouble_until_a_later_run_settles_it(api, run, pages):
    Cluster.objects.create(machine="alive", pid=1, workers=2)
    Cluster.objects.create(machine="dead", pid=1, workers=2, seen_at="2000-01-01T00:00Z")
    pages.target.faults["page"] = [ItemError("Too long")]
    failed, status = run(), api.get("status/")
    assert [cluster["machine"] for cluster in status["clusters"]] == ["alive"]
    assert [execution["id"] for execution in status["attention"]] == [failed["id"]]
    assert sum(day["items"] for day in status["throughput"]) == 1
    run()
    assert api.get("status/")["attention"] == []
