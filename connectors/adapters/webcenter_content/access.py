"""An item's security group and account, as `acl`."""

from collections.abc import Collection

from connectors.adapters.webcenter_content.services import Row
from connectors.documents.permissions import EVERYONE, GROUP, READ, Entry, spell

# Lists of users, aliases and roles, which narrow what group and account allow.
_LISTS = ("xClbraUserList", "xClbraAliasList", "xClbraRoleList")


def acl_of(row: Row, public_groups: Collection[str]) -> list[str] | None:
    """None where no list could say who may read it."""
    group, account = row.get("dSecurityGroup"), row.get("dDocAccount")
    if not group or any(map(row.get, _LISTS)):
        return None
    if not account and group.casefold() in map(str.casefold, public_groups):
        return spell([Entry.allow(EVERYONE, "", READ)])
    # A reader needs both, and two entries would let in whoever has either. The prefix keeps a
    # target from taking it for a group of its own that has the same name.
    return spell([Entry.allow(GROUP, f"wcc:{group}" + f"+{account}" * bool(account), READ)])
