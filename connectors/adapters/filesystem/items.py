"""Files, folders and symbolic links as items."""

import os
import stat
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from operator import attrgetter

from connectors import values
from connectors.adapters.filesystem import permissions
from connectors.adapters.filesystem.folders import Folder
from connectors.description import Attribute, ItemType, ReferenceType
from connectors.errors import ItemError
from connectors.item import Item

FILE, FOLDER, SYMLINK, SPECIAL = "file", "folder", "symlink", "special"
_TYPES = {stat.S_IFREG: FILE, stat.S_IFDIR: FOLDER, stat.S_IFLNK: SYMLINK}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_SHARED = [Attribute(name, "integer") for name in ("mode", "uid", "gid", "folder_access")]
_SHARED.append(Attribute("folder_gates", "text", multiple=True))
_TIME = Attribute("mtime_ns", "integer")
_XATTRS = Attribute("xattrs", deferred=True)
ITEM_TYPES = [
    ItemType(
        FILE,
        [*_SHARED, _TIME, _XATTRS, Attribute("extension", "text"), Attribute("size", "integer")],
    ),
    ItemType(FOLDER, [*_SHARED, _TIME, _XATTRS], container=True),
    ItemType(SYMLINK, [*_SHARED, _TIME, Attribute("link_target", "text")]),
    ItemType(SPECIAL, [*_SHARED, _TIME]),
]
REFERENCE_TYPES = [
    ReferenceType("parent", strong=True),
    ReferenceType("child", reverse_of="parent"),
]
# What a file's stamp is made of.
signature_of = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


def own_stamp(status: os.stat_result) -> str:
    if stat.S_ISDIR(status.st_mode):
        # Whether it is writable does not count, since a write may unlock it briefly.
        return f"{status.st_ino}:{status.st_mode | stat.S_IWUSR}:{status.st_uid}:{status.st_gid}"
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def stamp_of(name: str, status: os.stat_result, folder: Folder) -> str:
    stamp = f"{own_stamp(status)}|{folder.stamp}"
    if stat.S_ISDIR(status.st_mode):
        # A folder's change time moves with its contents, so cannot speak for its attributes.
        with suppress(OSError):
            descriptor = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder.descriptor)
            try:
                if xattrs := permissions.read_xattrs(descriptor):
                    stamp += f"|{values.fingerprint(xattrs)}"
            finally:
                os.close(descriptor)
    return stamp


def item_from(id: str, status: os.stat_result, folder: Folder) -> Item:
    parent, _, name = id.rpartition("/")
    mode, modified = status.st_mode, status.st_mtime_ns
    kind = _TYPES.get(stat.S_IFMT(mode), SPECIAL)
    attributes: dict[str, object] = {
        "mode": stat.S_IMODE(mode),
        "uid": status.st_uid,
        "gid": status.st_gid,
        "folder_access": folder.access,
        "mtime_ns": modified,
    }
    if folder.reach.gates:
        attributes["folder_gates"] = list(folder.reach.gates)
    if kind == FILE:
        attributes["extension"] = extension_of(name)
        attributes["size"] = status.st_size
    elif kind == SYMLINK:
        attributes["link_target"] = os.readlink(name, dir_fd=folder.descriptor)
    return Item(
        id,
        kind,
        name,
        stamp_of(name, status, folder),
        "/" + id,
        time_of(modified),
        attributes=attributes,
        references=[folder.reference] if parent else [],
        size=status.st_size if kind == FILE else 0,
    )


def extension_of(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    return extension if stem else ""


def time_of(nanoseconds: int) -> datetime:
    return _EPOCH + _MICROSECOND * (nanoseconds // 1000)


def modified_ns(item: Item) -> int | None:
    # Another kind of source may have an attribute of this name, such as a table's text.
    if type(item.attributes.get("mtime_ns")) is int:
        return item.attributes["mtime_ns"]
    if item.modified is None:
        return None
    return (item.modified - _EPOCH) // _MICROSECOND * 1000


def failure(doing: str, id: str, error: OSError) -> ItemError:
    return ItemError(f"Cannot {doing} /{id}: {reason_of(error)}.")


def reason_of(error: OSError) -> str:
    return (error.strerror or str(error) or type(error).__name__).rstrip(".")
