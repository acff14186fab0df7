"""What on the target stands for an item or an address of the source's."""

import re

import pytest

from tests.connectors.adapters.wordpress.driving import (
    column,
    pair,
    php,
    posts,
    run,
    terms,
    troubles,
)

pytestmark = pytest.mark.usefixtures("known_sites")


@pytest.mark.parametrize("plain", [False, True])
def test_only_addresses_that_every_site_has_move_to_the_new_one(engine, new_wordpress, plain):
    old, new = pair(engine, new_wordpress)
    paths = ["2020/01/", "2020/page/2", "feed/", "comments/feed/atom/", "search/a/"]
    always = ["?s=a&paged=2", "?feed=rss2", "wp-admin/"]
    others = ["files/a.pdf", "?pagename=about", "?s=a&cat=9", "2020/01/gone/", "comments/"]
    links = "".join(f'<a href="{old.url}/{each}">.</a>' for each in [*paths, *always, *others])
    php(old, f"$write('Links', ['post_content' => '{links}']);")
    if plain:
        new.php("update_option('permalink_structure', '');")

    run(engine)

    [content] = column(new, "SELECT post_content FROM wp_posts WHERE post_type = 'post'")
    assert re.findall(f'{new.url}/(.*?)"', content) == (always if plain else paths + always)


def test_a_draft_without_a_slug_is_adopted_if_it_is_the_same(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    for site in (old, new):
        php(
            site,
            """$write('Same', ['post_status' => 'draft']);
            $write('Other', ['post_status' => 'draft', 'post_content' => md5(home_url())]);""",
        )

    run(engine)

    assert [post[1:3] for post in posts(new)] == [("", "Other"), ("", "Other"), ("", "Same")]


def test_a_post_keeps_its_terms_while_one_has_not_arrived(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    n = php(old, "$n['post'] = $write('Post', ['tags_input' => 'old']);")
    run(engine)
    refusing = new.plugin("add_filter('pre_insert_term', fn() => new WP_Error('term_no', 'No'));")
    php(old, f"wp_set_post_tags({n['post']}, 'new');")

    assert "left out until" in troubles(run(engine))[f"post:{n['post']}"]
    assert posts(new)[0][11] == "category:uncategorized,post_tag:old"

    refusing.unlink()
    assert troubles(run(engine)) == {}
    assert posts(new) == posts(old)


def test_a_term_that_is_deleted_and_made_again_takes_its_namesake_over(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    n = php(old, "$n['post'] = $write('Post', ['tags_input' => 'news']);")
    run(engine, type="sync")
    php(
        old,
        f"""wp_delete_term(get_term_by('slug', 'news', 'post_tag')->term_id, 'post_tag');
        wp_insert_term('news', 'post_tag', ['description' => 'Anew']);
        wp_set_post_tags({n["post"]}, 'news');""",
    )

    assert troubles(run(engine, type="sync", allow_deletes=9)) == {}
    assert (posts(new), terms(new)) == (posts(old), terms(old))
