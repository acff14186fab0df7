from contextlib import nullcontext
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest

from connectors.adapters.wordpress import listing
from connectors.adapters.wordpress.source import WordPressSource
from connectors.conformance import CHECKS, Status, Subject
from connectors.errors import ItemError, Stop
from connectors.item import Item, Unseen
from tests.connectors.adapters.wordpress.stocked_site import stock
from tests.servers.proxy import Proxy, Reply


def source_of(site, **settings):
    return WordPressSource(WordPressSource.Settings.read(site.settings | settings))


def scan(site, **settings):
    """The items, and the reasons for what was not seen, both by id."""
    with source_of(site, **settings) as source:
        found = list(source.scan())
    items = {each.id: each for each in found if isinstance(each, Item)}
    unseen = {each.id: each.reason for each in found if isinstance(each, Unseen)}
    assert len(items) + len(unseen) == len(found)
    return items, unseen


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def account(site, role):
    password = site.php(f"""
        $id = wp_insert_user(['user_login' => '{role}', 'user_pass' => 'x', 'role' => '{role}']);
        echo WP_Application_Passwords::create_new_application_password($id, ['name' => 'M'])[0];
    """)
    return {"username": role, "password": password}


def original(site, id, **settings):
    with source_of(site, **settings) as source:
        [medium] = source.read([Item(id, "attachment", "", "")])
        if isinstance(medium, ItemError):
            raise medium
        return b"".join(medium.attachments[0].chunks())


@pytest.fixture(scope="module")
def stocked(new_module_wordpress):
    """No test changes it."""
    return stock(new_module_wordpress())


@pytest.fixture(scope="module")
def items(stocked):
    items, unseen = scan(stocked)
    assert not unseen
    return items


@pytest.fixture
def the(stocked, items):
    return lambda type, name: items[f"{type}:{stocked.numbers[name]}"]


@pytest.mark.parametrize("check", [each for each in CHECKS if not each.writes], ids=str)
def test_conformance(check, stocked):
    result = check.run(Subject(WordPressSource, lambda: nullcontext(stocked.settings)))
    assert result.status == Status.PASSED, result.message


def test_posts_are_raw_and_of_every_status_but_the_trash(stocked, items, the):
    article = the("post", "article")
    assert article.name == article.attributes["title"] == 'R&D &amp; "more"'
    assert article.attributes["content"] == r"[gallery] C:\new -- x"
    assert article.created == article.attributes["date"] == datetime(2020, 1, 1, tzinfo=UTC)
    assert (article.creator, article.path, article.whole) == ("ann", "/r-more", True)
    assert dict(article.references) == {
        "author": the("user", "ann").id,
        "category": the("category", "rd").id,
        "featured_media": the("attachment", "image").id,
    }
    statuses = {item.approval_status for item in items.values() if item.type == "post"}
    assert statuses == {"publish", "draft", "pending", "private", "future"}
    locked = the("post", "locked").attributes
    assert [locked[n] for n in ("content", "password", "protected")] == ["Inside", "opensesame", 1]
    assert "password" not in article.attributes
    assert ("parent", "page:2") in the("page", "child").references
    assert the("wp_block", "block").attributes["content"] == "B"
    assert the("wp_navigation", "navigation").name == "Navigation"


def test_names_are_as_they_were_typed(the):
    assert the("category", "rd").attributes["name"] == "R&D"
    assert the("user", "ann").attributes["name"] == "Ann & Co"
    assert the("comment", "comment").attributes["author_name"] == "B & B"


def test_a_plugins_types_statuses_and_fields_are_read_or_remarked_on(stocked, the):
    book = the("book", "book")
    meta = {name: value for name, value in book.attributes.items() if name.startswith("meta.")}
    assert meta == {"meta.isbn": "007", "meta.prizes": ["up", "up"]}
    assert book.references == [("author_term", the("author_term", "austen").id)]
    assert the("category", "rd").attributes["meta.colour"] == "red"
    with source_of(stocked) as source:
        assert source.remarks()[1:] == ["Fields that plugins add to book are not read: acf."]


def test_comments_are_threaded_and_know_their_posts_type(stocked, items, the):
    reply, pingback = the("comment", "reply"), the("comment", "pingback")
    assert reply.attributes["status"] == "hold"
    assert dict(reply.references) == {
        "post": the("page", "child").id,
        "parent": the("comment", "comment").id,
        "author": the("user", "ann").id,
    }
    assert pingback.attributes["type"] == "pingback"
    assert pingback.references == [("post", the("book", "book").id)]
    assert the("comment", "whisper").attributes["content"] == "Hi"
    assert f"comment:{stocked.numbers['spam']}" not in items


