"""Nothing is more open than at its source, at any moment."""

from tests.connectors.adapters.opentext.driving import errors_of, literal, ruled
from tests.doubles.opentext import ALL, PASSWORD, READ, WRITE
from tests.jobs.conftest import by_id


def test_acls_are_checked_against_the_ladder_before_anything_is_written(migration, server):
    values = {
        "ladder": "ACL#guest#See|Delete",
        "word": "ACL#guest#See|Read",
        "form": "guest#See",
        "stranger": "ACL#nobody#See",
    }
    for name in (*values, "control"):
        migration.put(name)
    routes = (ruled(name, ACLs=literal(value)) for name, value in values.items())
    migration.put("private", mode=0o600)
    migration.route(*routes, ruled("control", VersionControl="3"))
    plan = migration.run(until="check")
    errors = errors_of(plan)
    assert errors["ladder"].endswith("Delete also needs SeeContents|Modify|DeleteVersions.")
    assert "Read is not one of See|SeeContents|" in errors["word"]
    assert "is not like ACL#name#" in errors["form"]
    assert "is not 0 (linear)" in errors["control"]
    assert "no user or group 'nobody'" in errors["stranger"]
    assert "its mode is 600" in errors["private"]
    steps = by_id(plan, "step")
    assert {id for id in steps if steps[id] != "validate"} == {"stranger", "private"}
    assert server.tree() == {}


def test_a_restricted_file_needs_a_rule_and_is_never_open_to_others(migration, server):
    server.add_group("Sales", "bob"), server.add_user("alice"), server.add_user("carol")
    migration.put("open.txt"), migration.put("unruled.txt", mode=0o600)
    for name in ("listed.txt", "granted.txt", "denied.txt", "unknown.txt"):
        migration.put(name, mode=0o600)
    grants = ("Owner#alice#See|SeeContents", "OwnerGroup#Sales#See", "Public#-1#")
    routes = [
        ruled("listed.txt", acl=literal("allow:group:Sales:read,write", "allow:user:alice:delete")),
        ruled("granted.txt", ACLs=literal(*grants)),
        ruled("denied.txt", acl=literal("allow:everyone::read", "deny:user:bob:read")),
        ruled("unknown.txt", acl=literal("allow:user:Sales:read")),
    ]
    migration.route(*routes)
    errors = errors_of(migration.run())
    assert "its mode is 600" in errors["unruled.txt"]
    assert "cannot deny" in errors["denied.txt"]
    assert "no user 'Sales'" in errors["unknown.txt"]
    assert "is set without delete" in errors["listed.txt"]
    assert sorted(server.tree()) == ["/granted.txt", "/listed.txt", "/open.txt"]
    assert server.acl(server.at("/open.txt")) == server.acl(server.root)
    assert server.acl(server.at("/listed.txt")) == {"Sales": WRITE}
    granted = server.at("/granted.txt")
    assert (server.acl(granted), granted.owner.name) == ({"owner": READ, "group": {"see"}}, "alice")
    assert server.ever_read(b"listed.txt") == {"bob"}
    assert server.ever_saw(granted) == {"alice", "bob"}

    # The new content is for fewer readers than the old.
    migration.put("listed.txt", b"for carol", mode=0o600)
    migration.route(ruled("listed.txt", acl=literal("allow:user:carol:read")), *routes[1:])
    migration.run()
    assert server.ever_read(b"for carol") == {"carol"}

    migration.run(permissions="target")
    assert "guest" in server.ever_read(b"unruled.txt")


def test_acls_can_add_to_the_folders_permissions(migration, server):
    server.add_user("alice"), migration.put("a.txt")
    migration.route(ruled("a.txt", ACLs=literal("ACL#alice#See")))
    migration.run({"inherit_folder_permissions": True})
    assert server.acl(server.at("/a.txt")) == server.acl(server.root) | {"alice": {"see"}}


def test_an_impersonated_user_owns_an_item_and_reads_only_what_is_allowed(migration, server):
    server.add_user("alice"), server.add_user("bob")
    server.set_acl(server.root, server.acl(server.root) | {"alice": WRITE})
    for name in ("hers.txt", "bobs.txt", "nobodys.txt"):
        migration.put(name)
    alice = {"ImpersonateUser": "'alice'"}
    migration.route(
        ruled("hers.txt", **alice),
        ruled("bobs.txt", **alice, acl=literal("allow:user:bob:read")),
        ruled("nobodys.txt", ImpersonateUser="'nobody'"),
    )
    assert "Set `otds_url`" in errors_of(migration.run())["hers.txt"]
    migration.connect(otds_url=server.otds_url)
    assert list(errors_of(migration.run())) == ["nobodys.txt"]
    hers, bobs = server.at("/hers.txt"), server.at("/bobs.txt")
    assert (hers.owner.name, bobs.creator.name, bobs.owner) == ("alice", "alice", None)
    assert server.ever_read(b"bobs.txt") == {"bob"}

    server.clients["motion-client"] = "Admin"
    migration.connect(otds_url=server.otds_url, client_id="motion-client", client_secret=PASSWORD)
    migration.put("hers.txt", b"second")
    migration.run()
    assert [each.owner.name for each in hers.versions] == ["alice", "alice"]
    assert sorted(server.tree()) == ["/bobs.txt", "/hers.txt"]


def test_a_restricted_item_fails_where_it_cannot_be_kept_closed_or_in_reach(migration, server):
    server.add_user("alice"), migration.put("a.txt")
    migration.route(ruled("a.txt", acl=literal("allow:user:alice:read")))
    server.habits.moves_inherit = True
    assert "more open for a moment" in errors_of(migration.run())["a.txt"]
    migration.connect(username="motion")
    assert "would shut out motion" in errors_of(migration.run())["a.txt"]
    assert (server.tree(), server.ever_read(b"a.txt")) == ({}, set())

    migration.connect()
    migration.route(ruled("a.txt", ACLs=literal("Owner#alice#See")))
    assert migration.run(permissions="target").counts == {"imported": 1}
    assert server.acl(server.at("/a.txt")) == {"owner": {"see"}}


def test_a_source_gives_drafts_only_to_their_editors_and_loses_nothing_unseen(migration, server):
    acl = {"public": READ, "motion": ALL}
    server.add("/draft.txt", b"0.1", advanced=True, acl=acl)
    closed = server.add("/closed/a.txt", b"a", acl=acl).parent
    connector = migration.connect(username="motion")
    with connector.open() as source:
        lists = {item.name: item.attributes["acl"] for item in source.scan()}
        assert lists["a.txt"][0] == "allow:everyone::read"
        assert lists["draft.txt"][0] == "allow:everyone::opentext/see,opentext/see_contents"
        server.set_acl(closed, {"motion": {"see"}})
        unseen = [each for each in source.scan() if not hasattr(each, "name")]
    assert ("", True) in [(each.id, each.prefix) for each in unseen]
