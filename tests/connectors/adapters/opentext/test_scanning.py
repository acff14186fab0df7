"""What a scan misses is not taken for deleted."""

import pytest

from tests.connectors.adapters.opentext.driving import settings_of
from tests.doubles.opentext import READ, ContentServer

SYNC = {"type": "sync", "permissions": "target"}


@pytest.fixture
def old():
    with ContentServer() as old:
        yield old


def test_what_moves_during_a_scan_keeps_its_copy(migration, server, old):
    def move(request):
        if request.path.endswith(f"/{unlisted.id}/nodes") and moving.parent is unlisted:
            old.move(moving, listed)

    listed, unlisted = old.add("/a"), old.add("/b")
    moving = old.add("/b/c/d.txt", b"1", b"2").parent
    migration.read_from("opentext", **settings_of(old))
    migration.run(**SYNC)
    copy = server.at("/b/c/d.txt")
    old.watchers.append(move)
    assert migration.run(**SYNC).status == "completed"
    assert (server.at("/a/c/d.txt"), copy.contents) == (copy, [b"1", b"2"])
    assert not server.recycled


def test_only_an_administrator_can_tell_that_a_node_is_deleted(migration, server, old):
    hidden, deleted = old.add("/hidden.txt", b"1", b"2"), old.add("/deleted.txt", b"3")
    migration.read_from("opentext", **settings_of(old, username="motion"))
    migration.run(**SYNC)
    before = server.tree()
    old.set_acl(hidden, {"ann": READ}), old.delete(deleted)
    migration.run(**SYNC)
    assert server.tree() == before

    old.member("motion").is_admin = True
    migration.run(**SYNC)
    assert server.tree() == {"/hidden.txt": [b"1", b"2"]}
