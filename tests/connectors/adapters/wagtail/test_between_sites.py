from datetime import UTC, datetime

import pytest

from connectors.adapters.wagtail import WagtailAdapter
from connectors.description import Description, Store
from connectors.item import Item
from connectors.writing import Change, Transfer
from jobs import operations
from jobs.undo.operations import undo
from tests.connectors.adapters.wagtail.sites import (
    BLOCKS,
    HOME,
    block,
    blocks,
    connect,
    done,
    edit,
    numbers,
    page,
    read,
    restricted_collection,
    snippet,
    titles,
    troubles,
    upload,
)
from tests.jobs.conftest import by_id
from tests.wxr_media import stand_in

LOST_DATE = "home.Article has no writable field for first_published_at."


@pytest.fixture
def sites(engine, new_wagtail):
    old, new = new_wagtail(), new_wagtail(proxied=True)
    connect(engine, source=old, target=new)
    return old, new


def writes(site):
    return [request for request in site.proxy.requests if request.method not in ("GET", "HEAD")]


def test_a_site_arrives_among_items_with_the_same_ids(engine, sites):
    old, new = sites
    page(new, "Theirs", slug="guide")
    upload(new, "theirs.png"), upload(new, "theirs.pdf")
    snippet(new, "Advert", text="Theirs"), snippet(new, "Category", name="Theirs")
    image = upload(old, "cat.png", description="A cat", focal_point_x=3)
    document, advert = upload(old, "terms é.pdf"), snippet(old, "Advert", text="Buy")
    pets = snippet(old, "Category", name="Pets")
    cats = snippet(old, "Category", name="Cats", parent_id=pets)
    notice = f'<p><a linktype="document" id="{document}">Terms</a></p>'
    snippet(old, "Notice", text=notice, meta={"action": "publish"})
    snippet(old, "Notice", text="<p>Not yet</p>")
    guide = page(old, "Guide", image_id=image, categories=[cats], tags=["a, b", "c"])
    deep = page(old, "Deep", guide, date="2020-02-29")
    card = {"text": f'<p><a linktype="page" id="{deep}">In</a></p>', "page": deep, "image": image}
    edit(
        old,
        guide,
        body=f'<embed embedtype="image" id="{image}" format="left" alt="Cat"/>'
        f'<p><a linktype="page" id="{deep}">Down</a> <a href="{old.url}/guide/deep/#x">URL</a></p>',
        stream=[
            block("page", deep),
            block("document", document),
            block("advert", advert),
            block("count", 1),
            block("figure", {"image": image, "alt_text": "Cat", "decorative": False}),
            block("section", {"heading": "Cards", "cards": [card]}),
        ],
        links=[{"label": "Home", "page_id": HOME}, {"label": "Deep", "page_id": deep}],
    )
    edit(old, deep, live=False, title="Deeper", image_id=image)

    first = engine.run()

    assert troubles(first) == {
        f"page:{guide}": f"{LOST_DATE} Its slug is guide-2, since guide is taken.",
        f"page:{deep}": LOST_DATE,
    }
    there = numbers(new)
    assert titles(new, live=True) == ["Deep", "Guide", "Home", "Root", "Theirs"]
    arrived, to = read(new, there["Guide"]), there["Deep"]
    assert (arrived["image"]["id"], sorted(arrived["tags"])) == (2, ["a, b", "c"])
    assert [(each["name"], each["parent"]["id"]) for each in arrived["categories"]] == [("Cats", 2)]
    assert [link["page"]["id"] for link in arrived["links"]] == [HOME, to]
    assert 'format="left" id="2"' in arrived["body"]
    assert f'<a linktype="page" id="{to}">' in arrived["body"]
    assert f'href="{new.url}/guide-2/deep/#x"' in arrived["body"]
    *simple, (_, section) = blocks(arrived)
    assert simple == [
        *(("page", to), ("document", 2), ("advert", 2), ("count", 1)),
        ("figure", {"image": 2, "alt_text": "Cat", "decorative": False}),
    ]
    assert (section["cards"][0]["page"], section["cards"][0]["image"]) == (to, 2)
    assert f'id="{to}"' in section["cards"][0]["text"]
    live, draft = read(new, to), read(new, to, "draft")
    assert (live["meta"]["parent"]["id"], live["date"]) == (there["Guide"], "2020-02-29")
    assert (live["image"], draft["title"], draft["image"]["id"]) == (None, "Deeper", 2)
    notices = done(new.api.get("snippets/home.Notice/"))["items"]
    assert {(each["live"], 'id="2"' in each["text"]) for each in notices} == {
        (True, True),
        (False, False),
    }
    assert (new.media / "original_images/cat.png").read_bytes() == stand_in("cat.png")
    assert done(new.api.get("images/2/"))["description"] == "A cat"

    new.proxy.requests.clear()
    assert set(by_id(engine.run()).values()) == {"unchanged"}
    assert not writes(new)
    assert set(by_id(engine.then(operations.verify, first)).values()) == {"equal"}

    assert not troubles(engine.then(undo, first))
    assert titles(new) == ["Home", "Root", "Theirs"]
    assert (titles(new, "Image"), titles(new, "Document")) == (["theirs.png"], ["theirs.pdf"])


