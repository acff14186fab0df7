"""What a Windows access list gives to whom, and that as the rights of `acl`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb.descriptors import Ace
from connectors.documents import permissions
from connectors.documents.permissions import DELETE, DENY, MANAGE, READ, RIGHTS, WRITE, Entry

FAMILY = "smb"
# By right: the bits that decide whether somebody has it, and all that go with it.
_DECIDING = {
    READ: nt.READ_DATA,
    WRITE: nt.WRITE_DATA | nt.APPEND_DATA,
    DELETE: nt.DELETE,
    MANAGE: nt.WRITE_DAC,
}
_BITS = {READ: 0xA9, WRITE: 0x116, DELETE: 0x10000, MANAGE: 0xC0000}
# To read the list, and to wait on a handle. Windows needs both for any use of a file.
_BASIC = 0x120000
_WEIGHTY = sum(_DECIDING.values()) | nt.WRITE_OWNER | nt.DELETE_CHILD


class Holder(NamedTuple):
    sid: str
    denies: bool = False


Grants = dict[Holder, int]
ANYONE = Holder(nt.EVERYONE)
OPEN = {ANYONE: nt.FULL}


def effective(aces: Iterable[Ace], owner: str | None = None) -> Grants:
    """The masks that hold for the item itself."""
    grants: Grants = {}
    for ace in aces:
        if ace.flags & nt.INHERIT_ONLY or ace.sid in (nt.CREATOR_OWNER, nt.CREATOR_GROUP):
            continue
        sid, mask = owner if owner and ace.sid == nt.OWNER_RIGHTS else ace.sid, ace.mask
        if ace.denies:
            # The first entry that speaks of a right decides, so an own one beats an inherited.
            mask &= ~grants.get(Holder(sid), 0) & ~grants.get(ANYONE, 0)
        if mask:
            holder = Holder(sid, ace.denies)
            grants[holder] = grants.get(holder, 0) | mask
    return grants


def passed_on(aces: Iterable[Ace]) -> Grants:
    """What new files and folders in a folder get."""
    return effective(a._replace(flags=0) for a in aces if a.flags & nt.PASSED_ON == nt.PASSED_ON)


def behind(grants: Grants, folder: Grants) -> Grants:
    """Of an item in a folder: everyone is only whoever may pass through that.

    Windows lets most users skip this check, but Samba does not, and a client cannot tell.
    """
    passing = [holder for holder, mask in folder.items() if mask & nt.TRAVERSE]
    narrowed = dict(grants)
    if ANYONE not in passing and (common := narrowed.pop(ANYONE, 0)):
        narrowed |= {h: narrowed.get(h, 0) | common for h in passing if not h.denies}
    return narrowed | {holder: nt.FULL for holder in passing if holder.denies}


def exceeding(held: Grants, wanted: Grants, trusted: Collection[str | None]) -> list[str]:
    """The SIDs that `held` allows more than `wanted`, or denies less."""
    common = wanted.get(ANYONE, 0)
    extra = {h: m & ~wanted.get(h, 0) & ~common for h, m in held.items() if not h.denies}
    extra |= {h: m & ~held.get(h, 0) for h, m in wanted.items() if h.denies}
    return sorted({h.sid for h, mask in extra.items() if mask & _WEIGHTY and h.sid not in trusted})


def rights_of(mask: int, denies: bool) -> set[str]:
    """The common rights, rounded so that they open nothing, and the mask if they fall short."""
    rights = _common(mask, denies)
    if mask != _usual(rights, denies):
        rights.add(permissions.own_right(FAMILY, f"{mask:#x}"))
    return rights


def mask_of(entry: Entry) -> int:
    denies, rights = entry.effect == DENY, entry.rights & {*RIGHTS}
    mask = 0
    for own in entry.own_rights(FAMILY):
        if re.fullmatch(r"0x[0-9a-f]+", own):
            mask |= int(own, 16) & nt.FULL
    if not mask:
        return _usual(rights, denies)
    # A rule may have added or removed a common right.
    for right in rights ^ _common(mask, denies):
        mask = mask | _BITS[right] if right in rights else mask & ~_BITS[right]
    return mask


def _common(mask: int, denies: bool) -> set[str]:
    return {r for r, bits in _DECIDING.items() if mask & bits == bits or (denies and mask & bits)}


def _usual(rights: Collection[str], denies: bool) -> int:
    if len(rights) == len(RIGHTS):
        return nt.FULL
    # To deny the basic bits would deny every other right too.
    return sum(_BITS[right] for right in rights) | (_BASIC if rights and not denies else 0)
