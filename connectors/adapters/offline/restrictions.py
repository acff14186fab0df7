"""A reshaped item stays as restricted as it was, so that no later job takes it for public."""

import stat
from dataclasses import replace

from connectors.adapters.filesystem.reshaped import OWN, as_file
from connectors.description import Attribute, Description, ItemType
from connectors.documents import access
from connectors.documents.permissions import ACL, UNKNOWN
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change, Transfer

_OF_ACCESS = ("mode", "gid", "folder_access", "folder_gates", "xattrs")


def kept_names(transfer: Transfer) -> set[str]:
    """The source's attributes that the archive keeps as they are, though rules drop them."""
    source = transfer.unshaped or transfer.source
    if transfer.anonymises or transfer.scripted:
        return set()
    marked = {a.name for kind in source.item_types for a in kind.attributes if a.sensitive}
    names = OWN if access.is_of_files(source) else {ACL} if transfer.keep_permissions else set()
    return names - marked


def described(transfer: Transfer) -> Description:
    """With the attributes that `kept` puts back."""
    if not (source := transfer.unshaped):
        return transfer.source
    names = kept_names(transfer)

    def completed(kind: ItemType) -> ItemType:
        own = {each.name.casefold() for each in kind.attributes}
        more: dict[str, Attribute] = {
            each.name: replace(each, details={})
            for origin in source.item_types
            if origin.name in kind.reshaped_from
            for each in origin.attributes
            if each.name in names - own
        }
        return replace(kind, attributes=[*kind.attributes, *more.values()])

    return replace(transfer.source, item_types=list(map(completed, transfer.source.item_types)))


def kept(change: Change, transfer: Transfer) -> Item:
    """The full item to archive. Raises ItemError."""
    item, original = change.item, change.unshaped
    if original is None:
        return item
    source, names = transfer.unshaped or transfer.source, kept_names(transfer)
    if access.is_of_files(source):
        return replace(item, attributes=_of_file(item, original, source, is_whole=names == OWN))
    if not transfer.keep_permissions or access.listed(item) is not None:
        return item
    if source.metadata.get("system") == "wordpress" and "status" in original.attributes:
        # Without it, WordPress would list a private medium. It names nobody.
        is_ruled = "status" in map(str.casefold, item.attributes)
        status = {} if is_ruled else {"status": original.attributes["status"]}
        item = replace(item, attributes=item.attributes | status)
    if (listed := access.listed(original)) is not None:
        value = listed if ACL in names else access.without_names(listed)
    elif access.restriction(original, source) and not access.restriction(item, transfer.source):
        value = [UNKNOWN]
    else:
        return item
    others = {name: v for name, v in item.attributes.items() if name.casefold() != ACL}
    return replace(item, attributes=others | {ACL: value})


def _of_file(item: Item, original: Item, source: Description, is_whole: bool) -> dict[str, Value]:
    given, facts = item.attributes, original.attributes
    if is_whole:
        facts = as_file(item, original, from_files=True).attributes
        others = {name: value for name, value in given.items() if name not in OWN}
        return others | {name: value for name, value in facts.items() if name in OWN}
    if all(given.get(name) == facts.get(name) for name in _OF_ACCESS):
        return given
    # Without its group and its access list, it is for all or for its owner.
    mode = facts["mode"]
    common = 0 if access.restriction(original, source) else mode & mode >> 3 & stat.S_IRWXO
    mode = mode & stat.S_IRWXU | common << 3 | common
    return given | {"mode": mode, "folder_access": facts["folder_access"]}