def test_a_sync_follows_edits_moves_and_deletes_and_undo_takes_them_back(engine, sites):
    old, new = sites
    image = upload(old, "cat.png")
    one, two, three = (page(old, title) for title in ("One", "Two", "Three"))
    embed = f'<embed embedtype="image" id="{image}" format="left" alt="Cat"/>'
    gone = page(old, "Gone", one, image_id=image, body=embed)
    engine.run(type="sync")
    edit(old, one, title="First")
    move = {"destination_id": one, "position": "last-child"}
    done(old.api.post(f"pages/{two}/actions/move/", json=move))
    done(old.api.post(f"pages/{three}/actions/unpublish/"))
    done(old.api.delete(f"pages/{gone}/")), done(old.api.delete(f"images/{image}/"))

    synced = engine.run(type="sync")

    assert titles(new, live=True) == ["First", "Home", "Root", "Two"], troubles(synced)
    assert read(new, numbers(new)["Two"])["meta"]["html_url"] == f"{new.url}/one/two/"
    assert not titles(new, "Image")

    undone = engine.then(undo, synced)

    assert titles(new, live=True) == ["Gone", "Home", "One", "Root", "Three", "Two"], troubles(
        undone
    )
    assert titles(new, depth=4) == ["Gone"]
    back, cat = read(new, numbers(new)["Gone"]), numbers(new, "Image")["cat.png"]
    assert back["image"]["id"] == cat != image
    assert f'id="{cat}"' in back["body"]


def test_others_drafts_children_and_uses_are_safe(engine, sites):
    old, new = sites
    image, drafted, parent = upload(old, "cat.png"), page(old, "Drafted"), page(old, "Parent")
    engine.run(type="sync")
    there = numbers(new)
    edit(new, there["Drafted"], live=False, body="<p>Their draft</p>")
    page(new, "Theirs", there["Parent"], stream=[block("image", 1)])
    edit(old, drafted, title="Edited")
    done(old.api.delete(f"pages/{parent}/")), done(old.api.delete(f"images/{image}/"))
    new.proxy.requests.clear()

    statuses = by_id(engine.run(type="sync"))

    assert statuses == {
        f"page:{drafted}": "conflict",
        f"page:{parent}": "orphaned",
        f"image:{image}": "orphaned",
    }
    assert not writes(new)


def test_an_update_leaves_the_rest_of_a_draft_unpublished(new_wagtail):
    site = new_wagtail()
    number = page(site, "One", body="<p>Live</p>")
    edit(site, number, live=False, title="Their title", body="<p>Their draft</p>")
    item = Item("a", "home.Article", "a", "", approval_status="live", attributes={"title": "Ours"})
    transfer = Transfer("0", datetime.now(UTC), Description(), Store(""))

    with WagtailAdapter(WagtailAdapter.Settings.read(site.settings), transfer=transfer) as target:
        [(id, existing)] = target.find([f"page:{number}"]).items()
        target.write([Change(item, id, existing)])

    live, draft = read(site, number), read(site, number, "draft")
    assert (live["title"], draft["title"]) == ("Ours", "Ours")
    assert ">Live<" in live["body"]
    assert ">Their draft<" in draft["body"]


