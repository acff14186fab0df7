"""Exactly once, and at no moment more open than at the source."""

from contextlib import suppress

import pytest

from connectors.adapters.cmis.browser import Browser
from jobs.models import Clue
from jobs.undo.operations import undo
from tests.connectors.adapters.cmis.conftest import IS_THOROUGH, PRODUCTS
from tests.jobs.conftest import Crash, by_id
from tests.jobs.repositories import CLOSED, OPEN, repositories

__all__ = ["repositories"]

SYNC = {"type": "sync", "allow_deletes": 9}
EVERY = [(product, mishap) for product in PRODUCTS for mishap in ("crash", "lost reply")]
USUAL = [("alfresco", "crash"), ("nuxeo", "lost reply")]


def histories(repository):
    return {path.removeprefix("/Library"): all for path, all in repository.histories().items()}


@pytest.mark.parametrize(("product", "mishap"), EVERY if IS_THOROUGH else USUAL)
def test_a_mishap_after_every_request_duplicates_nothing(
    repositories, cmis, engine, monkeypatch, product, mishap
):
    (old, _), server = repositories, cmis("target", product)
    new, struck, post = server.repository, [], Browser.post

    def post_and_fail(browser, action, id, fields=None, upload=None):
        step = (action, id, repr(fields), repr(histories(new)))
        if step in struck:
            return post(browser, action, id, fields, upload)
        struck.append(step)
        if mishap == "lost reply":
            server.drop("POST")
        post(browser, action, id, fields, upload)
        raise Crash

    def sync():
        for _ in range(20):
            with suppress(Crash):
                execution = engine.run(**SYNC, retries=10)
                break
        assert execution.status == "completed", by_id(execution, "error")
        assert histories(new) == old.histories()
        assert not Clue.objects.exists()
        return execution

    monkeypatch.setattr(Browser, "post", post_and_fail)
    old.add("/a", acl=CLOSED)
    node = old.nodes[old.add("/a/report", b"1", b"1")]
    sync()
    copy = new.at("/Library/a/report")
    assert not copy.working

    node.path, node.acl = "/renamed", CLOSED
    old.check_in("/renamed", b"secret", b"secret")
    exposed = []
    server.watchers.append(
        lambda request: exposed.append(len(copy.states) > 2 and new.anyone in new.readers(copy))
    )
    delta = sync()
    assert not any(exposed)
    assert not copy.working
    assert {"checkOut", "checkIn", "applyACL", "move", "update"} <= {step[0] for step in struck}

    monkeypatch.setattr(Browser, "post", post)
    assert engine.then(undo, delta).status == "completed"
    assert histories(new) == {"/a/report": [b"1", b"1"]}
    assert new.anyone in new.readers(copy)


def test_an_item_fails_rather_than_inherit_what_its_source_denies(repositories, cmis, engine):
    (old, _), server = repositories, cmis("target", "alfresco")
    new = server.repository
    old.add("/open", acl=OPEN)
    inner = old.add("/open/secret", b"1", acl=CLOSED)
    folder = old.add("/closed", acl=CLOSED)
    kept, shared = (old.add(f"/closed/{name}", b"1", acl=CLOSED) for name in ("kept", "shared"))
    unknown = old.add("/unknown", b"1", acl=["allow:group:Nobody:read"])
    errors = by_id(engine.run(), "error")
    assert "would inherit from /open access for GROUP_EVERYONE" in errors[inner]
    assert "has no group 'Nobody'" in errors[unknown]
    assert server.calls.count("createdocument") == 2

    old.nodes[folder].acl = old.nodes[shared].acl = OPEN
    opened = engine.run()
    assert "GROUP_EVERYONE did not get access to the folder" in by_id(opened, "error")[folder]
    assert by_id(opened)[kept] == "unchanged"
    readers = [new.readers(new.at(f"/Library/closed/{name}")) for name in ("kept", "shared")]
    assert [new.anyone in each for each in readers] == [False, True]

    engine.run(permissions="target")
    assert len(new.histories()) == 4
