import pytest

from connectors.errors import Refused
from jobs.undo.operations import undo
from tests.connectors.adapters.wordpress.driving import (
    EMPTY,
    actions,
    column,
    comments,
    connect,
    menu_items,
    pair,
    php,
    posts,
    run,
    terms,
    troubles,
)
from tests.connectors.adapters.wordpress.stocked_site import PLUGIN, stock
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set
from tests.wxr_media import stand_in

pytestmark = pytest.mark.usefixtures("known_sites")

# Notes what a visitor could see, after each request.
WATCH = """
add_action('shutdown', function () {
    global $wpdb;
    $seen = $wpdb->get_col("SELECT comment_content FROM wp_comments WHERE comment_approved = '1'");
    foreach ($wpdb->get_results('SELECT * FROM wp_posts') as $p)
        if (get_post_status($p->ID) == 'publish' && !$p->post_password) $seen[] = $p->post_title;
    file_put_contents(ABSPATH . 'seen', implode("\n", $seen) . "\n", FILE_APPEND);
});
"""


@pytest.mark.pitfall("Silently changed values")
def test_one_of_everything_arrives_and_what_wordpress_alters_is_reported(engine, new_wordpress):
    old, new = stock(new_wordpress()), new_wordpress()
    n = old.numbers
    for site in (old, new):
        site.sql("DELETE FROM wp_posts WHERE post_name = 'privacy-policy'")
    new.plugin(PLUGIN)
    connect(engine, "source", old)
    connect(engine, "target", new)
    before = posts(new), comments(new), terms(new)

    first = run(engine)

    assert troubles(first) == {
        f"attachment:{n['image']}": "partially_imported: "
        "WordPress made its filename 'cafe.jpg', not 'café.jpg'.",
        f"comment:{n['pingback']}": "partially_imported: "
        "WordPress made its type 'comment', not 'pingback'.",
    }
    assert posts(new) == posts(old)
    assert comments(new) == comments(old)
    assert terms(new) == terms(old)
    assert [entry[1] for entry in menu_items(new)] == [entry[1] for entry in menu_items(old)]
    [book] = new.api.get("library/v1/books?status=shelved&context=edit").json()
    assert book["meta"] == {"isbn": "007", "unset": "", "prizes": ["up", "up"]}
    assert new.api.get("wp/v2/menus").json()[0]["locations"] == ["top"]
    assert new.api.get("wp/v2/users?slug=ann&context=edit").json()[0]["roles"] == ["subscriber"]
    [original] = new.uploads.rglob("cafe.jpg")
    assert original.read_bytes() == (old.uploads / "café.jpg").read_bytes()
    assert by_id(first, "note")["post:1"].startswith("Adopted")
    assert actions(run(engine)) == {}
    compared = engine.run(name="check", type="comparison", compare=["attributes", "attachments"])
    assert [id for id, status in by_id(compared).items() if status != "equal"] == ["user:1"]

    assert troubles(engine.then(undo, first)) == {}
    assert (posts(new), comments(new), terms(new)) == before


