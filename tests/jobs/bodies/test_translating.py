import pytest

from connectors.errors import ItemError
from connectors.models import Connector
from jobs.models import Link
from jobs.proving import operations
from jobs.run import foreground, unresolved
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import rules

OLD, NEW = "https://old.example", "https://new.example/blog"


def link(url):
    return f'<a href="{url}">x</a>'


def report():
    listed = Link.objects.values_list("unresolved", flat=True)
    return sorted((each.text, each.reason) for text in listed for each in unresolved.loads(text))


def test_an_id_in_a_body_becomes_the_new_one_and_pulls_its_item_in(engine, sites):
    old, new = sites
    old.add("cat", type="image")
    old.add("unused", type="image")
    post = old.add("post", '[gallery  ids="1" columns=1]')
    assert engine.run(root_ids=[post]).counts == {"imported": 2}
    assert new.content("post") == '[gallery  ids="101" columns=1]'
    assert new.writes == ["cat", "post"]


@pytest.mark.pitfall("Nested references")
def test_an_image_three_levels_down_in_json_comes_along(engine, sites):
    old, new = sites
    old.add("cat", type="image")
    engine.run(root_ids=[old.add("post", data={"rows": [{"card": {"image": 1, "width": 1}}]})])
    assert new["post"].attributes["data"] == {"rows": [{"card": {"image": 101, "width": 1}}]}


def test_each_spelling_of_a_url_finds_its_item(engine, sites):
    old, new = sites
    old.add("café")
    old.add("cat", type="image")
    spellings = {
        f"{OLD}/café/": f"{NEW}/café/",
        "http://WWW.old.example:80/caf%C3%A9#top": f"{NEW}/café/#top",
        "//old.example/cafe\u0301?a=1&amp;b=2": f"{NEW}/café/?a=1&amp;b=2",
        f"{OLD}/?utm=x&amp;p=1": f"{NEW}/café/?utm=x",
        "/café/": "/blog/café/",
        "../café/": "/blog/café/",
        f"{OLD}/cat-300x200.jpg": f"{NEW}/cat-300x200.jpg",
        f"{OLD}/cat-150x100.jpg": f"{NEW}/cat-300x200.jpg",
        f"{OLD}/cat-900x600.jpg?v=2": f"{NEW}/cat.jpg?v=2",
        f"{OLD}/café/page/2/?a=1": f"{NEW}/café/page/2/?a=1",
        f"{OLD}/index.php?p=1": f"{NEW}/café/",
        OLD: f"{NEW}/",
    }
    others = [f"{OLD}.org/café/", "https://bold.example/café/", "https://else.example/?p=1", "?x=1"]
    spellings |= dict(zip(others, others, strict=True))
    old.add("post", "\n".join(map(link, spellings)))
    engine.run()
    assert new.content("post").split("\n") == list(map(link, spellings.values()))
    assert report() == []


def test_a_link_to_a_descendant_or_to_itself_is_filled_in_and_a_second_run_is_idle(engine, sites):
    old, new = sites
    top = old.add("a", link(f"{OLD}/a/b/c/") + link(f"{OLD}/a/"))
    old.add("c", parent=old.add("b", parent=top))
    execution = engine.run()
    assert (execution.counts, execution.actions) == ({"imported": 3}, {"create": 3})
    assert new.content("a") == link(f"{NEW}/a/b/c/") + link(f"{NEW}/a/")
    new.writes.clear()
    assert engine.run().counts == {"unchanged": 3}
    assert new.writes == report() == []


def test_a_linked_page_comes_along_only_where_the_job_follows_links(engine, sites):
    old, new = sites
    old.add("other")
    post = old.add("post", link(f"{OLD}/other/"))
    assert engine.run(root_ids=[post]).counts == {"imported": 1}
    assert (new.content("post"), report()) == (
        link(f"{OLD}/other/"),
        [(f"{OLD}/other/", "waiting")],
    )
    engine.run(root_ids=[post], references=["body_links"])
    assert (new.content("post"), report()) == (link(f"{NEW}/other/"), [])


def test_a_link_is_filled_in_when_another_job_brings_an_item_that_is_new(engine, sites):
    old, new = sites
    engine.run(root_ids=[old.add("post", link(f"{OLD}/files/x/"))])
    assert report() == [(f"{OLD}/files/x/", "unknown")]
    engine.run(name="later", root_ids=[old.add("x", parent=old.add("files"))])
    assert (new.content("post"), report()) == (link(f"{NEW}/files/x/"), [])


