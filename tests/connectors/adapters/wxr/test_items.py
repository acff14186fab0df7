from datetime import UTC, datetime

from tests.connectors.adapters.wxr.exports import (
    SITE,
    Scanned,
    comment,
    element,
    medium,
    meta,
    named,
    post,
    term,
)

NO_GMT = {"post_date_gmt": "0000-00-00 00:00:00"}


def menu_item(id, menu, parent=0):
    return post(
        id,
        named(menu, "nav_menu"),
        meta("_menu_item_menu_item_parent", parent),
        type="nav_menu_item",
    )


def test_custom_fields_keep_their_repeats_and_only_they_are_meta(scan):
    fields = [("vote", "up"), ("vote", "up"), ("vote", "down"), ("_seo", " a "), ("_edit_last", 1)]
    items = scan(
        term(1, "news", meta("colour", "red", "term")),
        post(2, *(meta(*pair) for pair in fields), comment(3, meta("stars", 5, "comment"))),
    )
    held = {k: v for i in items.values() for k, v in i.attributes.items() if k.startswith("meta.")}
    assert held == {
        "meta.colour": "red",
        "meta.vote": ["up", "up", "down"],
        "meta._seo": " a ",
        "meta.stars": "5",
    }
    assert "editing marks (1): _edit_last." in items.remarks


def test_version_1_0_has_terms_and_authors_without_numbers(public_data):
    items = Scanned(public_data / "wxr/valid-wxr-1.0.xml")
    assert items.refers("category:~child", "parent") == ["category:~parent"]
    assert items["post:6"].references == [
        ("author", "user:~admin"),
        ("category", "category:~child"),
        ("post_tag", "post_tag:~chicken"),
        ("post_tag", "post_tag:~face"),
    ]
    assert items.refers("page:8", "parent") == ["page:10"]


def test_terms_and_authors_are_found_however_they_are_named(scan):
    items = scan(
        element("wp:author", author_id=7, author_login="ana"),
        term(1, "rd", term_name="R&amp;D"),
        post(2, "<category>R&amp;amp;D</category><category>Only Here</category>", creator="ana>"),
        post(3, named("late"), named("bo", "author"), creator="Bo"),
        term(4, "late", term_parent="R&amp;D"),
        term(4, "late", meta("colour", "red", "term")),
    )
    assert items["category:~rd"].name == "R&D"
    assert items.refers("post:2", "category") == ["category:~only-here", "category:~rd"]
    assert items["post:2"].creator == "ana"
    assert items["post:3"].references == [
        ("author", "user:~bo"),
        ("author_term", "author_term:~bo"),
        ("category", "category:~late"),
    ]
    assert items.refers("category:~late", "parent") == ["category:~rd"]
    assert items["category:~late"].attributes["meta.colour"] == "red"


def test_a_time_without_gmt_is_read_in_the_sites_zone(scan):
    records = post(1, status="draft", **NO_GMT), post(2), post(3, date="05/06/2020")
    items = scan(*records, timezone="Europe/Berlin")
    assert [item.created for item in items.values()] == [
        datetime(2020, 5, 6, 5, 8, 9, tzinfo=UTC),
        datetime(2020, 5, 6, 7, 8, 9, tzinfo=UTC),
        None,
    ]
    assert "cannot be read, and are left out (1): post:3." in items.remarks
    assert "timezone" not in items.remarks
    assert "`timezone` is not set (1): post:1." in scan(*records).remarks


def test_what_does_not_say_that_it_is_public_is_not(scan):
    items = scan(post(1, comment(2, approved=""), status=""))
    assert [item.approval_status for item in items.values()] == ["draft", "hold"]


def test_a_medium_has_the_status_of_its_post_and_a_missing_one_stays_referred_to(scan):
    items = scan(
        *(term(n, f"term-{n}") for n in (1, 2)),
        *(post(10 + n, type="attachment", status="inherit", post_parent=n) for n in range(3)),
        post(1, meta("_thumbnail_id", 99), status="private"),
        post(2, status="trash"),
    )
    statuses = [item.approval_status for item in items.values() if item.type == "attachment"]
    assert statuses == ["inherit", "private", "trash"]
    assert items.refers("post:1", "featured_media") == ["attachment:99"]


