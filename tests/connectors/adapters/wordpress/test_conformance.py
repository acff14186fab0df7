from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.target import WordPressAdapter
from connectors.conformance import CHECKS, Samples, Status, Subject
from connectors.item import Attachment, Reference
from tests.wxr_media import stand_in

DATE = datetime(2020, 2, 29, 23, 59, 58, tzinfo=UTC)
FAMILIES = {"category": "term", "attachment": "post", "post": "post", "comment": "comment"}
# Each check scans the site many times, with a request for each type.
FEWER_TYPES = """
add_filter('rest_endpoints', fn($routes) => array_filter($routes,
    fn($route) => !preg_match('#^/wp/v2/(pages|blocks|navigation|menu|tags)#', $route),
    ARRAY_FILTER_USE_KEY));
"""


def item(type, number, refers=None, **attributes):
    references = [Reference(*each) for each in (refers or {}).items()]
    return vocabulary.build(type, number, attributes, references)


def post(number, refers, **more):
    fields = {"title": "It's <b>C:\\new</b> 日本語 🙂", "status": "publish", "date": DATE}
    return item("post", number, refers, slug=f"post-{number}", **fields | more)


def medium(number):
    file = item("attachment", number, filename=f"photo-{number}.gif", title="Photo", date=DATE)
    return replace(file, attachments=[Attachment("content", [stand_in("photo.gif")].copy)])


SAMPLES = Samples(
    vocabulary.describe([vocabulary.item_type(f, name) for name, f in FAMILIES.items()], []),
    items=[
        item("category", 7, name="R&D", slug="rd"),
        medium(8),
        post(9, {"category": "category:7", "featured_media": "attachment:8"}),
        item("comment", 5, {"post": "post:9"}, content="Hi", author_name="B", date=DATE),
        post(10, {}, content="first", status="draft"),
    ],
    edited=post(10, {}, content="other", status="draft"),
    late=(post(11, {"featured_media": "attachment:12"}), medium(12)),
)


@pytest.mark.usefixtures("known_sites")
@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check, wordpress_host):
    @contextmanager
    def scratch():
        with wordpress_host.site() as site:
            site.plugin(FEWER_TYPES)
            yield site.settings

    result = check.run(Subject(WordPressAdapter, scratch, SAMPLES, {"quiet": 0}))
    assert result.status != Status.FAILED, result.message
