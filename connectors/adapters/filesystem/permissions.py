"""Owners, modes and extended attributes: kept where possible, and never left more open."""

import errno
import os
import stat
from collections.abc import Mapping
from contextlib import suppress

from connectors.values import Value

ACCESS_ACL = "system.posix_acl_access"
_ACLS = (ACCESS_ACL, "system.posix_acl_default")
_ENTER = stat.S_IXGRP | stat.S_IXOTH
_HAS_XATTRS = hasattr(os, "listxattr")


def access_within(mode: int, outer: int | None) -> int:
    """What a folder allows, as mode bits.

    They say whether group and others can enter it and all above it, and if its owner can write.
    """
    return mode & (_ENTER if outer is None else outer & _ENTER) | mode & stat.S_IWUSR


def wanted_mode(attributes: Mapping[str, Value], access: int) -> int:
    """The source's mode, less the rights of those whom only the target's folders let in."""
    mode = attributes["mode"]
    let_in = access & ~attributes.get("folder_access", access)
    if let_in & stat.S_IXGRP:
        mode &= ~stat.S_IRWXG
    if let_in & stat.S_IXOTH:
        mode &= ~stat.S_IRWXO
    return mode


def read_xattrs(descriptor: int) -> dict[str, bytes]:
    """Access control lists and users' own attributes. The system's others stay behind."""
    try:
        names = os.listxattr(descriptor) if _HAS_XATTRS else []
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    if not names:
        return {}
    return {
        name: os.getxattr(descriptor, name)
        for name in names
        if name in _ACLS or name.startswith("user.")
    }


def apply(descriptor: int, attributes: Mapping[str, Value], access: int) -> list[str]:
    """Give an open file or folder the source's permissions. Returns what had to differ."""
    remarks = []
    mode = wanted_mode(attributes, access)
    if mode != attributes["mode"]:
        remarks.append("The folders above it are more open than at the source.")
    status = os.fstat(descriptor)
    owner, group = attributes.get("uid", status.st_uid), attributes.get("gid", status.st_gid)
    if owner != status.st_uid and not _chown(descriptor, owner, -1):
        mode &= ~stat.S_ISUID
    if group != status.st_gid and not _chown(descriptor, -1, group):
        # The rights were meant for another group, so this one gets what everybody has, and
        # everybody gets no more than the group that is now among them.
        shared = mode & mode >> 3 & stat.S_IRWXO
        narrowed = mode & ~(stat.S_ISGID | stat.S_IRWXG | stat.S_IRWXO) | shared << 3 | shared
        if narrowed != mode:
            remarks.append(f"Its group, {group}, could not be kept.")
        mode = narrowed
    _replace_xattrs(descriptor, attributes.get("xattrs", {}))
    os.fchmod(descriptor, mode)
    if mode != attributes["mode"]:
        remarks.append(f"Its mode is {mode:o}, not {attributes['mode']:o}.")
    return remarks


def _chown(descriptor: int, owner: int, group: int) -> bool:
    with suppress(OSError):
        os.fchown(descriptor, owner, group)
        return True
    return False


def _replace_xattrs(descriptor: int, wanted: Mapping[str, bytes]) -> None:
    # A list inherited from the target's folder would let in people whom the source does not.
    for name in read_xattrs(descriptor).keys() - wanted.keys():
        if name in _ACLS:
            os.removexattr(descriptor, name)
    for name, value in wanted.items():
        try:
            if not _HAS_XATTRS:
                raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
            os.setxattr(descriptor, name, value)
        except OSError as error:
            reason = f"The extended attribute {name} cannot be set: {error.strerror}"
            raise OSError(error.errno, reason) from None
