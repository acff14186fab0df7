"""Crashes, lost replies, old tickets and wrong settings."""

import re
from contextlib import suppress

import pytest

from connectors.adapters.opentext.session import Session
from connectors.adapters.opentext.target import OpenTextAdapter
from connectors.errors import Stop
from tests.connectors.adapters.opentext.driving import errors_of, literal, settings_of
from tests.doubles.opentext import PASSWORD, READ, Attribute, ContentServer, File
from tests.doubles.server import Response
from tests.jobs.conftest import Crash


class FirstTimes:
    """Says of a request whether it is the first of its kind to write in this state of `/a/b`."""

    def __init__(self, server, pattern):
        self.server, self.pattern, self.seen = server, pattern, set()

    def __call__(self, request):
        if request.method == "GET" or re.search("auth|validation", request.path):
            return False
        node = self.server.at("/a/b")
        keys = re.findall(r'"(\w+)":', request.form.get("body", ""))
        path = re.sub(r"\w{4,}\d\w*|\d{4}", "", request.path)
        kind = (request.method, path, *keys, node and len(node.versions))
        if kind in self.seen or not re.search(self.pattern, " ".join(map(str, kind))):
            return False
        self.seen.add(kind)
        return True


@pytest.mark.parametrize("fault", ["crash", "lost reply"])
def test_a_history_arrives_once_whichever_request_is_cut_short(
    migration, server, monkeypatch, fault
):
    server.habits.promotion_copies = True
    server.add_user("alice")
    label = f"Facts-{server.add_category('Facts', Attribute('Label')).id}"
    rules = {"acl": literal("allow:user:alice:read"), "Label": "version_label"}
    route = {"when": "objecttypename = 'document'", "type": "opentext_document"}
    # Each crash costs a run, and those in the staging folder are all alike.
    pattern = "versions|advanced_versioning|inheritance" if fault == "crash" else ""
    first_times = FirstTimes(server, pattern)
    if fault == "crash":
        request, due = Session.request, []

        def crashing(*arguments, **content):
            reply = request(*arguments, **content)
            if due and due.pop():
                raise Crash
            return reply

        monkeypatch.setattr(Session, "request", crashing)
        server.watchers.append(lambda request: first_times(request) and due.append(True))
    else:
        server.drop(first_times, times=999)

    def finish():
        while True:
            with suppress(Crash):
                return migration.run(retries=30)

    with ContentServer() as old:
        document = old.add("/a/b", advanced=True, type=144)
        old.add_version(document, b"one", major=True)
        old.add_version(document, b"two", description="Second").renditions["pdf"] = File(b"%PDF")
        old.set_acl(document.parent, {"public": READ})
        migration.read_from("opentext", **settings_of(old))
        attributes = rules | {"Shortcuts": "'/'", "version_comment": "version_comment"}
        migration.route(route | {"categories": [label], "attributes": attributes})
        assert not errors_of(finish())
        old.add_version(document, b"two"), old.add_version(document, b"four", major=True)
        assert not errors_of(finish())

    node = server.at("/a/b")
    assert server.tree() == {"/a": [], "/a/b": [b"one", b"two", b"two", b"four"], "/b": []}
    labels = [server.values(node, each)["Facts"]["Label"] for each in (*node.versions[:-1], None)]
    assert node.labels == labels == ["1.0", "1.1", "1.2", "2.0"]
    assert (node.versions[1].description, list(node.versions[1].renditions)) == ("Second", ["pdf"])
    assert server.ever_read(b"one") == server.ever_saw(server.at("/b")) == {"alice"}
    assert len(first_times.seen) >= 10


def test_tickets_renew_and_passing_errors_pass(migration, server):
    server.habits.ticket_uses = 3
    migration.connect(otds_url=server.otds_url)
    migration.put("a/small"), migration.put("a/large", b"x" * 3000)
    server.fail(r"POST .*/multipart/\w+/2", 502)
    server.fail("POST .*/v2/nodes$", Response("<html>Oops</html>", 500), skip=1, acts=True)
    assert migration.run({"check_content_integrity": True}).counts == {"imported": 3}
    assert server.tree() == {"/a": [], "/a/small": [b"a/small"], "/a/large": [b"x" * 3000]}
    assert not server.uploads


def test_a_scan_misses_nothing_while_its_pages_shift(migration, server):
    def delete_one(request):
        if "page=1" in server.log[-1] and (first := server.at("/a")):
            server.delete(first)

    server.habits.page_cap = 2
    for name in "abcde":
        server.add(f"/{name}", b"")
    server.watchers.append(delete_one)
    with migration.connect().open() as source:
        assert sorted(item.name for item in source.scan()) == list("bcde")


def test_wrong_settings_are_named(server, waits):
    def refusal(**settings):
        cleaned = OpenTextAdapter.Settings.read(settings_of(server, **settings))
        with OpenTextAdapter(cleaned) as adapter, pytest.raises(Stop) as caught:
            adapter.check()
        return str(caught.value)

    assert "Invalid username/password" in refusal(password="wrong")
    assert "Check `root`" in refusal(root=5)
    server.fail("auth", Response("<html>Sign in</html>"))
    assert "does not answer as Content Server does" in refusal()
    server.fail("auth", Response(f'{{"error": "Bad: {PASSWORD}"}}'))
    assert "Bad: (hidden)" in refusal()
