"""Tests that walk all of the site's URLs, so that a new one cannot be forgotten."""

import json
import re
from functools import cache

import pytest
from django.contrib.auth.models import User
from django.db import connection, reset_queries, transaction
from django.db.models import Min
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver

from audit.models import ItemRecord, Revision
from audit.roles import Role
from connectors import operations as connector_operations
from connectors.errors import ItemError
from connectors.item import Attachment, Body, Reference
from connectors.models import CatalogItem, Connector, Navigator, Scan
from connectors.text import escape
from jobs.models import Execution, Job, JobItem, MappingList, ObjectType, RuleSet, Script, Task
from jobs.proving.operations import reconcile
from jobs.run import foreground
from jobs.run.log import read_log
from jobs.sync.batches import batches
from jobs.undo.operations import undo
from tests.console.conftest import Console, work
from tests.jobs.conftest import waits  # noqa: F401 (a fixture)
from tests.jobs.memory import SYSTEMS
from tests.jobs.websites import sites  # noqa: F401 (a fixture)
from tests.servers.processes import free_port
from tests.trees import snapshot

MARKUP = "<img src=x onerror=alert(1)>\udce9"
# Open to all, or about the signed-in user's own account.
OWN = r"^$|admin/(login|logout|password_change|jsi18n|search|autocomplete|r)/"
ADMINISTERED = (
    r"auth/user|users/|(connector|script)/(add|check|try|\d+/(edit|copy|delete|try))/"
    r"|selftest/start/"
)
ADMINISTERED_WRITES = r"v1/(connectors|scripts)/(test/|try/|\d+/(copy/|(self)?test/|try/)?)?$"
OPERATED = (
    r"admin/.*/(add|edit|delete|delete-completed|reset|forget|matches|launch|clone|abort|resume"
    r"|retry|verify|exclude|include|restore|refresh|scan"
    r"|copy|import|arrange|clause|generate|read|describe|next-runs|prove|pause|reports/\w+"
    r"|roll-back|state/\w+|allow|resolve|undo|prune)/"
)
# These editors show a viewer what is stored.
OPERATED_WRITES = r"admin/jobs/((mappinglist|objecttype)/\d+/change|ruleset/\d+/(route|list))/$"
ALIKE_FOR_ALL_TYPES = (
    r"/(log|history|delete|header|processed|errors|values|duplicates|workbook|exclusions|exclude"
    r"|include|reset|abort|resume|retry|verify|restore|forget)/"
)
SUBJECTS = {
    "v1/(syncs|schedules)/": Job,
    "v1/batches/": Task,
    "rule-?set": RuleSet,
    "mapping-?list": MappingList,
    "object-?type": ObjectType,
    "script": Script,
    "jobitem|executions/[^/]+/items": JobItem,
    "catalogitem|connectors/[^/]+/items": CatalogItem,
    "itemrecord|audit/items": ItemRecord,
    "revision/|v1/audit": Revision,
    "v1/.*/scans": Scan,
    "navigator": Navigator,
    "execution": Execution,
    "connectors?/<": Connector,
    "jobs?/<": Job,
    "user": User,
}


