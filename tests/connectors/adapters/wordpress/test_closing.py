"""A post that is closed at the source, and is not written, does not stay public."""

import pytest

from jobs.undo.operations import undo
from tests.connectors.adapters.wordpress.driving import column, pair, php, posts, run, troubles
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set

pytestmark = pytest.mark.usefixtures("known_sites")

STATUSES = "SELECT post_status FROM wp_posts WHERE post_type = 'post' ORDER BY post_title"
REFUSES = """add_filter('rest_pre_insert_post', fn($post) => ($post->post_content ?? '') == 'bad'
    ? new WP_Error('bad', 'No.', ['status' => 400]) : $post);"""


def test_what_is_closed_and_fails_is_withdrawn_until_it_can_be_written(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    php(
        old,
        """$say($a = $write('a'), 'Rude'); $upload('a.jpg', $a);
        $write('b', ['post_password' => 'x']); $write('c'); $write('d');
        $write('e', ['post_password' => 'x']);""",
    )
    run(engine)
    before = posts(new)
    old.sql(
        """UPDATE wp_posts SET post_status = 'private' WHERE post_title = 'a';
        UPDATE wp_posts SET post_status = 'draft' WHERE post_title = 'b';
        UPDATE wp_posts SET post_password = 'y' WHERE post_title = 'c';
        UPDATE wp_posts SET post_content = 'New' WHERE post_type = 'post';
        UPDATE wp_comments SET comment_approved = '0'"""
    )
    rules = rule_set(route(when="objecttypename = 'user'", unmapped="copy"), unmatched="fail")

    failed = run(engine, rules=rules)

    assert column(new, STATUSES) == ["private"] * 3 + ["publish"] * 2
    assert column(new, "SELECT comment_approved FROM wp_comments") == ["0"]
    assert str(by_id(failed, "error")).count("has lost the access") == 5
    assert not troubles(engine.then(undo, failed))
    assert posts(new) == before
    run(engine, rules=rules)
    assert not troubles(run(engine, rules=None))
    assert posts(new) == posts(old)


def test_after_a_refused_update_motion_reopens_only_what_it_closed(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    php(old, "$write('ours'); $write('theirs');")
    run(engine)
    new.plugin(REFUSES)
    old.sql(
        """UPDATE wp_posts SET post_content = 'bad';
        UPDATE wp_posts SET post_status = 'draft' WHERE post_title = 'ours'"""
    )
    run(engine)
    assert column(new, STATUSES) == ["private", "publish"]

    new.sql("UPDATE wp_posts SET post_status = 'private' WHERE post_title = 'theirs'")
    old.sql("UPDATE wp_posts SET post_content = '', post_status = 'publish'")
    [trouble] = troubles(run(engine)).values()
    assert trouble.startswith("conflict")
    assert column(new, STATUSES) == ["publish", "private"]


def test_undoing_a_refused_update_does_not_publish_what_a_person_withdrew(engine, new_wordpress):
    old, new = pair(engine, new_wordpress)
    php(old, "$write('theirs');")
    run(engine)
    new.plugin(REFUSES)
    old.sql("UPDATE wp_posts SET post_content = 'bad'")
    refused = run(engine)
    new.sql("UPDATE wp_posts SET post_status = 'private' WHERE post_title = 'theirs'")

    engine.then(undo, refused)

    assert column(new, STATUSES) == ["private"]