def test_a_medium_is_public_if_a_public_post_shows_it(scan):
    def attached(number, to=1):
        url = f"{SITE}/wp-content/uploads/{number}.jpg"
        return post(number, type="attachment", status="inherit", post_parent=to, attachment_url=url)

    shown = '<img src="/wp-content/uploads/11-30x20.jpg">[gallery ids="12"]'
    others = [
        *(*map(attached, range(10, 17)), attached(17, to=99)),
        post(2, meta("_thumbnail_id", 10), content=f'{shown}<!-- wp:block {{"ref":3}} /-->'),
        post(3, type="wp_block", content='[gallery ids="13"]'),
        post(4, type="wp_block", content='[gallery ids="14"]'),
        post(5, post_password="x", content='[gallery ids="15"]'),
    ]
    before = scan(post(1, status="pending", content='[gallery ids="16"]'), *others)
    after = scan(post(1), *others)

    ids = [f"attachment:{number}" for number in range(10, 18)]
    statuses = [before[id].approval_status for id in ids]
    assert statuses == [*["publish"] * 4, *["pending"] * 3, "unknown"]
    assert [id for id in ids if before[id].stamp != after[id].stamp] == ids[4:7]


def test_trash_and_spam_are_left_out_and_told_of(scan):
    items = scan(
        post(1, comment(1, approved="post-trashed"), type="page", status="trash"),
        post(2, status="auto-draft"),
        post(3, comment(2, approved="spam"), comment(3, parent=2), type="page", post_parent=1),
    )
    assert {id: item.references for id, item in items.items()} == {
        "page:3": [],
        "comment:3": [("post", "page:3")],
    }
    for told in ("trash (1): page:1", "trash (1): comment:1", "(1): post:2", "(1): comment:2"):
        assert told in items.remarks
    assert "(2): parent of page:3, parent of comment:3." in items.remarks


def test_repeated_and_missing_ids_lose_nothing_and_stay_in_any_order(scan):
    records = [
        post(1, comment(1, author="A"), title="Old", guid="a", date="2019-01-01 00:00:00"),
        post(1, comment(1, author="B"), title="New", guid="b"),
        post("", comment(0, author="C"), title="Bare", guid="c"),
        post("", title="Twin"),
        post("", title="Twin"),
        post("", title="Twin"),
        term(1, "one"),
        term(1, "other"),
    ]
    items = scan(*records)
    assert len(items) == 11
    assert items["post:1"].name == "Old"
    assert "Repeated ids, each kept as an item of its own (3)" in items.remarks
    assert "Without an id in the export, so given one (5)" in items.remarks
    assert scan(post("", title="Added"), *reversed(records)).items() > items.items()
    assert scan(*(record.replace("Bare", "Edited") for record in records)).keys() == items.keys()


def test_a_reference_to_a_repeated_id_goes_to_the_one_that_fits(scan):
    items = scan(
        post(1, comment(1, date="2001-01-01"), meta("_thumbnail_id", 1)),
        post(1, comment(1, date="2002-01-01"), comment(2, parent=1), type="page"),
        medium(1, "a.jpg"),
        post(2, type="page", post_parent=1),
        *(menu_item(3, menu) for menu in ("top", "side")),
        menu_item(4, "top", parent=3),
        menu_item(5, "side", parent=3),
    )
    assert items.refers("post:1", "featured_media") == ["attachment:1"]
    assert items.refers("page:2", "parent") == ["page:1"]
    for id, holder in [("comment:2", "post"), *((f"nav_menu_item:{n}", "menu") for n in (4, 5))]:
        [parent] = items.refers(id, "parent")
        assert items.refers(parent, holder) == items.refers(id, holder)
    for address in ("post:1", f"{SITE}/?p=1"):
        assert [id for id, i in items.items() if address in (i.addresses or ())] == ["attachment:1"]


def test_former_slugs_and_dates_are_addresses_unless_taken(scan):
    former = [("_wp_old_slug", "old"), ("_wp_old_slug", "taken"), ("_wp_old_date", "2019-01-02")]
    items = scan(
        post(1, *(meta(*pair) for pair in former), link=f"{SITE}/2020/05/new/", post_name="new"),
        post(2, post_name="taken"),
    )
    assert list(items["post:1"].addresses) == [
        *(f"{SITE}/{path}" for path in ("2020/05/new/", "?p=1", "2020/05/old/", "2019/01/new/")),
        "post:1",
    ]


def test_the_sites_are_its_own_and_its_medias_but_not_its_networks(scan):
    items = scan(
        medium(1, "2020/05/a.jpg"),
        medium(2, "2020/05/b.jpg", folder="https://old.files.example"),
        medium(3, "c.jpg", folder="https://stranger.example"),
    )
    assert items.description.sites == [SITE, "https://old.files.example"]
