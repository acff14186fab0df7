"""WordPress's own theme test data goes into one site, and that site into a second."""

import re
from collections import Counter
from urllib.parse import urldefrag, urljoin

import httpx
import pytest
from lxml import etree, html

from jobs.undo.operations import undo
from tests.connectors.adapters.wordpress.driving import (
    EMPTY,
    actions,
    column,
    comments,
    connect,
    menu_items,
    php,
    posts,
    route_of,
    run,
    terms,
    troubles,
)
from tests.wxr_media import make_uploads

# The second site's own posts, comments, terms and users have the numbers that the first one's do.
STRANGERS = """
INSERT INTO wp_posts (ID, post_title, post_name, post_date, post_date_gmt, post_author, post_status,
    post_content, post_excerpt, to_ping, pinged, post_content_filtered)
SELECT seq, 'stranger', CONCAT('stranger-', seq), '1999-01-01', '1999-01-01', 1, 'private',
    '', '', '', '', '' FROM seq_1_to_250;
INSERT INTO wp_comments (comment_post_ID, comment_author, comment_content, comment_date_gmt)
SELECT 1, 'stranger', seq, '1999-01-01' FROM seq_1_to_40;
INSERT INTO wp_terms (name, slug) SELECT 'stranger', CONCAT('stranger-', seq) FROM seq_1_to_200;
INSERT INTO wp_term_taxonomy (term_id, taxonomy, description)
SELECT term_id, 'post_tag', '' FROM wp_terms WHERE name = 'stranger';
INSERT INTO wp_users (user_login) SELECT CONCAT('stranger-', seq) FROM seq_1_to_3
"""
EXPORTED = [58 + 21 + 37, 33, 68 + 114 + 6, 70]
MEDIA_IDS = re.compile(
    r'wp-image-(\d+)|attachment_(\d+)|\bids="([\d, ]+)"|"ids":\[([\d,"]+)\]|"(?:id|mediaId)":(\d+)'
)


def state(site):
    parts = (posts, comments, terms, menu_items, shown_media)
    rows = ((part.__name__, *row) for part in parts for row in part(site))
    return Counter(row for row in rows if "stranger" not in row)


def shown_media(site):
    """For each post, the media that its galleries and images name by number."""
    names = dict(site.sql("SELECT ID, post_name FROM wp_posts"))
    rows = site.sql(
        "SELECT post_name, HEX(post_content) FROM wp_posts WHERE post_type IN ('post', 'page') "
        "AND post_status = 'publish' ORDER BY 1"
    )
    return [
        (slug, " ".join(names.get(number, "0") for number in re.findall(r"\d+", str(found))))
        for slug, content in rows
        if (found := MEDIA_IDS.findall(bytes.fromhex(content).decode()))
    ]


def exported(export):
    """What the file itself says of its posts and pages, in the form of `driving.posts`."""
    items = list(etree.parse(export).iterfind("channel/item"))
    slugs = {item.findtext("{*}post_id"): item.findtext("{*}post_name") for item in items}
    for item in items:
        if item.findtext("{*}post_type") in ("post", "page"):
            meta = {m.findtext("{*}meta_key"): m.findtext("{*}meta_value") for m in item}
            named = {f"{c.get('domain')}:{c.get('nicename')}" for c in item.iterfind("category")}
            yield (
                *(item.findtext(f"{{*}}{name}") for name in ("post_type", "post_name")),
                "any"
                if item.findtext("{*}status") == "draft"
                else item.findtext("{*}post_date_gmt"),
                slugs.get(item.findtext("{*}post_parent"), "NULL"),
                sorted(named),
                slugs.get(meta.get("_thumbnail_id"), "NULL"),
                len(item.findall("{*}comment")),
            )


def imported(site):
    counts = "SELECT post_name, COUNT(*) FROM wp_comments JOIN wp_posts ON ID = comment_post_ID"
    said = dict(site.sql(f"{counts} GROUP BY 1"))
    for post in posts(site, "post_type IN ('post', 'page')"):
        named = sorted(set(post[11].split(",")) - {"NULL"})
        yield (*post[:2], post[4], post[10], named, post[12], int(said.get(post[1], 0)))


