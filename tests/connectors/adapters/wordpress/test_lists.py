import pytest

from tests.connectors.adapters.wordpress.driving import EMPTY, column, connect, run, troubles
from tests.jobs.repositories import CLOSED, repositories
from tests.jobs.rulesets import route, rule_set

__all__ = ["repositories"]
pytestmark = pytest.mark.server


def test_a_restricted_document_is_not_public(engine, repositories, new_wordpress):
    old, site = repositories[0], new_wordpress()
    site.sql(EMPTY)
    connect(engine, "target", site)
    post, medium = old.add("/post", b"1"), old.add("/medium.txt", b"1", acl=CLOSED)
    titled = {"title": "name"}
    rules = rule_set(
        route("posts", type="post", when="name = 'post'", attributes=titled, content="drop"),
        route("media", type="attachment", attributes=titled),
    )
    assert "whoever has its address" in troubles(run(engine, rules=rules))[medium]
    site.sql("UPDATE wp_posts SET post_status = 'publish' WHERE post_type = 'post'")
    old.nodes[post].acl = CLOSED
    run(engine, rules=rules, conflict="overwrite")
    assert column(site, "SELECT post_status FROM wp_posts WHERE post_type != 'revision'") == [
        "private"
    ]