def test_menu_items_have_only_titles_and_urls_of_their_own(stocked, items, the):
    names = ("to_page", "to_private", "to_books", "to_term", "to_url")
    entries = [the("nav_menu_item", name) for name in names]
    assert [each.attributes["title"] for each in entries] == ["", "", "", "Labs", "Home"]
    urls = [each.attributes["url"] for each in entries if "url" in each.attributes]
    assert urls == [f"{stocked.url}/?a=1&b=2"]
    assert dict(entries[3].references) == {
        "menu": the("nav_menu", "menu").id,
        "object": the("category", "rd").id,
        "parent": entries[0].id,
    }
    assert the("nav_menu", "menu").attributes["locations"] == ["top"]
    assert f"nav_menu_item:{stocked.numbers['to_trash']}" not in items


def test_find_gives_what_exists_and_the_trash_on_request(stocked, the):
    reply, trashed = the("comment", "reply"), f"post:{stocked.numbers['trash']}"
    with source_of(stocked) as source:
        assert source.find([reply.id, trashed, "post:2", "post:999", "post:"]) == {reply.id: reply}
        assert list(source.find([trashed], trash=True)) == [trashed]


def test_a_medium_is_its_original_and_knows_its_copies(stocked, the):
    image, folder = the("attachment", "image"), f"{stocked.url}/wp-content/uploads"
    assert original(stocked, image.id) == (stocked.uploads / "café.jpg").read_bytes()
    assert {url: role for url, role in image.addresses.items() if "file" in role} == {
        f"{folder}/café.jpg": "file",
        f"{folder}/café-scaled.jpg": "file 400x267",
        f"{folder}/café-300x200.jpg": "file 300x200",
        f"{folder}/café-150x150.jpg": "file 150x150",
    }
    texts = [image.attributes[name] for name in ("filename", "caption", "description")]
    assert texts == ["café.jpg", "Caption", "About"]
    assert ("attached_to", the("page", "child").id) in image.references


def test_media_comes_only_from_hosts_that_the_settings_name(new_wordpress):
    site = stock(new_wordpress())
    id = f"attachment:{site.numbers['image']}"
    with Proxy(site.url) as cdn:
        offload = site.plugin(f"""add_filter('wp_get_attachment_url',
            fn($url) => str_replace(home_url(), '{cdn.url}', $url));""")
        with pytest.raises(ItemError, match=f"set `media_url` to {cdn.url}"):
            original(site, id)
        assert not cdn.requests
        assert original(site, id, media_url=cdn.url) == (site.uploads / "café.jpg").read_bytes()
        assert "authorization" not in cdn.requests[0].headers
    offload.unlink()
    (site.uploads / "café.jpg").unlink()
    with pytest.raises(ItemError, match=r"café\.jpg answered 404"):
        original(site, id)
    # Crops are saved under such a name, and `original_image` stays.
    (site.uploads / "café-e1700000000000.jpg").write_bytes(b"cropped")
    site.php(f"update_attached_file({site.numbers['image']}, 'café-e1700000000000.jpg');")
    assert original(site, id) == b"cropped"


def test_plain_permalinks_in_a_subfolder_work(new_wordpress):
    site = new_wordpress(proxied=True)
    site.php("$wp_rewrite->set_permalink_structure(''); flush_rewrite_rules(false);")

    def subfolder(request):
        if not request.path.startswith("/blog/"):
            return Reply(404)
        request.path = request.path.removeprefix("/blog")
        return None

    site.proxy.hook = subfolder
    items, unseen = scan(site, url=f"{site.url}/blog/wp-admin/edit.php")
    assert (len(items), unseen) == (6, {})
    assert next(iter(items["page:2"].addresses)) == f"{site.url}/?page_id=2"


def test_refusals_name_the_cause(stocked):
    with pytest.raises(Stop, match=r"password of 'admin'.*application password"):
        source_of(stocked, password="admin").check()
    for reply, cause in [
        (Reply(200, b"<html>Welcome"), "does not answer as WordPress does"),
        (Reply(200, b"[]"), "does not answer as WordPress does"),
        (Reply(404), "does not answer as WordPress does"),
        (Reply(401, b"<html>Staging"), "a sign-in of its own"),
        (Reply(200, b'Notice: x {"home":"","gmt_offset":0}'), "WP_DEBUG_DISPLAY"),
    ]:
        with Proxy(stocked.url, lambda _, r=reply: r) as other, pytest.raises(Stop, match=cause):
            source_of(stocked, url=other.url).check()