def test_nothing_arrives_more_open_than_it_was(engine, sites):
    old, new = sites
    secret, locked, _ = page(old, "Secret"), page(old, "Locked"), page(old, "Draft", live=False)
    inside, withdrawn = page(old, "Inside", secret), page(old, "Withdrawn")
    done(old.api.post(f"pages/{withdrawn}/actions/unpublish/"))
    old.python(f"""
        PageViewRestriction.objects.create(page_id={secret}, restriction_type="login")
        PageViewRestriction.objects.create(page_id={locked}, restriction_type="password")
    """)
    staff = restricted_collection(old)
    upload(old, "staff.png", staff), upload(old, "staff.pdf", staff)

    errors = troubles(engine.run())

    assert titles(new, live=False) == ["Draft", "Inside", "Locked", "Secret", "Withdrawn"]
    restricted = {id for id, error in errors.items() if "cannot restrict" in error}
    assert restricted == {f"page:{number}" for number in (secret, locked, inside)}
    assert "`private_collection`" in errors["image:1"]
    assert "private collection" in errors["document:1"]
    only = {"root_ids": ["image:1"]}
    errors = troubles(engine.run(target_options={"private_collection": 1}, **only))
    assert "visitors can see collection 1" in errors["image:1"]
    assert not titles(new, "Image")
    hidden = restricted_collection(new)
    assert not troubles(engine.run(target_options={"private_collection": hidden}, **only))
    assert titles(new, "Image", collection=hidden) == ["staff.png"]


def test_an_id_is_never_written_untranslated(engine, sites):
    old, new = sites
    page(new, "Theirs"), page(new, "Also theirs")
    other = page(old, "Other")
    text = f'<p>See <a linktype="page" id="{other}">other</a>.</p>'
    teaser = {"text": "Needs its page", "page": other}
    own = page(
        old, "Own", stream=[block("page", other), block("count", 4), block("teaser", teaser)]
    )
    old.python(f"Article.objects.filter(pk={own}).update(body={'<h1>Top</h1>' + text!r})")
    only = {"root_ids": [f"page:{own}"], "target_options": {"root": "/theirs/"}}

    engine.connect("source", "wagtail", **old.settings)
    assert "{page: page} or {page: number}" in troubles(engine.run(**only))[f"page:{own}"]

    engine.connect("source", "wagtail", **old.settings, blocks=BLOCKS)
    assert "Wagtail took <h1> out" in troubles(engine.run(**only))[f"page:{own}"]
    arrived = read(new, numbers(new)["Own"])
    assert arrived["meta"]["html_url"] == f"{new.url}/theirs/own/"
    assert arrived["body"].endswith(">See other.</p>")
    assert blocks(arrived) == [("count", 4)]

    engine.run(**only | {"root_ids": [f"page:{other}"]})
    to = numbers(new)["Other"]
    filled = [("page", to), ("count", 4), ("teaser", teaser | {"page": to})]
    assert blocks(read(new, arrived["id"])) == filled


def test_a_replaced_file_arrives_as_a_new_image(engine, sites):
    old, new = sites
    page(old, "One", image_id=upload(old, "cat.png"))
    engine.run(type="sync", target_options={"adopt_home": False})
    assert read(new, numbers(new)["One"])["meta"]["html_url"] == f"{new.url}/home/one/"
    (old.media / "original_images/dog.png").write_bytes(stand_in("dog.png"))
    old.python("Image.objects.update(file='original_images/dog.png')")

    synced = engine.run(type="sync")

    [image] = done(new.api.get("images/"))["items"]
    assert image["meta"]["download_url"].endswith("/dog.png"), troubles(synced)
    assert read(new, numbers(new)["One"])["image"]["id"] == image["id"]


def test_what_is_identical_is_adopted(engine, sites):
    old, new = sites
    page(new, "Theirs"), upload(new, "theirs.png"), snippet(new, "Advert", text="Theirs")
    for site, word in zip(sites, ("ours", "theirs"), strict=True):
        adverts = [snippet(site, "Advert", text=text) for text in ("Twice", "Twice", "Buy")]
        stream = [block("advert", adverts[2])]
        same = page(site, "Same", image_id=upload(site, "cat.png"), stream=stream)
        page(site, "Below", same, body="<p>Text</p>")
        page(site, "Namesake", body=f"<p>{word}</p>")
        upload(site, "terms.pdf", content=word.encode())

    first = engine.run()

    created = {id for id, action in by_id(first, "action").items() if action == "create"}
    assert created == {f"page:{numbers(old)['Namesake']}", "document:1"}
    assert not troubles(engine.then(undo, first))
    assert titles(new) == ["Below", "Home", "Namesake", "Root", "Same", "Theirs"]
