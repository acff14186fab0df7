"""Trash and deletes, on either site."""

import pytest

from jobs.undo.operations import undo
from tests.connectors.adapters.wordpress.driving import (
    actions,
    column,
    comments,
    pair,
    php,
    posts,
    run,
    terms,
    troubles,
)

pytestmark = pytest.mark.usefixtures("known_sites")

UNSEEN = """add_action('init', fn() => register_post_type('recipe',
    ['supports' => ['title', 'author'], 'taxonomies' => ['post_tag']]));"""
# The id of the post with that title, whatever its type.
TITLED = """$titled = fn($title) => (int) $wpdb->get_var(
    "SELECT ID FROM wp_posts WHERE post_title = '$title' AND post_type <> 'revision'");"""


def sync(engine):
    return run(engine, type="sync", allow_deletes=99)


def test_an_undo_spares_what_others_use_out_of_sight(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    new.plugin(UNSEEN)
    n = php(
        old,
        """
        foreach (['unseen', 'binned', 'free'] as $tag)
            $n["post_tag:$tag"] = wp_insert_term($tag, 'post_tag')['term_id'];
        foreach (['gallery', 'img', 'binned', 'free'] as $name)
            $n["attachment:$name"] = $upload("$name.jpg");
        $n['wp_block:'] = $write('Block', ['post_type' => 'wp_block']);
        $id = $write('Ours', ['tags_input' => 'free', 'post_author' => $person('ann')]);
        set_post_thumbnail($id, $n['attachment:free']);
        """,
    )
    # Our post then goes to the trash before its author, tag and image come up.
    first = run(engine, batch_size=3)
    php(
        new,
        TITLED
        + """
        $write('Soup', ['post_type' => 'recipe', 'tags_input' => 'unseen',
            'post_author' => get_user_by('login', 'ann')->ID]);
        $write('Theirs', ['post_content' => "[gallery ids={$titled('gallery.jpg')}]"
            . '<img src="' . wp_get_attachment_url($titled('img.jpg')) . '">'
            . '<!-- wp:block {"ref":' . $titled('Block') . '} /-->']);
        $id = $write('Binned', ['tags_input' => 'binned']);
        set_post_thumbnail($id, $titled('binned.jpg'));
        wp_trash_post($id);
        $wpdb->update('wp_posts', ['post_modified_gmt' => '2021-01-01'], ['ID' => $id]);
        """,
    )

    found = troubles(engine.then(undo, first))

    ids = {name: f"{name.partition(':')[0]}:{number}" for name, number in n.items()}
    assert found.keys() == {id for name, id in ids.items() if not name.endswith("free")}
    assert "a recipe that the REST API does not show" in found[ids["post_tag:unseen"]]
    assert [(post[2], post[9], post[11]) for post in posts(new, "post_type = 'recipe'")] == [
        ("Soup", "admin", "post_tag:unseen")
    ]
    assert column(new, "SELECT user_login FROM wp_users") == ["admin"]
    assert [term[1] for term in terms(new)] == ["uncategorized", "binned", "unseen"]


def test_what_the_targets_owner_threw_away_is_a_conflict(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    php(
        old, "$say($write('Libel'), 'True'); $say($id = $write('Fine'), 'Pills'); $say($id, 'Bah');"
    )
    run(engine)
    php(new, TITLED + "wp_trash_post($titled('Libel'));")
    php(
        new,
        """foreach (get_comments() as $c)
            $c->comment_content == 'Pills' ? wp_spam_comment($c) : wp_trash_comment($c);""",
    )

    found = troubles(run(engine))

    assert [text.partition(":")[0] for text in found.values()] == ["conflict"] * 4
    assert ([post[2] for post in posts(new)], comments(new)) == (["Fine"], [])


def test_a_post_that_a_visitors_comment_holds_keeps_its_other_comments(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    n = php(old, "$say($n['post'] = $write('Talk'), 'Ours');")
    sync(engine)
    php(new, TITLED + "$say($titled('Talk'), 'Theirs');")
    before = posts(new), comments(new)
    php(old, f"wp_trash_post({n['post']});")

    assert "It is still public" in troubles(sync(engine))[f"post:{n['post']}"]
    assert (posts(new), comments(new)) == before

    php(old, f"wp_untrash_post({n['post']}); wp_publish_post({n['post']});")
    php(old, f"wp_update_post(['ID' => {n['post']}, 'post_content' => 'Corrected']);")
    assert troubles(sync(engine)) == {}
    assert (posts(new), comments(new)) == before
    assert actions(sync(engine)) == {}

    php(old, f"wp_trash_post({n['post']});")
    php(new, TITLED + "wp_trash_post($titled('Talk'));")
    assert troubles(sync(engine)) == {}


def test_what_hangs_on_something_in_the_sources_trash_arrives_without_it(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    n = php(
        old,
        """
        $n['page'] = $page = $write('Parent', ['post_type' => 'page']);
        $write('Child', ['post_type' => 'page', 'post_parent' => $page]);
        set_post_thumbnail($post = $write('Post'), $upload('a.jpg', $page));
        $upload('b.jpg', $page);
        $say($post, 'Reply', ['comment_parent' => $rude = $say($post, 'Rude')]);
        wp_trash_post($page); wp_spam_comment($rude);
        """,
    )

    first = sync(engine)

    assert troubles(first) == {}
    assert "in the trash are dropped: 4." in " ".join(first.notes)
    assert [(post[2], post[3], post[10]) for post in posts(new)] == [
        *(("a.jpg", "inherit", "NULL"), ("b.jpg", "private", "NULL")),
        *(("Child", "publish", "NULL"), ("Post", "publish", "NULL")),
    ]
    assert actions(sync(engine)) == {}

    php(old, f"wp_untrash_post({n['page']}); wp_publish_post({n['page']});")
    assert troubles(sync(engine)) == {}
    assert posts(new) == posts(old)


def test_a_replaced_file_arrives_as_a_new_medium(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    n = php(
        old,
        """$url = wp_get_attachment_url($n['image'] = $upload('a.jpg'));
        set_post_thumbnail($write('Post', ['post_content' => "<img src='$url'>"]), $n['image']);""",
    )
    sync(engine)
    [before] = [file.read_bytes() for file in new.uploads.rglob("*.jpg")]
    php(
        old,
        """imagejpeg(imagecreatetruecolor(9, 9), $file = get_attached_file({image}));
        wp_update_attachment_metadata({image}, wp_generate_attachment_metadata({image}, $file));
        """.format(**n),
    )

    second = sync(engine)

    [remark] = troubles(second).values()
    assert remark.endswith("WordPress made its filename 'a-1.jpg', not 'a.jpg'.")
    [file], [post] = new.uploads.rglob("*.jpg"), new.api.get("wp/v2/posts").json()
    assert file.read_bytes() == next(old.uploads.rglob("a.jpg")).read_bytes()
    assert (
        new.api.get(f"wp/v2/media/{post['featured_media']}")
        .json()["source_url"]
        .endswith(file.name)
    )
    assert file.name in post["content"]["rendered"]
    assert actions(sync(engine)) == {}

    assert troubles(engine.then(undo, second)) == {}
    assert [file.read_bytes() for file in new.uploads.rglob("*.jpg")] == [before]