def crawl(site, visitor):
    """The text of each published post and page, and all links in it that stay on the site."""
    pages, links = [], set()
    for base in ("posts", "pages"):
        for post in site.api.get(f"wp/v2/{base}?per_page=100&_fields=link").json():
            pages.append(visitor.get(post["link"]).raise_for_status().text)
            tree = html.fromstring(pages[-1])
            sized = (each.split()[0] for s in tree.xpath("//@srcset") for each in s.split(", "))
            for link in (*tree.xpath("//body//@href | //body//@src"), *sized):
                links.add(urldefrag(urljoin(post["link"], link)).url)
    return pages, {link for link in links if link.startswith(f"{site.url}/")}


@pytest.mark.usefixtures("known_sites")
def test_a_site_moves_whole_stays_in_step_and_is_taken_back(
    engine, new_wordpress, public_data, tmp_path
):
    [export] = public_data.glob("wxr/**/theme-unit-test-data.xml")
    make_uploads(export, tmp_path / "uploads")
    first, second = new_wordpress(), new_wordpress(proxied=True)
    first.sql(EMPTY)
    second.sql(f"{EMPTY}; SET sql_mode = ''; {STRANGERS}")
    strangers = posts(second)
    engine.connect("export", "wxr", path=export, uploads=str(tmp_path / "uploads"))
    connect(engine, "source", first)
    connect(engine, "target", second)

    remarks = troubles(run(engine, name="import", source="export", target="source"))

    known = "partially_imported: (WordPress made its (filename|type)|.*`: enclosure)"
    # WordPress takes the misspelt `hhttps:` out of a link in that comment.
    assert [id for id, text in remarks.items() if not re.match(known, text)] == ["comment:881"]
    assert sorted(imported(first)) == sorted(exported(export))

    assert run(engine, type="sync").status == "completed"

    moved = state(first)
    assert state(second) == moved
    counts = Counter(part for part, *_ in moved.elements())
    assert [counts[part] for part in ("posts", "comments", "terms", "menu_items")] == EXPORTED
    # The export lacks the last image, 763, whose number must not go to a stranger.
    tiles = "100_5540 dcp_2082 dsc03149 dsc09114 michelle_049 0"
    assert ("shown_media", "post-format-gallery-tiled", tiles) in moved
    assert posts(second, "post_title = 'stranger'") == strangers

    with httpx.Client(trust_env=False) as visitor:
        pages, links = crawl(second, visitor)
        assert len(pages) > 70
        assert not [page for page in pages if first.url.removeprefix("http://") in page]
        links = {link for link in links if "replytocom" not in link}
        assert len([link for link in links if "/uploads/" in link]) > 30
        broken = [link for link in links if visitor.head(link).is_error]
        old_links = (link.replace(second.url, first.url) for link in broken)
        assert [link for link in old_links if not visitor.head(link).is_error] == []

    second.proxy.requests.clear()
    assert actions(run(engine, name="import", source="export", target="source")) == {}
    assert actions(run(engine, type="sync")) == {}
    assert not any(map(route_of, second.proxy.requests))

    php(
        first,
        """
        $id = fn($slug) => get_page_by_path($slug, OBJECT, ['post', 'page'])->ID;
        wp_update_post(['ID' => $id('template-sticky'), 'post_title' => 'Edited',
            'post_status' => 'private', 'post_category' => [1]]);
        wp_trash_post($id('template-comments'));
        wp_trash_post($id('page-b'));
        wp_delete_attachment(get_post_thumbnail_id($id('markup-image-alignment')));
        wp_delete_term(get_term_by('slug', 'edge-case', 'post_tag')->term_id, 'post_tag');
        $say($write('New', ['comment_status' => 'closed']), 'New too');
        """,
    )
    trashed = "SELECT ID FROM wp_posts WHERE post_name LIKE 'template-comments%' ORDER BY 1"
    numbers = column(second, trashed)

    synced = run(engine, type="sync", allow_deletes=99)

    assert troubles(synced) == {}
    edited = state(first)
    assert state(second) == edited
    assert edited != moved
    assert len(posts(second, "post_status = 'trash'")) == 2

    assert troubles(engine.then(undo, synced)) == {}
    assert state(second) == moved
    assert column(second, trashed) == numbers
