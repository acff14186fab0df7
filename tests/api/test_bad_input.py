"""Whatever a client sends, the answer is a 4xx with a message."""

import pytest

from connectors.models import Navigator

AWKWARD = ["a\0b", "\ud800", "x" * 5000, "inf", "nan", -1, 2**62, 1.5, None, True]
AWKWARD += [[], ["\0"], ["\ud800"], [[]], {"\0": "\ud800"}]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("[" * 100_000, id="very deep"),
        pytest.param('{"name": "n", "references": ' + "[" * 50 + "]" * 50 + "}", id="deep"),
        pytest.param('{"name": ' + "9" * 5000 + "}", id="long integer"),
        *('{"name": 1e999}', '{"name": NaN}', '{"\\ud800": 1}', b'{"name": "\xff"}'),
        *("null", "[]", '"text"', "{"),
    ],
)
def test_a_faulty_body_is_refused(api, body):
    assert api("POST", "navigators/", body, 400)["detail"]


def test_a_body_that_is_too_large_is_refused(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert "too large" in api.post("navigators/", 400, name="n", description="x" * 100)["detail"]


def test_a_form_is_not_read(api):
    assert api.client.post("/api/v1/navigators/", {"name": "form"}).status_code == 415


def test_a_body_in_chunks_is_not_taken_for_an_empty_one(api, engine):
    launch = f"jobs/{engine.job().pk}/launch/"
    api("POST", launch, status=400, headers={"Transfer-Encoding": "chunked"})


@pytest.mark.parametrize(
    "path",
    [
        *("jobs/?name=%00", "audit/?q=%00", "audit/?sort=nothing", "audit/?export=pdf"),
        *("audit/?number=x", "audit/?since=0", "audit/?sort=name&after=9", "jobs/?page_size=0"),
        *(f"jobs/?after={10**30}", f"executions/?job_id={10**30}", "executions/?status=lost"),
        *(
            "executions/?type=lost",
            "batches/?size=x",
            f"batches/?job_id={10**30}",
            "syncs/?after=x",
        ),
    ],
)
def test_a_faulty_parameter_is_refused(api, path):
    assert api("GET", path, status=400)["detail"]


@pytest.mark.parametrize("path", [f"jobs/{10**30}/", f"executions/{10**30}/items/", "jobs/-1/"])
def test_what_does_not_exist_is_not_found(api, path):
    assert api.get(path, 404)["detail"]


def test_no_field_of_any_request_fails_on_an_awkward_value(api, engine, folders):
    execution = engine.run()
    connector, job = f"connectors/{execution.source_id}/", f"jobs/{execution.job_id}/"
    navigator = f"navigators/{Navigator.objects.create(name='tree').pk}/"
    requests = [
        *(("PATCH", url, api.get(url)) for url in (job, navigator, connector)),
        ("PATCH", f"users/{api.user.pk}/", ["username", "password", "email", "role"]),
        ("POST", f"{connector}count/", ["tag", "clause"]),
        *(("POST", f"{connector}{action}/", ["tag"]) for action in ("scan", "refresh")),
        ("POST", f"executions/{execution.pk}/retry/", ["cause"]),
    ]
    for method, url, fields in requests:
        for field in fields:
            for value in AWKWARD:
                assert api.send(method, url, {field: value}).status_code < 500
    # What was accepted can be read back.
    for path in ("connectors/", "navigators/", "jobs/", "audit/"):
        api.get(path)


def test_no_order_for_a_sync_fails_on_an_awkward_value(api, sync):
    execution, id = api.run(sync)["url"], sync["id"]
    orders = [
        (f"jobs/{id}/launch/", {}, ["sample", "allow_deletes"]),
        (f"syncs/{id}/roll-back/", {}, ["to"]),
        (f"syncs/{id}/delete-batches/", {"dry_run": True}, ["older_than"]),
        (f"{execution}resolve/", {"keep": "target"}, ["keep", "items", "ids"]),
        (f"schedules/{id}/pause/", {}, ["reason"]),
        ("schedules/preview/", {}, ["cron", "pattern"]),
        ("schedules/preview/", {"cron": "0 2 * * *"}, ["timezone", "hours", "enabled"]),
        ("deliveries/send/", {}, ["job"]),
    ]
    api.patch(sync["url"], schedule={"cron": "0 2 * * *"})
    for url, sound, fields in orders:
        for field in fields:
            for value in AWKWARD:
                assert api.send("POST", url, sound | {field: value}).status_code < 500
    api.get("schedules/")


@pytest.mark.parametrize("adapter", ["filesystem", "offline", "database"])
@pytest.mark.parametrize("name", ["a\0b", "\ud800", "x" * 5000], ids=["NUL", "surrogate", "long"])
def test_an_impossible_path_is_refused_or_not_healthy(api, tmp_path, adapter, name):
    path = f"{tmp_path}/{name}"
    settings = {"url": f"sqlite:///{path}"} if adapter == "database" else {"path": path}
    response = api.send("POST", "connectors/test/", {"adapter": adapter, "settings": settings})
    assert response.status_code == 400 or not response.json()["healthy"]
