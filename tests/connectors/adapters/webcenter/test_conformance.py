from contextlib import nullcontext
from dataclasses import replace

import pytest

from connectors import selftest
from connectors.adapters.webcenter_content.source import ContentAdapter
from connectors.adapters.webcenter_sites.target import SitesAdapter
from connectors.conformance import CHECKS, Status, Subject
from connectors.item import Attachment, Reference
from tests.connectors.adapters.webcenter.conftest import DOCUMENT, connect
from tests.doubles.webcenter import Sites


def require(result):
    if result.error:
        raise result.error
    assert result.status != Status.FAILED


def test_content_conforms(content):
    for name in "abcd":
        content.check_in(name, renditions={"Web": b"web", "Preview": b"small"}, xPages=3)
    content.check_in("empty", b"", renditions={}, dSecurityGroup="Secure")
    settings = content.settings | {"renditions": ["web", "preview"]}
    for check in CHECKS:
        require(check.run(Subject(ContentAdapter, lambda: nullcontext(settings))))


@pytest.fixture(scope="module")
def server():
    with Sites() as sites:
        yield sites


@pytest.mark.parametrize(("number", "check"), list(enumerate(CHECKS)), ids=str)
def test_sites_conforms(server, number, check):
    """The checks take turns with the ways of signing in and of giving blobs."""
    server.assets.clear()
    server.links_blobs = number % 3 == 0
    settings = server.settings | {
        "sites": ["www"],
        "types": ["Document_C"],
        "referring_types": ["Document_C"],
        "sign_in": ("cas", "satellite")[number % 2],
        "selftest_type": DOCUMENT,
        "index_lag": 0,
    }
    with SitesAdapter(SitesAdapter.Settings.read(settings)) as adapter:
        samples = adapter.samples()
    large, edited, plain, awkward, foreign = samples.items
    small = replace(large, attachments=[Attachment("file", lambda: [b"two ", b"chunks"])])
    samples = replace(
        samples,
        items=[small, edited, replace(awkward, references=[Reference("related", large.id)])],
        late=(replace(plain, references=[Reference("related", foreign.id)]), foreign),
    )
    require(check.run(Subject(SitesAdapter, lambda: nullcontext(settings), samples)))


def test_a_selftest_writes_only_where_allowed_and_leaves_nothing(db, sites, monkeypatch):
    names = ("store_is_stable", "items_come_back_as_written")
    monkeypatch.setattr(selftest, "CHECKS", [check for check in CHECKS if check.name in names])
    theirs = sites.add("Document_C", "Document", "edited", title="Theirs")

    record = selftest.run(connect("sites", "webcenter-sites", sites.settings))
    assert (record.counts, len(sites.assets)) == ({"passed": 1}, 1)

    settings = sites.settings | {"selftest_type": DOCUMENT, "key_field": "contentId"}
    record = selftest.run(connect("sites", "webcenter-sites", settings))
    assert (record.counts, record.error) == ({"passed": 2}, "")
    assert [(each["id"], each["updatedby"]) for each in sites.living()] == [(theirs, "bill")]
