"""A security descriptor as an item's attributes."""

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import grants
from connectors.adapters.smb.grants import Grants
from connectors.adapters.smb.principals import Principals
from connectors.description import Attribute
from connectors.documents import permissions
from connectors.documents.permissions import ACL, ALLOW, DENY, INHERITED, OWNER, Entry
from connectors.values import Value

# As the server gave it. An undo puts it back, and by it any change of the list is a change.
DESCRIPTOR = "security_descriptor"
ATTRIBUTES = [permissions.ATTRIBUTE, INHERITED, OWNER, Attribute(DESCRIPTOR, "bytes")]
THIS_FOLDER = permissions.own_right(grants.FAMILY, "this_folder")


def attributes_of(
    data: bytes, principals: Principals, *, is_folder: bool, above: Grants
) -> dict[str, Value]:
    """Without `acl` where the list cannot be understood. `above` are the folder's grants."""
    owner, aces = nt.Descriptor.parse(data)
    attributes: dict[str, Value] = {DESCRIPTOR: data}
    if owner:
        kind, name, _ = principals.named(owner)
        attributes[OWNER.name] = f"{kind}:{name}"
    if aces is None:
        return attributes
    passed = grants.passed_on(aces)

    def spelt(masks: Grants) -> list[str]:
        entries = []
        for holder, mask in masks.items():
            rights = grants.rights_of(mask, holder.denies)
            if is_folder and mask & ~passed.get(holder, 0):
                rights.add(THIS_FOLDER)
            kind, name, _ = principals.named(holder.sid)
            entries.append(Entry(DENY if holder.denies else ALLOW, kind, name, frozenset(rights)))
        return permissions.spell(entries)

    held = grants.behind(grants.effective(aces, owner), above)
    inherited = grants.effective((ace for ace in aces if ace.flags & nt.INHERITED), owner)
    attributes[ACL] = spelt(held)
    attributes[INHERITED.name] = spelt(
        {holder: both for holder in inherited if (both := inherited[holder] & held.get(holder, 0))}
    )
    return attributes