def test_what_an_account_may_not_list_is_unseen(new_wordpress):
    site = new_wordpress()
    with pytest.raises(Stop, match="may not edit anything"):
        source_of(site, **account(site, "subscriber")).check()
    author = account(site, "author")
    items, unseen = scan(site, **author)
    assert not items
    assert {"post:", "page:", "user:", "category:", "comment:"} <= set(unseen)
    assert all("administrator" in reason for reason in unseen.values())
    assert "Status is forbidden" in unseen["page:"]
    with source_of(site, **author) as limited, source_of(site) as full:
        assert isinstance(limited.find(["post:1"])["post:1"], ItemError)
        assert limited.store().scope != full.store().scope


def test_the_store_outlasts_its_content_but_not_a_new_installation(new_wordpress):
    site = new_wordpress()
    before = source_of(site).store()
    site.sql("DELETE FROM wp_posts; DELETE FROM wp_comments")
    assert source_of(site, url=f"{site.url}/wp-json/").store() == before
    assert source_of(site, **account(site, "administrator")).store().instance == before.instance
    site.plugin("add_action('init', fn() => register_post_type('book', ['show_in_rest' => true]));")
    site.sql("UPDATE wp_users SET user_registered = user_registered + INTERVAL 1 HOUR")
    after = source_of(site).store()
    assert after.instance != before.instance
    assert after.scope != before.scope


def test_a_stamp_moves_with_content_and_not_with_a_save(new_wordpress):
    site = stock(new_wordpress())
    draft, child = site.numbers["draft"], site.numbers["child"]
    site.sql("UPDATE wp_posts SET post_date = '2020-01-01', post_modified = '2020-01-01'")
    before, _ = scan(site)
    site.api.post(f"wp/v2/posts/{draft}", json={"title": "draft"}).raise_for_status()
    site.api.post("wp/v2/posts/1", json={"title": "Hello world!"}).raise_for_status()
    site.api.post(f"wp/v2/pages/{child}", json={"title": "A's", "slug": "a"}).raise_for_status()
    pending = f"wp/v2/posts/{site.numbers['pending']}"
    site.api.post(pending, json={"date": "2031-01-01T00:00:00"}).raise_for_status()
    after, _ = scan(site)
    assert after[f"post:{draft}"].created != before[f"post:{draft}"].created
    moved = {id for id in after if after[id].stamp != before[id].stamp}
    assert moved == {f"page:{child}", f"post:{site.numbers['pending']}"}


@pytest.mark.parametrize(
    ("route", "type", "table", "key"),
    [("posts", "post", "wp_posts", "ID"), ("categories", "category", "wp_terms", "term_id")],
)
@pytest.mark.pitfall("Paging over moving data")
def test_paging_loses_nothing_while_the_site_changes(
    new_wordpress, monkeypatch, route, type, table, key
):
    monkeypatch.setattr(listing, "PAGE_SIZE", 10)
    site = new_wordpress(proxied=True)
    add = {
        "post": "INSERT INTO wp_posts (ID) SELECT seq FROM seq_{0}_to_{1}",
        "category": "INSERT INTO wp_terms (term_id) SELECT seq FROM seq_{0}_to_{1};"
        "INSERT INTO wp_term_taxonomy (term_id, taxonomy)"
        " SELECT seq, 'category' FROM seq_{0}_to_{1}",
    }[type]
    add = f"SET sql_mode = ''; {add}"
    site.sql(add.format(101, 140))
    changes = [
        "DO 0",
        # The total stays the same.
        f"DELETE FROM {table} WHERE {key} IN (101, 102, 103); {add.format(141, 143)}",
        "DO 0",
        "DO 0",
        add.format(50, 55),
        "DO 0",
        "DO 0",
        f"DELETE FROM {table} WHERE {key} BETWEEN 2 AND 119",
    ]

    def change(request):
        if query(request)["rest_route"] == f"/wp/v2/{route}" and changes:
            site.sql(changes.pop(0))

    site.proxy.hook = change
    items, unseen = scan(site)
    assert not changes
    assert not unseen
    assert {f"{type}:{number}" for number in range(101, 144)} <= set(items)


def test_a_post_that_crashes_php_or_a_listing_that_fails_hides_nothing_else(new_wordpress):
    site = new_wordpress(proxied=True)
    site.plugin("add_filter('the_content', fn($text) => $text == 'crash' ? crash() : $text, 0);")
    site.sql("UPDATE wp_posts SET post_content = 'crash' WHERE ID = 2")
    site.proxy.hook = lambda r: Reply(500) if query(r)["rest_route"] == "/wp/v2/comments" else None
    items, unseen = scan(site)
    assert set(unseen) == {"page:2", "comment:"}
    assert set(items) == {"user:1", "category:1", "post:1", "page:3"}
