"""Recipes in the console and the API."""

import html
import re

import pytest
from django.db import connection
from django.urls import reverse

from audit.roles import Role
from connectors import operations
from connectors.models import Connector
from jobs.models import Job, MappingList
from motion.recipes.forms import ValuesForm
from motion.recipes.recipe import recipe_named
from tests.api.conftest import Api
from tests.console.conftest import Console
from tests.motion.recipes.conftest import run

JOB_ONLY = "jobs:\n  again: {source: share, target: library}\n"


def typed(recipe, values):
    """What a browser sends for the form with these values changed."""
    form = ValuesForm(recipe_named(recipe))
    return {field.name: field.value() or "" for field in form} | values


def create(console, recipe, data):
    """The page to go on to, or else the faults by field."""
    response = console.client.post(reverse("admin:jobs_job_apply_recipe", args=[recipe]), data)
    if "HX-Redirect" in response:
        return console.client.get(response["HX-Redirect"]).content.decode()
    text = html.unescape(response.content.decode())
    faults = dict(re.findall(r"data-faults='(.*?)'\]\"><p.*?>(.*?)</p>", text))
    return faults or {"": re.search(r"Nothing was created\. (.*)</p>", text)[1]}


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "share").mkdir()
    (tmp_path / "share" / "a.txt").write_text("a")
    return {f"connectors.{name}.path": str(tmp_path / name) for name in ("share", "library")}


def test_a_few_values_make_a_job_that_runs_and_a_second_use_revises_nothing(console, paths):
    assert "recipes/file-share/" in console.text("index")
    assert "Start from a recipe" in console.text("jobs_job_changelist")
    first = typed("file-share", paths)
    assert "Created connector share, connector library, job copy-share." in create(
        console, "file-share", first
    )
    assert run("copy-share").counts == {"imported": 1}

    elsewhere = {"connectors.share.path": "/absent"}
    assert create(console, "file-share", first | elsewhere) == {
        "connectors.share": "Another connector has this name. Choose a new one."
    }
    page = create(console, "file-share", typed("file-share", paths | elsewhere))
    assert "does not answer yet" in page
    assert Job.objects.get(name="copy-share-2").source.settings["path"] == "/absent"
    assert Connector.objects.get(name="share").history.count() == 1


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("connectors.library.path", "", "required"),
        ("connectors.library.path", "relative", "must be an absolute path"),
        ("connectors.library", "share", "given twice"),
        ("jobs.copy-share", "x" * 201, "200 characters"),
        ("jobs.copy-share", "a\tb", "printable"),
    ],
)
def test_a_fault_shows_at_its_field_and_nothing_is_created(console, paths, key, value, message):
    faults = create(console, "file-share", typed("file-share", paths | {key: value}))
    assert list(faults) == [key]
    assert message in faults[key]
    assert not Connector.objects.exists()


def test_edited_text_is_applied_and_its_faults_name_their_lines(console, paths):
    page = console.post("jobs_job_recipe_text", "file-share", data=typed("file-share", paths))
    text = html.unescape(re.search(r"<textarea.*?>\n(.*)</textarea>", page, re.S)[1])
    line = text.splitlines().index("    # type: sync") + 1
    faults = create(console, "file-share", {"text": text.replace("# type: sync", "typo: sync")})
    assert f"line {line}: jobs.copy-share.typo: Unknown key" in faults[""]
    assert not Connector.objects.exists()
    create(console, "file-share", {"text": text.replace("# type", "type").replace("\n", "\r\n")})
    assert Job.objects.get().type == "sync"


