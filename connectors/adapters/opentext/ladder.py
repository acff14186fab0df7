"""Content Server's permissions: which need which, `ACLs` values, and the shared rights."""

from collections.abc import Iterable
from typing import NamedTuple

from connectors.documents.permissions import DELETE, MANAGE, READ, WRITE, Entry, own_right
from connectors.errors import ItemError
from connectors.values import Value

OWNER, GROUP, PUBLIC, CUSTOM = "owner", "group", "public", "custom"
_FAMILY = "opentext"
_EDITING = {"see", "see_contents", "modify"}
_NEEDS: dict[str, set[str]] = {
    "see": set(),
    "see_contents": {"see"},
    "modify": {"see"},
    "edit_attributes": _EDITING,
    "add_items": {"see", "modify"},
    "reserve": _EDITING,
    "add_major_version": {*_EDITING, "reserve"},
    "delete_versions": _EDITING,
    "delete": {*_EDITING, "delete_versions"},
}
# Only some nodes have these two, so a value or a node may lack them.
OPTIONAL = frozenset({"add_items", "add_major_version"})
_NEEDS["edit_permissions"] = _NEEDS.keys() - OPTIONAL
ALL = frozenset(_NEEDS)
_SHARED = {
    READ: {"see", "see_contents"},
    WRITE: {"modify", "edit_attributes", "reserve", *OPTIONAL},
    DELETE: {"delete_versions", "delete"},
    MANAGE: {"edit_permissions"},
}
_KINDS = {"owner": OWNER, "ownergroup": GROUP, "public": PUBLIC, "acl": CUSTOM}
_SPELLINGS = {name.replace("_", ""): name for name in _NEEDS}


class Grant(NamedTuple):
    """One value of `ACLs`."""

    kind: str
    name: str
    permissions: frozenset[str]


def grants(value: Value) -> list[Grant]:
    """Raises ItemError for a value that Content Server could not hold."""
    found = [_grant(str(v)) for v in (value if isinstance(value, list) else [value]) if v]
    for kind, word in ((OWNER, "Owner"), (GROUP, "OwnerGroup")):
        if len({each.name for each in found if each.kind == kind}) > 1:
            raise ItemError(f"An item has only one {word}.")
    return found


def _grant(text: str) -> Grant:
    start, _, rest = text.partition("#")
    name, divided, listed = (part.strip() for part in rest.rpartition("#"))
    kind = _KINDS.get(start.strip().lower())
    if not (kind and divided and (name or kind == PUBLIC)):
        raise ItemError(
            f"{text!r} is not like ACL#name#See|SeeContents. It starts with ACL, Owner, "
            "OwnerGroup or Public."
        )
    if kind == PUBLIC and name not in ("", "-1"):
        raise ItemError(f"{text!r}: The name of Public is -1.")
    held = set()
    for word in filter(None, map(str.strip, listed.split("|"))):
        if not (permission := _SPELLINGS.get(word.lower().replace("_", "").replace(" ", ""))):
            raise ItemError(f"{text!r}: {word} is not one of {spell(ALL)}.")
        held.add(permission)
    for permission in reversed(_NEEDS):
        if permission in held and (lacking := _NEEDS[permission] - held):
            raise ItemError(f"{text!r}: {spell([permission])} also needs {spell(lacking)}.")
    return Grant(kind, name, _completed(held))


def _completed(permissions: Iterable[str]) -> frozenset[str]:
    """Whoever edits permissions has them all."""
    given = frozenset(permissions)
    return given | OPTIONAL if "edit_permissions" in given else given


def in_order(permissions: Iterable[str]) -> list[str]:
    given = set(permissions)
    return [name for name in _NEEDS if name in given] + sorted(given - ALL)


def spell(permissions: Iterable[str]) -> str:
    return "|".join(name.title().replace("_", "") for name in in_order(permissions))


def permissions_for(entry: Entry) -> tuple[frozenset[str], list[str]]:
    """What stands for an entry, and those of its rights that would need more than it allows."""
    if own := entry.own_rights(_FAMILY):
        return _completed(own), []
    rights = [right for right in _SHARED if right in entry.rights]
    wanted = {name for right in rights for name in _SHARED[right]}
    held = frozenset(name for name in wanted if _NEEDS[name] <= wanted)
    return held, [right for right in rights if not _SHARED[right] <= held]


def rights_of(permissions: frozenset[str], is_draft: bool = False) -> list[str]:
    """The shared rights, rounded down, and the exact permissions where those do not tell them.

    A minor version is a draft, which only those can read who may reserve the document.
    """
    rights = [right for right, names in _SHARED.items() if names - OPTIONAL <= permissions]
    if is_draft and "reserve" not in permissions:
        rights = []
    if {name for right in rights for name in _SHARED[right]} - OPTIONAL == permissions - OPTIONAL:
        return rights
    return [*rights, *(own_right(_FAMILY, name) for name in permissions)]