def test_comments_reach_closed_posts_and_nothing_private_shows(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    new.plugin(WATCH)
    php(
        old,
        """
        $closed = $write('Closed', ['comment_status' => 'closed']);
        wp_set_object_terms($closed, [], 'category');
        foreach (['draft', 'private'] as $status) {
            $post = $write("secret $status", ['post_status' => $status]);
            set_post_thumbnail($post, $upload("secret-$status.jpg", $post));
            $say($post, "On a $status");
        }
        $write('secret locked', ['post_password' => 'sesame']);
        $about = $write('About', ['post_type' => 'page', 'post_status' => 'draft']);
        $image = $upload('about.jpg', $about);
        wp_update_post(['ID' => $image, 'post_name' => 'about-us']);
        wp_update_post(['ID' => $about, 'post_status' => 'publish']);
        $say($about, 'On a page');
        $first = $say($closed, 'Twice');
        $say($closed, 'Twice');
        $say($closed, 'secret held', ['comment_parent' => $first, 'comment_approved' => 0]);
        $say($closed, 'Nameless', ['comment_author' => '', 'comment_author_email' => '']);
        """,
    )

    assert run(engine).status == "completed"

    assert posts(new) == posts(old)
    assert comments(new) == comments(old)
    seen = (new.folder / "seen").read_text()
    assert "Closed" in seen
    assert "secret" not in seen
    assert run(engine).counts.keys() == {"unchanged"}


def test_nothing_that_the_site_refuses_passes_for_migrated(engine, new_wordpress):
    old, new = pair(engine, new_wordpress, proxied=True)
    old.plugin(PLUGIN)
    meta = "register_post_meta('post', '{}', ['show_in_rest' => true, 'single' => true{}]);"
    old.plugin("".join(meta.format(key, "") for key in ("mood", "rank", "city")))
    new.plugin(meta.format("rank", ", 'type' => 'integer'") + meta.format("city", ""))
    new.plugin("add_filter('content_save_pre', 'wp_filter_post_kses', 11);")
    new.plugin("add_filter('upload_mimes', fn() => ['png' => 'image/png']);")
    new.plugin("add_action('init', fn() => register_nav_menu('top', 'Top'));")
    php(new, "$write('Taken'); $person('other', ['user_email' => 'ann@people.invalid']);")
    php(new, "set_theme_mod('nav_menu_locations', ['top' => wp_create_nav_menu('Theirs')]);")
    n = php(
        old,
        """
        $n['post:slug'] = $write('Taken', ['post_content' => 'Another']);
        $n['post:kses'] = $write('Frame', ['post_content' => 'See <iframe src="x"></iframe>']);
        $n['post:meta'] = $write('Meta',
            ['meta_input' => ['mood' => 'calm', 'rank' => 'first', 'city' => 'Oslo']]);
        $n['post:template'] = $write('Wide', ['meta_input' => ['_wp_page_template' => 'wide.php']]);
        $n['post:overdue'] = $late = $write('Overdue');
        $wpdb->update('wp_posts', ['post_status' => 'future'], ['ID' => $late]);
        $n['post:featured'] = $write('Featured');
        set_post_thumbnail($n['post:featured'], $n['attachment:jpeg'] = $upload('a.jpg'));
        $n['book:type'] = $write('Emma', ['post_type' => 'book']);
        $n['user:email'] = $person('ann');
        $n['nav_menu:top'] = wp_create_nav_menu('Ours');
        set_theme_mod('nav_menu_locations', ['top' => $n['nav_menu:top']]);
        $write('Fine', ['post_content' => '<a href="https://example.org" target="_blank">R&D</a>']);
        """,
    )
    expected = {
        "post:slug": "partially_imported: WordPress made its slug 'taken-2', not 'taken'.",
        "post:kses": "partially_imported: WordPress changed its content, from 'See <iframe",
        "post:meta": "`show_in_rest`: mood. Its meta.rank is not kept. meta.rank is not of type",
        "post:template": "partially_imported: Its template is not kept.",
        "post:overdue": "partially_imported: WordPress made its status 'publish', not 'future'.",
        "post:featured": "partially_imported: Its reference featured_media",
        "attachment:jpeg": "failed: WordPress refused it: Sorry, you are not allowed to upload",
        "book:type": "failed: The site's REST API has no type 'book'.",
        "user:email": "It has the stand-in address nobody-",
        "nav_menu:top": "partially_imported: It is not shown at 'top': another menu is there.",
    }

    found = troubles(run(engine))

    for name, words in expected.items():
        assert words in found.pop(f"{name.partition(':')[0]}:{n[name]}")
    assert found == {}
    assert column(new, "SELECT meta_value FROM wp_postmeta WHERE meta_key = 'city'") == ["Oslo"]
    assert sum("Content-MD5" in request.headers for request in new.proxy.requests) == 1
    assert [m["name"] for m in new.api.get("wp/v2/menus").json() if m["locations"]] == ["Theirs"]


def test_a_job_says_which_users_and_terms_are_adopted(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    both = """
        foreach (['news', 'sport'] as $slug)
            wp_insert_term($slug, 'category', ['description' => home_url()]);
        wp_insert_term('tip', 'post_tag');
        $person('ann', ['display_name' => home_url(), 'role' => 'editor']);
    """
    php(new, f"{both} $person('desk');")
    php(
        old,
        both
        + """
        $person('bob'); $person('cy'); $person('dee'); wp_insert_term('golf', 'category');
        foreach (['ann' => 'news', 'bob' => 'golf', 'cy' => 'sport', 'dee' => 'news'] as $by => $in)
            $write($by, ['post_author' => get_user_by('login', $by)->ID, 'tags_input' => 'tip',
                'post_category' => [get_cat_ID($in)]]);
        """,
    )
    options = {
        "users": {"bob": "desk", "cy": "desk", "dee": "dora"},
        "terms": {"category:golf": "sport"},
        "create": ["post_tag"],
    }
    with pytest.raises(Refused, match="'nobody', which the site does not have"):
        run(engine, {"users": {"*": "nobody"}})

    plan = run(engine, options, until="check")
    assert "already had user:2" in by_id(plan, "note")["user:2"]
    assert run(engine, options, type="sync", name="sync").status == "completed"

    assert [(post[2], post[9], post[11]) for post in posts(new)] == [
        ("ann", "ann", "category:news,post_tag:tip-2"),
        ("bob", "desk", "category:sport,post_tag:tip-2"),
        ("cy", "desk", "category:sport,post_tag:tip-2"),
        ("dee", "dora", "category:news,post_tag:tip-2"),
    ]
    php(
        old,
        "wp_update_user(['ID' => 2, 'display_name' => 'Ann']);"
        "wp_update_term(4, 'post_tag', ['description' => 'd']);",
    )
    php(new, "$person('extra'); $write('Extra');")
    mirror = run(engine, options, type="sync", name="sync", mirror=True, allow_deletes=9)
    assert troubles(mirror) == {}
    assert [post[2] for post in posts(new)] == ["ann", "bob", "cy", "dee"]
    assert new.sql("SELECT user_login, display_name FROM wp_users WHERE ID > 1") == [
        ("ann", new.url),
        *(("desk", "desk"), ("dora", "dee"), ("extra", "extra")),
    ]
    assert [(term[1], term[3]) for term in terms(new)] == [
        *(("news", new.url), ("sport", new.url), ("uncategorized", ""), ("tip-2", "d")),
    ]


def test_a_sync_empties_what_was_dropped_and_deletes_nothing_foreign(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    for site in (old, new):
        site.plugin(
            "register_post_meta('post', 'mood', ['show_in_rest' => true, 'single' => true]);"
        )
    n = php(
        old,
        """
        $n['tag'] = wp_insert_term('used', 'post_tag')['term_id'];
        $n['post'] = $write('Post', ['post_excerpt' => 'Short', 'post_password' => 'x',
            'tags_input' => 'used', 'meta_input' => ['mood' => 'calm']]);
        set_post_thumbnail($n['post'], $n['image'] = $upload('used.jpg'));
        stick_post($n['sticky'] = $write('Sticky'));
        $n['talk'] = $write('Talk');
        $n['parent'] = $write('Parent', ['post_type' => 'page']);
        $n['user'] = $person('ann');
        """,
    )
    first = run(engine, type="sync")
    before = posts(old, edited := "post_title IN ('Post', 'Sticky')")
    here = {id: to.partition(":")[2] for id, to in by_id(first, "target_id").items()}
    types = {
        "tag": "post_tag",
        "image": "attachment",
        "talk": "post",
        "parent": "page",
        "user": "user",
    }
    ids = {name: f"{type}:{n[name]}" for name, type in types.items()}
    tag, image, talk, parent, user = (here[id] for id in ids.values())
    php(
        new,
        f"""
        $theirs = $write('Theirs', ['tags_input' => [{tag}], 'post_author' => {user}]);
        set_post_thumbnail($theirs, {image});
        $say({talk}, 'Theirs');
        $write('Theirs too', ['post_type' => 'page', 'post_parent' => {parent}]);
        """,
    )
    php(
        old,
        """
        require ABSPATH . 'wp-admin/includes/user.php';
        wp_update_post(['ID' => {post}, 'post_excerpt' => '', 'post_password' => '']);
        delete_post_meta({post}, 'mood'); stick_post({post});
        wp_update_post(['ID' => {sticky}, 'post_password' => 'y']); unstick_post({sticky});
        wp_delete_term({tag}, 'post_tag'); wp_delete_attachment({image}); wp_delete_user({user});
        wp_trash_post({talk}); wp_trash_post({parent});
        """.format(**n),
    )

    second = run(engine, type="sync", allow_deletes=9)

    found = troubles(second)
    assert {id: text.partition(":")[0] for id, text in found.items()} == dict.fromkeys(
        ids.values(), "orphaned"
    )
    assert posts(new, edited) == posts(old, edited)
    [post] = new.api.get("wp/v2/posts?sticky=true&context=edit").json()
    assert (post["slug"], post["excerpt"]["raw"], post["meta"]["mood"]) == ("post", "", "")

    assert troubles(engine.then(undo, second)) == {}
    assert posts(new, edited) == before
    [post] = new.api.get("wp/v2/posts?slug=post&context=edit").json()
    assert (post["sticky"], post["excerpt"]["raw"], post["meta"]["mood"]) == (
        False,
        "Short",
        "calm",
    )


def test_a_tables_rows_become_posts_and_files_become_media(engine, new_wordpress, tmp_path):
    site = new_wordpress()
    site.sql(EMPTY)
    php(site, "$person('ann');")
    connect(engine, "target", site)
    table = tmp_path / "posts.csv"
    table.write_text(
        "Id,Title,Text,Date,Status,Categories,Author,Shelf\n"
        "1,Twin,One,2020-01-01,publish,R&D,ann,x\n"
        "2,Twin,Two,2020-01-01,publish,R&D,,x\n"
        "3,Unsaid,Three,,,,,x\n"
        "4,Wrong,Four,someday,,,,x\n"
    )
    engine.connect("source", "table", path=table, id="Id")
    rules = rule_set(route(type="post", attributes={"content": "Text"}, unmapped="copy"))

    first = run(engine, rules=rules)

    assert troubles(first) == {
        "4": "failed: date: WordPress needs a time, such as 2024-03-31T09:00:00Z."
    }
    assert "no place for these of post: Id, Text, Shelf." in " ".join(first.notes)
    assert [(*post[1:4], post[6], post[9], post[11]) for post in posts(site)] == [
        ("", "Unsaid", "draft", "closed", "admin", "NULL"),
        ("twin", "Twin", "publish", "closed", "ann", "category:rd"),
        ("twin-2", "Twin", "publish", "closed", "admin", "category:rd"),
    ]
    assert run(engine, rules=rules).counts == {"unchanged": 3, "failed": 1}

    (tmp_path / "files/deep").mkdir(parents=True)
    (tmp_path / "files/deep/a.gif").write_bytes(stand_in("a.gif"))
    (tmp_path / "files/deep/b.txt").write_text("Not for all")
    (tmp_path / "files/deep/b.txt").chmod(0o600)
    engine.connect("files", "filesystem", path=tmp_path / "files")
    assert run(engine, name="files", source="files").counts == {"imported": 2, "skipped": 1}
    assert posts(site, "post_title = 'b'")[0][3] == "private"
    assert next(site.uploads.rglob("a.gif")).read_bytes() == stand_in("a.gif")
