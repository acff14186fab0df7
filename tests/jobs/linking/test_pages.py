"""The console and the API."""

import re
from html import unescape

from django.core.management import call_command
from django.urls import reverse

from connectors.models import Connector
from motion.projects.applying import apply
from motion.projects.dumping import dump
from tests.api.conftest import Api
from tests.console.conftest import console  # noqa: F401 (a fixture)


def lost(*names):
    return "".join(f'<a href="/files/{name}">' for name in names)


def test_the_console_pages_filters_and_exports_the_links(move, console):  # noqa: F811
    page = move.old.add("page", lost(*range(51)) + '<a href="/2020/">')
    first = move.run(root_ids=[page])
    second = move.run(root_ids=[move.old.add("later", lost("later"))])

    def links(name, pk, **query):
        shown = console.client.get(reverse(f"admin:{name}", args=[pk]), query).text
        return re.findall("<code>(.*?)</code>", shown)

    assert "Unresolved links" in console.text("jobs_job_change", first.job_id)
    assert links("jobs_job_links", first.job_id, page=2) == ["/files/50", "/2020/", "/files/later"]
    assert links("jobs_job_links", first.job_id, reason="rebased") == ["/2020/"]
    assert links("jobs_execution_links", second.pk) == ["/files/later"]
    exported = console.text("jobs_job_links", first.job_id, reason="unknown", export="csv")
    assert len(exported.splitlines()) == 1 + 52
    assert console.get("jobs_job_links", first.job_id, export="xlsx").getvalue()[:2] == b"PK"


def test_the_console_previews_and_downloads_the_redirects(move, console):  # noqa: F811
    move.add("/a/", "/b/")
    job = move.run().job_id
    asked = {"format": "nginx", "root": "https://final.example"}

    assert "to https://final.example/: 1." in console.text("jobs_job_redirects", job, **asked)
    response = console.get("jobs_job_redirects", job, download=1, **asked)
    assert response["Content-Disposition"] == 'attachment; filename="redirects-job-nginx.conf"'
    assert b'"https://final.example/b/$is_args$args";' in response.getvalue()
    assert "is not the root" in console.text("jobs_job_redirects", job, format="csv", root="x")


def test_a_viewer_gets_both_from_the_api(move):
    api, draft = Api("viewer", "viewer"), move.add("/a/", "/b/")
    move.old.items[draft].approval_status = "draft"
    move.old.add("one", lost("a", "b"))
    move.old.add("two", lost("c") + '<a href="/2020/">')
    job = f"jobs/{move.run().job_id}/"

    links = api.column("link", f"{job}links/", page_size=1, reason="unknown")
    assert links == ["/files/a", "/files/b", "/files/c"]
    totals = api.get(f"{job}links/totals/")
    assert [(each["reason"], each["links"]) for each in totals] == [("unknown", 3), ("rebased", 1)]
    assert b"/2020/" in api.get(f"{job}links/", export="csv")
    assert b"/b/" not in api.get(f"{job}redirects/")
    assert b"/a/,https://new.example/b/" in api.get(f"{job}redirects/", private="true")
    assert "is not the root" in api.get(f"{job}redirects/", 400, root="x")["detail"]


def test_a_connectors_website_survives_a_dump_and_the_console(console, tmp_path, capsys):  # noqa: F811
    website = {
        "sites": ["https://former.example"],
        "bodies": {"Text": "html", "Data": {"format": "json", "ids": {"": "row", "no": "row"}}},
        "addresses": {"row": "https://example.com/{Slug}/"},
    }
    (tmp_path / "pages.csv").write_text("Slug,Text,Data\na,b,1\n")
    settings = {"path": str(tmp_path / "pages.csv")}
    pk = Connector.objects.create(
        name="pages", adapter="table", settings=settings, website=website
    ).pk
    (tmp_path / "project.yml").write_text(dump())
    assert apply(tmp_path / "project.yml") == ["connector pages: unchanged"]

    shown = console.text("connectors_connector_edit", pk)
    typed = unescape(re.search(r'(?s)<textarea name="website".*?>(.*?)</textarea>', shown)[1])
    form = {"name": "renamed", "settings-path": settings["path"], "website": typed}
    assert "https://former.example" in console.post("connectors_connector_edit", pk, data=form)
    assert Connector.objects.get(name="renamed").website == website

    call_command("describe", "renamed")
    printed = capsys.readouterr().out
    assert "Sites: https://former.example\n" in printed
    assert "format json, the value: row id, no: row id)" in printed

    faulty = form | {"website": "site: https://a.example"}
    assert "Did you mean" in console.post("connectors_connector_edit", pk, data=faulty)
    console.post("connectors_connector_edit", pk, data=form | {"website": ""})
    assert Connector.objects.get().website == {}
