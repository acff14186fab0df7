from dataclasses import replace
from datetime import UTC, datetime

import pytest

from connectors.adapters.offline import restrictions
from connectors.adapters.wagtail import access as wagtail
from connectors.description import Description, ItemType, Store
from connectors.documents import access, permissions
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Change, Transfer

ANN = "allow:user:ann:read"
LISTED = Description([ItemType("document", [permissions.ATTRIBUTE])])


def transfer(source=LISTED, **fields):
    return Transfer("1", datetime.now(UTC), source, Store("source"), **fields)


def item(status=None, **attributes):
    return Item("1", "document", "1", "1", approval_status=status, attributes=attributes)


def test_entries_are_merged_and_names_and_own_rights_may_hold_colons():
    own = permissions.own_right("cmis", "cmis:all, 100%")
    given = [f"Allow:Group:a:b:Write, {own}", "allow:group:a:b:read", "deny:everyone:delete"]
    entries = permissions.parse(permissions.spell(permissions.parse(given)))
    assert permissions.spell(entries) == [
        f"allow:group:a:b:read,write,{own}",
        "deny:everyone::delete",
    ]
    assert (entries[0].own_rights("cmis"), entries[0].own_rights("x")) == (["cmis:all, 100%"], [])


@pytest.mark.parametrize(
    "text", [None, "ann", "allow:user::read", "allow:everyone:x:read", "allow:user:ann:fly"]
)
def test_a_faulty_entry_is_refused(text):
    with pytest.raises(ItemError, match="`acl`"):
        permissions.parse([text])


def test_only_setting_the_list_or_the_jobs_word_lifts_it():
    def demanded(shaped, **fields):
        entries = access.demanded(Change(shaped, unshaped=item(acl=[ANN])), transfer(**fields))
        return entries and permissions.spell(entries)

    assert demanded(item()) == demanded(item(acl=None)) == [ANN]
    assert demanded(item(ACL="allow:everyone::read")) == ["allow:everyone::read"]
    assert demanded(item(acl=[])) == []
    assert demanded(item(), keep_permissions=False) is None
    assert access.demanded(Change(item()), transfer(Description())) is None
    with pytest.raises(ItemError, match="could not be read"):
        access.demanded(Change(item()), transfer())


@pytest.mark.parametrize(
    ("system", "given", "closed"),
    [
        ("wordpress", item("publish"), False),
        ("wordpress", item("publish", protected=True), True),
        ("wordpress", item("draft"), True),
        ("wagtail", item("live"), False),
        ("wagtail", item("private"), True),
        ("other", item(acl=["allow:everyone::read", "deny:user:ann:read"]), True),
    ],
)
def test_what_a_visitor_cannot_see_is_closed(system, given, closed):
    source = Description(metadata={"system": system, "root": "page:1"})
    assert access.is_closed(Change(given), transfer(source)) == closed


def test_a_restricted_item_is_not_public_in_wagtail_unless_a_rule_says_so():
    change = Change(item("published", acl=[ANN]))
    assert not wagtail.publishes(change, transfer())[0]
    assert wagtail.is_private_medium(change, transfer())
    assert wagtail.publishes(change, transfer(keep_permissions=False))[0]
    assert wagtail.publishes(replace(change, unshaped=item(acl=[ANN])), transfer())[0]


def test_an_archive_keeps_a_status_and_the_fact_of_a_password_that_rules_drop():
    post = item("publish", password="secret")
    post.attributes["status"] = "publish"
    site = transfer(Description(metadata={"system": "wordpress"}))
    kept = restrictions.kept(Change(item("publish"), unshaped=post), site)
    assert kept.attributes == {"status": "publish", "acl": ["restricted"]}
    assert access.is_closed_by_list(Change(kept), site)
