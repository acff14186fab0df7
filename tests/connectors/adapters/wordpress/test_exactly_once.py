import json
import os
import signal
import threading
from collections import Counter

import pytest

from jobs.undo.operations import undo
from tests.connectors.adapters.wordpress.driving import (
    EMPTY,
    column,
    comments,
    connect,
    menu_items,
    pair,
    php,
    posts,
    route_of,
    run,
    terms,
    troubles,
)
from tests.jobs.rulesets import route, rule_set
from tests.servers.proxy import DROP, Reply

pytestmark = pytest.mark.usefixtures("known_sites")

TITLES = "SELECT post_title FROM wp_posts WHERE post_type = 'post' ORDER BY 1"
PROJECT = """
connectors:
  source: %s
  target: %s
rule_sets:
  posts: {routes: [{name: all, type: post, unmapped: copy}]}
jobs:
  move: {source: source, target: target, target_options: {quiet: 1}%s}
"""


def entry(site):
    return json.dumps({"adapter": "wordpress", **site.settings})


def run_until_killed(motion, site, is_fatal):
    """The client dies with a request under way, which the site then carries out."""
    done = threading.Event()

    def hook(request):
        if not done.is_set() and is_fatal(request):
            os.killpg(process.pid, signal.SIGKILL)
            request.send()
            done.set()

    site.proxy.hook = hook
    process = motion.start("run", "move")
    assert process.wait(300) == -signal.SIGKILL
    assert done.wait(60)


@pytest.mark.pitfall("False duplicates")
@pytest.mark.pitfall("Crash between write and record")
def test_a_kill_during_500_creations_and_a_second_run_leave_500(motion, new_wordpress, tmp_path):
    site = new_wordpress(proxied=True)
    site.sql(EMPTY)
    # Pairs of rows have one title, date and text.
    rows = (f"{n},Post {n // 2},Text,2020-01-01,publish\n" for n in range(500))
    (tmp_path / "posts.csv").write_text("".join(["id,title,content,date,status\n", *rows]))
    table = "{adapter: table, path: posts.csv, id: id}"
    motion.apply(PROJECT % (table, entry(site), ", rules: posts"))
    batches = iter(range(1, 99))

    run_until_killed(motion, site, lambda request: route_of(request) and next(batches) == 7)

    assert len(column(site, TITLES)) == 175
    assert motion.json("run", "move")["counts"] == {"imported": 500}
    assert Counter(column(site, TITLES)) == {f"Post {n}": 2 for n in range(250)}
    assert sum(bool(route_of(request)) for request in site.proxy.requests) == 20


def test_a_kill_between_comments_leaves_their_posts_as_they_were(motion, new_wordpress):
    old, new = new_wordpress(), new_wordpress(proxied=True)
    for site in (old, new):
        site.sql(EMPTY)
    php(
        old,
        """foreach (['draft', 'publish'] as $status) {
            $post = $write($status, ['post_status' => $status, 'comment_status' => 'closed']);
            $say($post, 'One'); $say($post, 'Two');
        }""",
    )
    motion.apply(PROJECT % (entry(old), entry(new), ""))

    run_until_killed(motion, new, lambda request: route_of(request) == "/wp/v2/comments")

    assert {(post[3], post[6]) for post in posts(new)} == {("pending", "open"), ("publish", "open")}
    motion("run", "move")
    assert (posts(new), comments(new)) == (posts(old), comments(old))


def test_lost_replies_make_nothing_twice_nor_does_their_undo(engine, new_wordpress):
    old, new = pair(engine, new_wordpress, proxied=True)
    n = php(
        old,
        """
        $post = $write('Post', ['post_author' => $person('ann'), 'tags_input' => 'a,b',
            'comment_status' => 'closed']);
        $write('Post');
        $n['image'] = $upload('photo.jpg', $post);
        wp_update_post(['ID' => $n['image'], 'post_excerpt' => 'Caption']);
        $say($post, 'Twice'); $say($post, 'Twice');
        $n['entry'] = wp_update_nav_menu_item(wp_create_nav_menu('Main'), 0, [
            'menu-item-type' => 'post_type', 'menu-item-object' => 'post',
            'menu-item-object-id' => $post, 'menu-item-status' => 'publish']);
        """,
    )
    lost = set()

    def lose_each_first_reply(request):
        key = route_of(request), request.body[:50]
        if key[0] and key not in lost:
            lost.add(key)
            return DROP
        return None

    def held(site):
        return posts(site), comments(site), terms(site), menu_items(site)

    new.proxy.hook = lose_each_first_reply
    before = held(old)

    assert troubles(run(engine, type="sync")) == {}

    assert held(new) == before
    assert {route for route, _ in lost} >= {
        f"/wp/v2/{base}" for base in ("users", "media", "comments", "menu-items")
    }
    assert new.api.get("wp/v2/media?context=edit").json()[0]["caption"]["raw"] == "Caption"

    php(old, "wp_delete_attachment({image}); wp_delete_post({entry});".format(**n))
    lost.clear()
    deleted = run(engine, type="sync", allow_deletes=9)
    assert (troubles(deleted), held(new)) == ({}, held(old))
    lost.clear()
    assert (troubles(engine.then(undo, deleted)), held(new)) == ({}, before)


@pytest.fixture
def table_to(engine, tmp_path):
    def prepare(site, *titles):
        site.sql(EMPTY)
        connect(engine, "target", site)
        (tmp_path / "t.csv").write_text("\n".join(["title,content", *(f"{t},x" for t in titles)]))
        engine.connect("source", "table", path=tmp_path / "t.csv", id="title")
        return rule_set(route(type="post", unmapped="copy"))

    return prepare


def test_a_batch_that_dies_half_way_costs_only_the_post_that_kills_it(
    engine, new_wordpress, table_to
):
    site = new_wordpress()
    site.plugin("add_filter('title_save_pre', fn($title) => $title == 'c' ? crash() : $title);")

    execution = run(engine, rules=table_to(site, *"abcde"), retries=1)

    assert troubles(execution).keys() == {"c"}
    assert column(site, TITLES) == list("abde")


def test_a_request_that_outlives_its_gateway_is_waited_for(engine, new_wordpress, table_to):
    site = new_wordpress(proxied=True)
    late = []

    def time_out_first(request):
        if route_of(request) and not late:
            late.append(request)
            return Reply(504)
        # It is carried out only after Motion has looked and found nothing.
        if late and "per_page=100" in request.path and "order=desc" in request.path:
            reply = request.send()
            late[0].send()
            return reply
        return None

    site.proxy.hook = time_out_first

    assert run(engine, rules=table_to(site, *"ab")).counts == {"imported": 2}
    assert column(site, TITLES) == list("ab")


def test_posts_go_singly_where_a_firewall_refuses_batches(engine, new_wordpress, table_to):
    site = new_wordpress(proxied=True)
    site.proxy.hook = lambda request: Reply(403) if route_of(request) == "/batch/v1" else None

    assert run(engine, rules=table_to(site, *"ab")).counts == {"imported": 2}
    assert column(site, TITLES) == list("ab")
