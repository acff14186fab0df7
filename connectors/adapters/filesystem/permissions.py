"""Owners, modes and extended attributes: kept where possible, and never left more open."""

import errno
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from connectors import values
from connectors.values import Value

ACCESS_ACL = "system.posix_acl_access"
_ACLS = (ACCESS_ACL, "system.posix_acl_default")
_ENTER = stat.S_IXGRP | stat.S_IXOTH
_HAS_XATTRS = hasattr(os, "listxattr")
NO_OWNERS = (
    "Owners and groups are not kept between machines, so a group gets only the rights that "
    "everybody has."
)


class Reach(NamedTuple):
    """Who can get into a folder, through all the folders above it."""

    # Whether group and others can enter, as mode bits.
    bits: int = _ENTER
    # What else they must pass: a group to belong to, or an access list.
    gates: tuple[str, ...] = ()

    def within(self, descriptor: int, status: os.stat_result) -> "Reach":
        """The reach of a folder that lies in this one."""
        listed = read_xattrs(descriptor).get(ACCESS_ACL)
        return self.behind(status.st_mode, status.st_gid, listed)

    def behind(self, mode: int, group: int, listed: bytes | None = None) -> "Reach":
        gates = set(self.gates)
        if mode & _ENTER == stat.S_IXGRP:
            gates.add(f"group {group}")
        if listed:
            gates.add(f"list {values.fingerprint(listed)[:12]}")
        return Reach(self.bits & mode, tuple(sorted(gates)))

    @classmethod
    def of(cls, attributes: Mapping[str, Value]) -> "Reach":
        """That of the folder which an item lies in."""
        return cls(attributes["folder_access"] & _ENTER, tuple(attributes.get("folder_gates", ())))


def wanted_mode(attributes: Mapping[str, Value], reach: Reach) -> int:
    """The source's mode, less the rights of those whom only the target's folders let in."""
    mode = attributes["mode"]
    let_in = reach.bits & ~attributes["folder_access"]
    unguarded = "folder_gates" in attributes and set(attributes["folder_gates"]) - set(reach.gates)
    # Whoever a folder lets in as its group may meet the item as one of the others.
    if let_in & stat.S_IXGRP or (unguarded and reach.bits):
        return mode & ~(stat.S_IRWXG | stat.S_IRWXO)
    return mode & ~stat.S_IRWXO if let_in else mode


def excess(source: Mapping[str, Value], target: Mapping[str, Value]) -> str | None:
    """How an item on the target is more open than at its source, if it is."""
    mode, allowed = target["mode"], wanted_mode(source, Reach.of(target))
    if mode & ~allowed & (stat.S_IRWXG | stat.S_IRWXO):
        return f"mode ({mode:o} is more open than {allowed:o})"
    if source.get("gid") != target["gid"] and mode & _shared(allowed) != mode & 0o077:
        return f"group ({target['gid']}, not {source['gid']})"
    lists = [facts.get("xattrs", {}).get(ACCESS_ACL) for facts in (source, target)]
    return "access list" if lists[0] != lists[1] and mode & 0o077 else None


def ungrouped(mode: int) -> int:
    """For a file that gets another owner and group than the mode was meant for."""
    return mode & ~(stat.S_ISUID | stat.S_ISGID | 0o077) | _shared(mode)


def disowned(facts: Mapping[str, Value], own: Mapping[str, Value]) -> dict[str, Value]:
    """Without the owner and group of `own`, the source's attributes. What rules set stays."""
    lost = {name: -1 for name in ("uid", "gid") if facts.get(name) == own.get(name)}
    if "gid" in lost and facts["mode"] == own["mode"]:
        lost["mode"] = ungrouped(facts["mode"])
    return {**facts, **lost}


def _shared(mode: int) -> int:
    """For both group and others, the rights that both have."""
    both = mode & mode >> 3 & stat.S_IRWXO
    return both << 3 | both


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


def apply(descriptor: int, attributes: Mapping[str, Value], reach: Reach) -> list[str]:
    """Give an open file or folder the source's permissions. Returns what had to differ."""
    remarks = []
    mode = wanted_mode(attributes, reach)
    if mode != attributes["mode"]:
        remarks.append("The folders above it are more open than at the source.")
    status = os.fstat(descriptor)
    owner, group = attributes.get("uid", status.st_uid), attributes.get("gid", status.st_gid)
    if owner != status.st_uid and not _chown(descriptor, owner, -1):
        mode &= ~stat.S_ISUID
    if group != status.st_gid and not _chown(descriptor, -1, group):
        # The rights were meant for another group, so this one gets what everybody has, and
        # everybody gets no more than the group that is now among them.
        narrowed = mode & ~(stat.S_ISGID | 0o077) | _shared(mode)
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