def test_a_secret_is_stored_encrypted_and_is_in_no_page_file_or_row(console, monkeypatch):
    # No server is there to ask.
    monkeypatch.setattr(operations, "inspect", lambda connector: {"healthy": None})
    monkeypatch.setattr("jobs.authoring.sources.Source.describe", lambda source: None)
    monkeypatch.setattr("connectors.serializers._check_marks", lambda connector: None)
    values = {
        "connectors.production.url": "postgresql://ann:s3cret-in-url@127.0.0.1/shop",
        "connectors.staging.url": "postgresql://ann@127.0.0.1/staging",
        "connectors.staging.password": " s3cret #typed",
    }
    recipe, data = "staging-subset", typed("staging-subset", values)
    file = console.post("jobs_job_download_recipe", recipe, data=data)
    filled = Api("olga", Role.OPERATOR).post(f"recipes/{recipe}/fill/", values=values)
    assert file == filled["text"]
    assert 'url: "postgresql://ann@127.0.0.1/shop"' in file
    assert 'password: "${PRODUCTION_PASSWORD}"' in file
    in_clear = {"text": file.replace('"${STAGING_PASSWORD}"', "s3cret")}
    in_url = {"text": file.replace("ann@", "ann:s3cret@")}
    refused = [console.post("jobs_job_download_recipe", recipe, data=d) for d in (in_clear, in_url)]
    assert all("keeps no password" in page for page in refused)
    seen = [file, *refused, console.post("jobs_job_recipe_text", recipe, data=data)]
    for faulty in (data | {"jobs.refresh-staging": ""}, {"text": in_clear["text"] + "["}):
        seen.append(console.post("jobs_job_apply_recipe", recipe, data=faulty))
    seen.append(create(console, recipe, data))

    secrets = [connector.secrets["password"] for connector in Connector.objects.all()]
    assert secrets == ["s3cret-in-url", " s3cret #typed"]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            seen.append(str(cursor.fetchall()))
    assert not any("s3cret" in text for text in seen)


def test_an_empty_password_leaves_the_recipes_variable(console, monkeypatch):
    recipe = "wordpress-to-wordpress"
    values = {}
    for end in ("old", "new"):
        monkeypatch.delenv(f"{end.upper()}_SITE_PASSWORD", raising=False)
        values[f"connectors.{end}-site.url"] = f"http://127.0.0.1/{end}"
        values[f"connectors.{end}-site.username"] = "ann"
    assert "OLD_SITE_PASSWORD is not set" in create(console, recipe, typed(recipe, values))
    assert Job.objects.get().source.settings["password"] == "${OLD_SITE_PASSWORD}"


def test_an_operator_adds_neither_connectors_nor_scripts(api, paths):
    operator, url = Api("olga", Role.OPERATOR), "recipes/file-share/apply/"
    assert "cannot add connectors" in operator.post(url, 403, values=paths)["detail"]
    script = {"text": "scripts:\n  mine: {code: pass}\n"}
    assert "cannot add scripts" in create(Console("otto", Role.OPERATOR), "file-share", script)[""]
    api.post(url, values=paths)
    assert [entry["name"] for entry in operator.post(url, text=JOB_ONLY)["entries"]] == ["again"]


def test_text_reads_no_file_and_shares_only_a_list_that_is_the_same(api, tmp_path):
    url, folders = "recipes/file-share/apply/", "mapping_lists:\n  folders: {%s}\n"
    (tmp_path / "list.csv").write_text("a,b\n")
    fault = api.post(url, 400, text=folders % f"file: {tmp_path}/list.csv")
    assert "Only a project file can name a file" in fault["detail"]
    for outcome in ("created", "unchanged"):
        [entry] = api.post(url, text=folders % "entries: {a: b}")["entries"]
        assert entry["outcome"] == outcome
    assert "has this name" in api.post(url, 400, text=folders % "entries: {a: c}")["detail"]
    assert MappingList.objects.get().entries == [["a", "b"]]


def test_the_api_describes_a_recipe_and_places_faults(api, paths):
    assert "file-share" in [recipe["name"] for recipe in api.get("recipes/")]
    assert "Did you mean 'file-share'" in api.get("recipes/fileshare/", 404)["detail"]
    described = {value["key"]: value for value in api.get("recipes/file-share/")["values"]}
    assert described["connectors.share.path"]["label"] == "The share"

    url = "recipes/file-share/apply/"
    for key, value in [
        ("connectors.share.paht", "/a"),
        ("connectors.share.path", ["/a"]),
        ("connectors.share.path", "relative"),
        ("connectors.share.exclude", [1]),
    ]:
        assert list(api.post(url, 400, values=paths | {key: value})["errors"]["values"]) == [key]
    api.post(url, 400, values={}, text=JOB_ONLY)
    api.post(url, values=paths | {"jobs.copy-share": "mine"})
    assert Job.objects.get(name="mine").history.get().history_user == api.user