def routes(patterns=None, start=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = start + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern


def first_of(model):
    return model.objects.order_by("pk")[0].pk


def addresses():
    """Each URL with an object that exists, and the methods that it may take."""
    first = cache(first_of)
    for route, pattern in routes():
        if pattern.name is None or "(?P" in route or re.search(OWN, route):
            continue
        for name, model in {
            "connector_id": Connector,
            "job_id": Job,
            "execution_id": Execution,
        }.items():
            route = route.replace(f"<int:{name}>", str(first(model)))
        route = route.replace("<int:batch>", "1").replace(
            "functions/<str:name>", "functions/Length"
        )
        route = re.sub("recipes/<.*>", "recipes/file-share", route)
        if "<" in (route := route.replace("<str:name>", "filesystem")):
            model = next(model for words, model in SUBJECTS.items() if re.search(words, route))
            route = re.sub("<.*>", str(first(model)), route)
        methods = getattr(pattern.callback, "actions", None) or ["get", "post"]
        yield f"/{route}", [method for method in methods if method != "head"]


def query_for(url):
    if "navigator" in url and url.startswith("/admin"):
        chosen = {"source": first_of(Connector), "navigator": first_of(Navigator)}
        return {} if url.endswith("navigator/") else chosen
    if re.search(r"/(route|list|missing)/", url):
        return {"name": "first"}
    special = {
        "values/": {"attribute": "name"},
        "tree/": {"connector": "source"},
        "attachment/": {"name": "file"},
        "object/": {"object": "hub"},
        "redirects/": {"format": "csv"},
    }
    return next((query for end, query in special.items() if url.endswith(end)), {})


def ask(client, method, url):
    with transaction.atomic():
        options = {"content_type": "application/json"} if url.startswith("/api") else {}
        response = getattr(client, method)(url, query_params=query_for(url), **options)
        content = response.getvalue()
        transaction.set_rollback(True)
    return response, content


def grow_rules(label):
    """Add one of each kind, and a route and a list to the first rule set, which is returned."""
    MappingList.objects.create(name=label, description=label, entries=[[label, label]])
    ObjectType.objects.create(name=label, attributes=[{"name": label, "allowed": [label]}])
    rule = [label, f"MapValue(name, '{label}')"]
    route = {
        "name": "first",
        "unmapped": "copy",
        "attributes": [["kind", "MapValue(name, 'first')"]],
    }
    RuleSet.objects.create(
        name=label, description=label, routes=[route], mapping_lists={"first": {}}
    )
    first = RuleSet.objects.order_by("pk")[0]
    first.routes.append(
        {"name": label, "when": f"name = '{label}'", "type": label, "attributes": [rule]}
    )
    first.mapping_lists[label] = {"entries": [[label, label]]}
    first.save()
    return first


def grow(engine, size):
    """Add `size` more of everything, also around the first item, job and connector."""
    source = engine.source
    names = [f"{MARKUP}{len(source.items) + number}" for number in range(size)]
    for name in names:
        source.put(name, MARKUP, type=name, needs="hub")
        source.put(f"{name} fails")
        engine.target.faults[f"{name} fails"] = [
            ItemError(f"{MARKUP} {'x' * len(source.items)}")
        ] * 99
    source.put("hub", MARKUP, mentions="")
    source.items = {"hub": source.items.pop("hub")} | source.items
    source.items["hub"].references = [
        Reference("mentions", id) for id in source.items if id != "hub"
    ]
    source.items["hub"].stamp += str(len(source.items))
    source.items["hub"].body = Body("xml", MARKUP)
    source.items["hub"].attachments = [Attachment("file", lambda: [b"<script>"])]
    for name in names:
        label = name.replace("\udce9", "")
        Navigator.objects.create(name=label, references=["mentions"], roots="name = 'hub'")
        connector_operations.inspect(engine.connect(label, "memory", system=MARKUP))
        User.objects.create_user(f"user{User.objects.count()}")
        rules = grow_rules(label)
        assert engine.run(audit="trace", rules=rules).error == ""
        script = Script.objects.create(name=label, description=label, code=f"pass  # {label}")
        engine.run(name=label, description=label, rules=rules)
        engine.job(f"{label} scripted", script=script)
    connector_operations.inspect(Connector.objects.get(name="source"))


@pytest.fixture
def site(engine):
    engine.source.put("hub")
    grow(engine, 2)
    return engine


def least_role(url, method):
    """Stated apart from the code, as the manual has it."""
    if re.search(ADMINISTERED, url) or (method != "get" and re.search(ADMINISTERED_WRITES, url)):
        return Role.ADMINISTRATOR
    writes = (
        method != "get" and url.startswith("/api/v1/") and not re.search(r"v1/(status/)?$", url)
    )
    writes = writes or (method != "get" and re.search(OPERATED_WRITES, url))
    return Role.OPERATOR if writes or re.search(OPERATED, url) else Role.VIEWER


@pytest.mark.parametrize("role", ["anonymous", None, *Role])
def test_each_url_admits_exactly_the_roles_that_it_should(site, role):
    client = Client() if role == "anonymous" else Console("tried", role).client
    rank = list(Role).index(role) if role in Role.values else -1
    wrong, walked = [], 0
    for url, methods in addresses():
        for method in methods:
            response, _ = ask(client, method, url)
            status, walked = response.status_code, walked + 1
            denied = status in (401, 403) or "/login/" in response.get("Location", "")
            should_deny = rank < list(Role).index(least_role(url, method))
            no_such_method = (
                method == "post"
                and url.count("/") < 5
                and url.startswith("/api/")
                and status in (403, 405)
            )
            if status >= 500 or (denied != should_deny and not no_such_method):
                wrong.append((method, url, status))
    assert wrong == []
    assert walked > 380


def grow_sync(engine, size):
    """A new sync, and an execution of each type and standing, with `size` items of each fate."""
    ends = {end: f"{end} of {size}" for end in ("source", "target")}
    source, target = (SYSTEMS[name] for name in ends.values())
    for name in ends.values():
        engine.connect(name, "memory", system=name)
    sync = {"type": "sync", "batch_size": 1, "schedule": {"cron": "@daily"}} | ends
    job, names = engine.job(f"sync of {size}", **sync), [f"{MARKUP}{n}" for n in range(size)]
    for name in names:
        for fate in ("changes", "goes", "is edited"):
            source.put(f"{name} {fate}", MARKUP, type=MARKUP)
    engine.run(name=job.name, **sync)
    for name in names:
        source.put(f"{name} changes", f"{MARKUP}\nand more", type=MARKUP)
        source.put(f"{name} is edited", "here", type=MARKUP)
        target.put(f"{name} is edited", MARKUP * 2, type=MARKUP)
        target.put(f"{name} foreign", type=MARKUP)
        del source.items[f"{name} goes"]
    compared = engine.run(name=f"check of {size}", type="comparison", **ends)
    planned, synced = (engine.run(name=job.name, until=until, **sync) for until in ("check", ""))
    made = [synced, compared, planned, foreground.run(reconcile(job)), engine.then(undo, synced)]
    source.items.clear()
    made.append(engine.run(name=job.name, **sync))
    for text in map(escape, names):
        texts = dict.fromkeys(("place", "source_id", "target_id", "remark"), text)
        job.orphans.create(referrers=[text], update_number=1, **texts)
        job.deliveries.create(receiver=text, error=text, summary={})
    assert (planned.status, made[-1].status) == ("planned", "held")
    return made


def addresses_of(executions, *, items):
    """What can be read of the sync and of these executions, or else of each kind of their items."""
    job, batch = executions[0].job, batches().filter(execution=executions[0]).last()
    for url, methods in addresses():
        if "get" not in methods or items != bool(re.search(r"(jobitem|ns/\d+/items)/\d", url)):
            continue
        url = re.sub(r"batches/\d+", f"batches/{batch.pk}", url)
        if not re.search(r"(executions?|jobitem)/\d", url):
            if re.search(r"(/jobs?/\d|syncs|schedules|batches|deliveries|/admin/$)", url):
                yield re.sub(r"(jobs?|syncs|schedules)/\d+", rf"\1/{job.pk}", url)
            continue
        for execution in executions[: 1 if re.search(ALIKE_FOR_ALL_TYPES, url) else None]:
            own = re.sub(r"(executions?)/\d+", rf"\1/{execution.pk}", url)
            kinds = execution.items.order_by().values_list("removal").annotate(Min("pk"))
            for _, pk in kinds if items else [("", 0)]:
                yield re.sub(r"(jobitem|items)/\d+", rf"\1/{pk}", own)


def test_the_pages_of_every_type_answer_with_text_as_text_and_queries_that_do_not_grow(
    site, console
):
    def walk(executions, *, items=False):
        counts, shown = [], 0
        for url in addresses_of(executions, items=items):
            query = query_for(url)
            reset_queries()
            with CaptureQueriesContext(connection) as queries:
                response = console.client.get(url, query)
                content = response.getvalue()
            if response.get("Content-Type", "").startswith("text/html"):
                assert b"<img src=x" not in content, url
                shown += b"&lt;img src=x" in content
            counts.append((re.sub(r"\d+", "N", url), len(queries)))
        assert shown > 15
        return counts

    executions = grow_sync(site, 1)
    walk(executions, items=True)
    few = walk(executions)
    many = walk(grow_sync(site, 3))
    assert [pair for pair in zip(few, many, strict=True) if pair[1] > pair[0]] == []


def test_a_websites_pages_show_text_as_text_with_queries_that_do_not_grow(sites, engine, console):  # noqa: F811
    def walk(size):
        for _ in range(size):
            id = sites[0].add(f"{MARKUP}{sites[0].last}", f"<a href='/files/{MARKUP}'>")
            sites[0].items[id].approval_status = "draft"
        execution, counts = engine.run(), []
        for route in (route for route, _ in routes() if re.search("/(links|redirects)/", route)):
            pk = execution.pk if "execution" in route else execution.job_id
            url = "/" + re.sub("<.*>", str(pk), route)
            with CaptureQueriesContext(connection) as queries:
                response = console.client.get(url, {"format": "left-out"})
                content = response.getvalue()
            counts.append(len(queries))
            assert response.status_code == 200, url
            if url.startswith("/admin/"):
                assert b"<img src=x" not in content, url
                assert b"img%20src=x" in content or b"&lt;img src=x" in content, url
        return counts

    few = walk(1)
    assert (len(few), walk(4)) == (6, few)


def test_no_other_apps_pages_are_offered():
    apps = {route.split("/")[1] for route, _ in routes() if re.match(r"admin/\w+/\w+/$", route)}
    assert apps == {"audit", "auth", "connectors", "jobs", "password_change"}


def test_item_text_is_text_on_every_page_and_attachments_are_downloads(site, console):
    shown = 0
    for url, _ in addresses():
        response, content = ask(console.client, "get", url)
        if response.get("Content-Type", "").startswith("text/html"):
            assert b"<img src=x" not in content, url
            shown += b"&lt;img src=x" in content
        if url.endswith("attachment/"):
            assert (content, response["Content-Type"]) == (b"<script>", "application/octet-stream")
            assert response["Content-Disposition"].startswith("attachment")
    assert shown > 15


def test_no_query_count_grows_with_the_rows(site, console):
    def counts():
        found = {}
        for url, _ in addresses():
            query = query_for(url)
            with CaptureQueriesContext(connection) as queries:
                console.client.get(url, query).getvalue()
            found[re.sub(r"\d+", "N", url)] = len(queries)
        return found

    counts()
    few = counts()
    # The first execution, which the walk looks at, is then a larger one too.
    Execution.objects.all().delete()
    grow(site, 5)
    counts()
    assert counts() == few


def test_a_planted_secret_is_in_no_page_reply_log_or_row(site, console, tmp_path, caplog, settings):
    secrets = ["in-the-url-7f3a", "in-the-field-9c1e", "by-the-api-5b2d"]
    nowhere = f"127.0.0.1:{free_port()}/shop"
    url = "postgresql://ann{}@" + nowhere
    form = {"name": "shop", "settings-keys": "keep", "settings-url": url.format(f":{secrets[0]}")}
    add = {"query": "?adapter=database"}
    seen = [
        console.post("connectors_connector_add", data=form | {"test": "1"}, **add),
        console.post("connectors_connector_add", data=form | {"name": ""}, **add),
        console.post("connectors_connector_add", data=form, **add),
    ]
    shop = Connector.objects.get(name="shop")
    assert shop.secrets == {"password": secrets[0]}
    form |= {"settings-url": url.format(""), "settings-password": secrets[1]}
    seen.append(console.post("connectors_connector_edit", shop.pk, data=form | {"rate_limit": "x"}))
    seen.append(console.post("connectors_connector_edit", shop.pk, data=form))
    change = json.dumps({"settings": {"url": url.format(""), "password": secrets[2]}})
    api = console.client.patch(f"/api/v1/connectors/{shop.pk}/", change, "application/json")
    assert Connector.objects.get(name="shop").secrets == {"password": secrets[2]}
    seen += [api.content.decode(), console.post("connectors_connector_copy", shop.pk)]
    console.post("jobs_job_launch", site.job("from the shop", source="shop", patience=0).pk)
    work()

    first = [str(first_of(model)) for model in (Connector, Job, Execution)]
    planted = [
        str(shop.pk),
        str(Job.objects.get(name="from the shop").pk),
        str(Execution.objects.first().pk),
    ]
    for address, _ in addresses():
        for kind, old, new in zip(("connector", "job", "execution"), first, planted, strict=True):
            address = re.sub(rf"({kind}s?)/{old}/", rf"\1/{new}/", address)
        seen.append(ask(console.client, "get", address)[1].decode(errors="replace"))
    seen += [
        console.text("audit_revision_change", pk)
        for pk in Revision.objects.values_list("pk", flat=True)
    ]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            seen.append(str(cursor.fetchall()))
    seen += ["".join(read_log(Execution.objects.first())), caplog.text]
    seen.append(str(snapshot(settings.MOTION_HOME / "logs")))

    assert sum(nowhere in text for text in seen) > 8
    assert [secret for secret in secrets if any(secret in text for text in seen)] == []
