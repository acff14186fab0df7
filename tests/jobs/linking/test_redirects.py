import csv
import stat

import pytest
from django.core.management import call_command

from audit.errors import Refused
from connectors.description import Store
from connectors.errors import ItemError
from connectors.item import Unseen
from connectors.models import Connector
from tests.jobs.websites import SiteAdapter


def test_each_url_that_an_item_has_or_had_leads_to_its_present_one(move):
    page = move.old.add("first")
    move.old.add("photo", type="image")
    move.old.listed["photo"] = {"/a.jpg": "file", "/a-s.jpg": "file 99x9", "/a-l.jpg": "file 900x9"}
    move.run()
    move.old.edit(page, slug="second")
    move.run()
    move.new.edit(move.new["second"].id, slug="café")
    writes = list(move.new.writes)

    assert move.redirects() == {
        "old.example/first/": "new.example/caf%C3%A9/",
        "old.example/second/": "new.example/caf%C3%A9/",
        "old.example/?p=1": "new.example/caf%C3%A9/",
        "old.example/a.jpg": "new.example/photo.jpg",
        "old.example/a-s.jpg": "new.example/photo-300x200.jpg",
        "old.example/a-l.jpg": "new.example/photo.jpg",
    }
    assert move.new.writes == writes


def test_what_cannot_be_redirected_is_listed_and_counted_by_its_reason(move):
    move.old.root = "https://old.example/blog"
    guids = ["https://elsewhere.example/?p=7", "https://old.example/blog2/?p=7", "https://[bad/"]
    move.add(["/a/", "/a/#comment-1", "/" + "é" * 600, *guids], "/b/")
    gone, _ = move.add("/gone/", "/gone/"), move.add("/other-job/", "/other-job/")
    move.old.listed["beside"] = {"https://old.example/uploads/a.jpg": "file"}
    move.old.add("beside", type="image")
    move.old.listed["nameless"], move.new.listed["nameless"] = ["/nameless/"], {"post:1": "id"}
    move.old.add("nameless")
    move.run(filter_after="name <> 'item-2'")
    move.run(name="other")
    del move.new.items[move.new[move.old.items[gone].name].id]

    assert move.redirects() == {
        "old.example/blog/a/": "new.example/b/",
        "old.example/uploads/a.jpg": "new.example/beside.jpg",
        "old.example/blog/a/#comment-1": "fragment",
        "old.example/blog/" + "%C3%A9" * 600: "unusable",
        "[bad/": "unusable",
        "elsewhere.example/?p=7": "foreign",
        "old.example/blog2/?p=7": "foreign",
        "old.example/blog/gone/": "absent",
        "old.example/blog/other-job/": "absent",
        "old.example/blog/nameless/": "no_url",
    }
    with move.map() as made:
        assert "Left out, foreign: 2." in " ".join(made.remarks())


def test_a_former_domain_gets_the_same_paths_unless_a_guid_there_is_another_items(move):
    move.add(["/a/", "/?p=1", "https://former.example/x/?p=2"], "/a/")
    move.add("/?p=2", "/b/")
    move.run()
    Connector.objects.filter(name="source").update(website={"sites": "https://former.example/x"})

    assert move.redirects() == {
        "old.example/a/": "new.example/a/",
        "old.example/?p=1": "new.example/a/",
        "old.example/?p=2": "new.example/b/",
        "former.example/x/a/": "new.example/a/",
        "former.example/x/?p=1": "new.example/a/",
        "former.example/x/?p=2": "new.example/a/",
    }


def test_what_is_private_on_either_side_gets_a_redirect_only_on_request(move):
    draft, _, published = (move.add(f"/?p={n}", f"/secret-{n}/") for n in (1, 2, 3))
    move.old.items[draft].approval_status = "draft"
    move.old.items[published].approval_status = "publish"
    for slug, post in {"veiled": draft, "shown": published}.items():
        medium = move.old.add(slug, type="image", cover=post)
        move.old.items[medium].approval_status = "inherit"
        move.old.listed[slug] = {f"/?attachment_id={slug}": "page", f"/{slug}.jpg": "file"}
    move.run()
    move.new["item-1"].approval_status = "a plugin's own"

    found = move.redirects()
    assert [url for url in found if found[url] == "private"] == [
        f"old.example/?{query}" for query in ("attachment_id=veiled", "p=1", "p=2")
    ]
    assert found["old.example/veiled.jpg"] == "new.example/veiled.jpg"
    assert move.redirects(private=True)["old.example/?p=1"] == "new.example/secret-1/"


