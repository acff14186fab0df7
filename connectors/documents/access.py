"""What access an item must get on a target, so that it is not more open than at its source."""

import stat
from contextlib import suppress

from connectors.description import Description
from connectors.documents import permissions
from connectors.documents.permissions import ACL, EVERYONE, UNKNOWN, Entry
from connectors.documents.vocabulary import FOLDER
from connectors.errors import ItemError
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change, Transfer

REMEDY = "Give `acl` a rule, or give the job `permissions: target`."
_READ, _ENTER = stat.S_IRGRP | stat.S_IROTH, stat.S_IXGRP | stat.S_IXOTH
# A medium that inherits has no post to inherit from. Terms and snippets have no status.
_PUBLIC = {"wordpress": ("publish", "inherit", None), "wagtail": ("live", None)}


def demanded(change: Change, transfer: Transfer) -> list[Entry] | None:
    """For a full item: the entries that it must get and no others, or None if any access will do.

    An empty list lets nobody in. Raises ItemError where the item is restricted and no entries
    say how. Not for `restore`, which puts back the original's own `acl`.
    """
    if not transfer.keep_permissions:
        return None
    original, source = change.unshaped or change.item, transfer.unshaped or transfer.source
    # Rules that drop the list, or give null, have not set it.
    for item in (change.item, original):
        if (value := listed(item)) is not None:
            return permissions.parse(value)
    if why := restriction(original, source):
        raise ItemError(f"{why} {REMEDY}")
    return None


def is_closed(change: Change, transfer: Transfer) -> bool:
    """For a target that has no entries to set: whether anybody must be kept from reading it."""
    try:
        entries = demanded(change, transfer)
    except ItemError:
        return True
    return entries is not None and not permissions.lets_everyone_read(entries)


def is_closed_by_list(change: Change, transfer: Transfer) -> bool:
    """As `is_closed`, for a target that has its own way with modes and statuses."""
    original, source = change.unshaped or change.item, transfer.unshaped or transfer.source
    is_listed = any(listed(item) is not None for item in (change.item, original))
    return (is_listed or _has_lists(source, original.type)) and is_closed(change, transfer)


def is_of_files(source: Description) -> bool:
    """Only then do attributes such as `mode` mean what they mean in a folder."""
    return isinstance(source.metadata.get("root"), dict)


def without_names(value: Value) -> list[str]:
    """Of a list, what can be kept where nobody may be named."""
    with suppress(ItemError):
        if permissions.lets_everyone_read(permissions.parse(value)):
            return [str(Entry.allow(EVERYONE, "", permissions.READ))]
    return [UNKNOWN]


def listed(item: Item) -> Value:
    # A rule may spell the name in any case.
    value = next((v for name, v in item.attributes.items() if name.casefold() == ACL), None)
    return None if value == "" else value


def _has_lists(source: Description, type: str) -> bool:
    attributes = (a for kind in source.item_types if kind.name == type for a in kind.attributes)
    return any(each.name == ACL and each.details.get("permissions") for each in attributes)


def restriction(item: Item, source: Description) -> str | None:
    """Why an item without a list is not for everybody, if it is not."""
    if _has_lists(source, item.type):
        return "Its permissions could not be read at the source."
    if is_of_files(source):
        return _file_restriction(item)
    if (public := _PUBLIC.get(source.metadata.get("system", ""))) is None:
        return None
    if item.attributes.get("protected") or item.attributes.get("password"):
        return "It has a password at the source."
    if item.approval_status not in public or item.type in ("user", "comment"):
        return f"It may not be public at the source ({item.approval_status or item.type})."
    return None


def _file_restriction(item: Item) -> str | None:
    facts = item.attributes
    needed = _READ | _ENTER if item.type == FOLDER else _READ
    if any(type(facts.get(name)) is not int for name in ("mode", "folder_access")):
        return "The source does not say who may read it."
    if facts["mode"] & needed != needed:
        return f"Not everybody may read it at the source: its mode is {facts['mode']:o}."
    if facts["folder_access"] & _ENTER != _ENTER or facts.get("folder_gates"):
        return "Not everybody may enter the folders above it at the source."
    if "system.posix_acl_access" in (facts.get("xattrs") or {}):
        return "It has an access list at the source."
    return None
