"""Listing a repository that changes, and following its change log."""

import pytest

from connectors import operations
from connectors.adapters.cmis.target import CmisAdapter
from connectors.errors import Refused, Stop
from connectors.models import Catalog, CatalogItem, Connector
from tests.doubles.cmis import Cmis


def scan(server, **options):
    """Whether it listed folders."""
    server.calls.clear()
    operations.scan(Connector.objects.get(name="source"), **options)
    return "children" in server.calls


def held(state="present"):
    return [row.item for row in CatalogItem.objects.filter(state=state).order_by("systemid")]


def paths():
    return sorted(item.path for item in held())


def expect_nothing_missed(server):
    before = [item.record() for item in held()]
    assert scan(server, full=True)
    assert [item.record() for item in held()] == before


def test_a_delta_reads_just_what_the_log_names(cmis):
    server = cmis("source", page=3)
    repository = server.repository
    a, b, c, d = (repository.add(f"/Library/x/{name}", b"1", b"2") for name in "abcd")
    outside = repository.add("/Elsewhere/e", b"1")
    assert scan(server)
    assert not scan(server)
    assert "versions" not in server.calls

    repository.revise(a, b"3")
    repository.apply_acl(a, {"bob": ["cmis:read"]})
    repository.file(b, outside.parents[0], b.parents[0])
    repository.file(outside, c.parents[0], outside.parents[0])
    repository.relate(c, a)
    repository.add("/Library/f", b"1")
    assert not scan(server)
    assert not any(d.id in line for line in server.log[-len(server.calls) :] if "versions" in line)
    assert [item.version_of or item.id for item in held("deleted")] == [b.id, b.id]
    expect_nothing_missed(server)


def test_whatever_the_log_cannot_vouch_for_is_listed(cmis):
    server = cmis("source")
    repository = server.repository
    document = repository.add("/Library/x/y/a", b"1", b"2")
    x, y = repository.at("/Library/x"), repository.at("/Library/x/y")
    stranger = repository.add("/Elsewhere/z/b", b"1").parents[0]

    def expire():
        repository.revise(document, b"3")
        repository.oldest_token = len(repository.events) - 1

    scan(server)
    for change in [
        expire,
        lambda: repository.update(x, {"cmis:name": "renamed"}, "ann"),
        lambda: repository.apply_acl(y, {"bob": ["cmis:read"]}),
        lambda: repository.apply_acl(repository.root, {"ann": ["cmis:read"]}),
        lambda: repository.file(stranger, x, stranger.parents[0]),
        lambda: repository.file(y, repository.root, x),
        lambda: repository.delete_tree(stranger),
    ]:
        # Otherwise the last event, which the log repeats, could be what makes it list.
        repository.log("updated", document)
        scan(server)
        before = [item.record() for item in held()]
        change()
        assert scan(server)
        assert [item.record() for item in held()] != before
    assert paths() == ["/renamed"]


def test_a_scan_that_fails_leaves_no_position(cmis):
    server = cmis("source")
    folder = server.repository.add("/Library/x/a", b"1").parents[0]
    scan(server)
    server.repository.update(folder, {"cmis:name": "y"}, "ann")
    server.fail(f"children.*objectId={folder.id}", 500)
    scan(server)
    assert (paths(), len(held("unseen")), Catalog.objects.get().position) == (["/y"], 1, "")
    scan(server)
    assert paths() == ["/y", "/y/a"]
    server.fail("children", 401)
    with pytest.raises(Refused):
        scan(server, full=True)
    assert scan(server)


@pytest.mark.parametrize("product", ["alfresco", "nuxeo"])
def test_a_log_that_is_incomplete_is_used_only_on_trust(cmis, engine, product):
    server = cmis("source", product)
    document = server.repository.add("/Library/a", b"1", b"2")
    scan(server)
    assert scan(server)
    engine.connect("source", "cmis", **server.settings, root="/Library", change_log="trust")
    scan(server)
    server.repository.delete(document)
    # Only Alfresco's ids tell that a document has gone, and not a folder.
    assert scan(server) == (product == "nuxeo")
    assert not paths()


def test_nothing_is_missed_while_the_repository_changes(cmis):
    server = cmis("source", page=3, change_log="ignore")
    repository = server.repository
    first, *_ = (repository.add(f"/Library/a/{name}", b"1") for name in "abcdefg")
    mover, target = repository.add("/Library/b/mover", b"1", b"2"), first.parents[0]

    def after_listing(folder, act):
        def watch(request):
            if [request.args.get(key) for key in ("cmisselector", "objectId")] == [
                "children",
                folder.id,
            ]:
                server.watchers.clear()
                act()

        server.watchers.append(watch)

    after_listing(target, lambda: repository.delete(first))
    scan(server)
    assert {f"/a/{name}" for name in "bcdefg"} <= {*paths()}
    library = repository.at("/Library")
    after_listing(library, lambda: repository.file(mover, library, mover.parents[0]))
    scan(server)
    assert (paths()[-2:], held("deleted")) == (["/mover", "/mover"], [])

    mover.readable = False
    scan(server)
    assert ([item.name for item in held("unseen")], held("deleted")) == (["mover", "mover"], [])


def test_only_the_configured_host_is_contacted_and_faults_name_the_setting():
    def check(server, **settings):
        with CmisAdapter(CmisAdapter.Settings.read(server.settings | settings)) as adapter:
            return adapter.check()

    with Cmis() as server, Cmis() as other:
        server.advertised = other.url
        assert check(server) == "Standard double 1, repository main, as motion."
        assert not other.log
        for settings, message in [
            ({"password": "wrong"}, "401.*credentials"),
            ({"url": server.url + "/share"}, "service URL"),
            ({"repository": "archive"}, "repository: Name one of main"),
            ({"root": "Nowhere/"}, "root: The repository has no folder /Nowhere"),
        ]:
            with pytest.raises(Stop, match=message):
                check(server, **settings)