def test_a_url_without_an_item_moves_only_where_the_new_site_serves_it(engine, sites):
    old, new = sites
    old.add("post", link(f"{OLD}/2020/03/?s=a") + link(f"{OLD}/files/a.pdf") + link(f"{OLD}/?p=9"))
    execution = engine.run()
    assert new.content("post") == (
        link(f"{NEW}/2020/03/?s=a") + link(f"{OLD}/files/a.pdf") + link(f"{OLD}/?p=9")
    )
    assert [reason for _, reason in report()] == ["rebased", "unknown", "unknown"]
    assert "Links that are not resolved" in by_id(execution, "note")["page:1"]


def test_a_relative_link_that_names_no_item_stays_as_typed(engine, sites):
    old, new = sites
    old.add("post", '<del cite="deleted it">')
    engine.run()
    assert new.content("post") == '<del cite="deleted it">'


def test_a_post_arrives_without_its_failed_image_and_never_shows_a_stranger(engine, sites):
    old, new = sites
    image = old.add("cat", type="image")
    post = old.add("post", '[gallery ids="1,77"]', cover=image)
    child = old.add("child", parent=old.add("parent"))
    for slug in ("cat", "parent"):
        new.before[slug] = [ItemError("No.")]
    statuses = by_id(engine.run())
    assert (statuses[post], statuses[child]) == ("partially_imported", "failed_by_reference")
    assert new.content("post") == '[gallery ids="0,0"]'
    assert engine.run().counts == {"imported": 4}
    assert new.content("post") == f'[gallery ids="{new.number("cat")},0"]'
    assert report() == [("post 77", "unknown")]


@pytest.mark.parametrize("kind", ["migration", "sync"])
def test_links_follow_a_renamed_page_and_its_children(engine, sites, kind):
    old, new = sites
    top = old.add("a")
    old.add("b", parent=top)
    old.add("post", link(f"{OLD}/a/b/"))
    old.add("bystander", link(f"{OLD}/post/"))
    engine.run(type=kind)
    old.edit(top, slug="z")
    new.writes.clear()
    assert engine.run(type=kind).status == "completed"
    assert new.content("post") == link(f"{NEW}/z/b/")
    assert new.writes == ["z", "post"]


def test_links_follow_a_page_that_comes_back_from_the_trash(engine, sites):
    old, new = sites
    page = old.add("a")
    old.add("post", '[gallery id="1"]')
    engine.run(type="sync")
    trashed = old.items.pop(page)
    engine.run(type="sync", allow_deletes=1)
    old.items[page] = trashed
    engine.run(type="sync")
    assert new.content("post") == '[gallery id="103"]'


def test_a_former_domain_counts_where_the_connector_names_it(engine, sites):
    old, new = sites
    Connector.objects.filter(name="source").update(website={"sites": ["http://staging.example/x"]})
    old.add("a")
    old.add("post", link("http://staging.example/x/a/"))
    engine.run()
    assert new.content("post") == link(f"{NEW}/a/")


def test_a_body_that_a_rule_has_made_is_translated(engine, sites):
    old, new = sites
    old.add("a")
    old.add("post", link(f"{OLD}/a/"))
    engine.run(rules=rules(content="Concatenate(content, '!')"))
    assert new.content("post") == link(f"{NEW}/a/") + "!"


def test_a_comparison_and_a_proof_go_by_the_translated_body(engine, sites):
    old, _ = sites
    old.add("cat", type="image")
    old.add("post", '[gallery ids="1"]')
    job = engine.run().job
    assert engine.run(name="compare", type="comparison").counts == {"equal": 2}
    assert foreground.run(operations.reconcile(job)).counts == {"equal": 2}


def test_an_archive_keeps_bodies_and_addresses_for_the_next_leg(engine, sites, tmp_path):
    old, new = sites
    engine.connect("archive", "offline", path=tmp_path / "archive")
    old.add("cat", type="image")
    old.add("post", f'[gallery ids="1"] <img src="{OLD}/cat.jpg">')
    assert engine.run(name="out", target="archive").counts == {"imported": 2}
    assert engine.run(source="archive").counts == {"imported": 2}
    assert new.content("post") == f'[gallery ids="101"] <img src="{NEW}/cat.jpg">'