@pytest.mark.parametrize("staged", [True, False])
def test_on_a_domain_that_is_taken_over_no_rule_loops_or_hides_the_new_site(move, staged):
    move.new.root = "https://staging.example/try" if staged else "http://www.old.example"
    options = {"root": "http://www.old.example"} if staged else {}
    move.new.add("about")
    move.new.listed["draft"] = ["/?p=102"]
    move.new.add("draft")
    move.add("/same", "/same/")
    move.add("/about/", "/about-2/")
    move.add("/one/", "/two/")
    move.add("/two/", "/three/")
    move.add(["/?p=101", "/?p=102", "/?p=9000", "/?story=5"], "/five/")
    move.run()

    five = "http://www.old.example/five/"
    expected = {
        "old.example/same": "same",
        "old.example/about/": "taken",
        "old.example/one/": "http://www.old.example/two/",
        "old.example/two/": "taken",
        "old.example/?p=101": "numbered",
        "old.example/?p=102": "taken",
        "old.example/?p=9000": "numbered",
        "old.example/?story=5": five,
    }
    assert move.redirects(**options) == expected
    expected |= {"old.example/?p=101": five, "old.example/?p=9000": five}
    assert move.redirects(**options, old_ids=True) == expected


def test_a_map_that_could_be_wrong_is_refused(move, monkeypatch):
    def refuses(words, **options):
        with pytest.raises(Refused, match=words):
            move.map(**options)

    move.old.add("page")
    move.engine.job()
    refuses("has brought nothing")
    move.run()
    for root in (
        "example.com",
        "https://a.example/?b",
        'https://a";b/',
        "https://ann:pw@a.example",
    ):
        refuses("is not the root of a site", root=root)
    move.engine.connect("plain", "memory", system="plain")
    move.run(target="plain")
    refuses("'plain' is no website")
    move.engine.job()
    monkeypatch.setattr(SiteAdapter, "scan", lambda _: [Unseen("page:", "It timed out.", True)])
    refuses("cannot see. It timed out", root="https://old.example")
    monkeypatch.setattr(SiteAdapter, "find", lambda _, ids: dict.fromkeys(ids, ItemError("500")))
    refuses("page:101 cannot be read")
    monkeypatch.setattr(SiteAdapter, "store", lambda _: Store("another"))
    refuses("motion reset job")
    move.engine.job(type="computation")
    refuses("Name a migration or a sync")


def test_the_command_writes_a_file_that_a_web_server_can_read(move, tmp_path, capsys):
    move.add(["/a/", "/a/#b"], "/b,c/")
    move.run()
    for name in ("map.csv", "map.conf"):
        options = ["--format", "apache"] * name.endswith("conf")
        call_command("redirects", "job", "--output", str(tmp_path / name), *options)

    assert list(csv.reader((tmp_path / "map.csv").read_text().splitlines())) == [
        ["old_url", "new_url"],
        ["https://old.example/a/", "https://new.example/b,c/"],
    ]
    (tmp_path / "usual").touch()
    assert (tmp_path / "map.conf").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert stat.S_IMODE((tmp_path / "map.csv").stat().st_mode) == 0o600
    assert "from old.example to https://new.example/: 1." in capsys.readouterr().err
    call_command("redirects", "job", "--format", "left-out")
    assert "https://old.example/a/#b,page:1,fragment" in capsys.readouterr().out
    with pytest.raises(Refused, match="--format csv, nginx or apache"):
        call_command("redirects", "job", "--output", str(tmp_path / "map.conf"))
