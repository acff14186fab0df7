"""Entries as the items that a folder on this machine would give."""

import stat
from dataclasses import replace
from typing import NamedTuple

from connectors import values
from connectors.adapters.filesystem import items
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.storage.backend import Backend, Entry
from connectors.description import ItemType
from connectors.item import Item, Reference

_OF_MODES = ("mode", "uid", "gid", "folder_access", "folder_gates")


class Stamp(NamedTuple):
    # Of all that a listing tells.
    listed: str
    # The content's SHA-256, where a listing cannot be trusted and the file could be read.
    checksum: str = ""

    @classmethod
    def of(cls, item: Item) -> "Stamp":
        """Without what the folders above and a metadata table add."""
        return cls(*item.stamp.partition("|")[0].rsplit("#", 1))


class Shaper:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.limits = backend, backend.limits

    def types(self) -> list[ItemType]:
        lacking = {"xattrs", *(() if self.limits.modes else _OF_MODES)}
        more = {FILE: self.backend.file_attributes, FOLDER: self.backend.folder_attributes}
        return [
            replace(
                kind,
                attributes=[
                    *(each for each in kind.attributes if each.name not in lacking),
                    *more.get(kind.name, ()),
                ],
            )
            for kind in items.ITEM_TYPES
        ]

    def listed(self, entry: Entry) -> str:
        facts = entry.attributes
        more = values.fingerprint(sorted(facts.items()))[:24] if facts else ""
        if entry.type == FOLDER:
            return f"{FOLDER}:{more}"
        time = "" if self.limits.reliable_versions else entry.mtime_ns
        version = entry.version.replace("|", "%7C")
        return f"{entry.type}:{entry.size}:{time}:{version}:{more}"

    def stamp(self, entry: Entry, reach: Reach, checksum: str) -> str:
        """A change in who can get at it is a change of the item."""
        return f"{self.listed(entry)}#{checksum}|{' '.join([str(reach.bits), *reach.gates])}"

    def digest(self, entry: Entry, checksum: str) -> str:
        time = entry.mtime_ns if entry.type == FILE and self.limits.tick_ns else ""
        facts = values.fingerprint(sorted(entry.attributes.items())) if entry.attributes else ""
        return f"{entry.type}:{checksum}:{time}:{facts}"

    def item(self, entry: Entry, reach: Reach, stamp: str) -> Item:
        parent, name = split(entry.id)
        facts = dict(entry.attributes)
        if self.limits.modes:
            facts["folder_access"] = reach.bits | stat.S_IWUSR
            if reach.gates:
                facts["folder_gates"] = list(reach.gates)
        if entry.mtime_ns is not None:
            facts["mtime_ns"] = entry.mtime_ns
        if entry.type == FILE:
            facts |= {"extension": items.extension_of(name), "size": entry.size}
        return Item(
            entry.id,
            entry.type,
            name,
            stamp,
            path="/" + entry.id,
            modified=None if entry.mtime_ns is None else items.time_of(entry.mtime_ns),
            created=entry.created,
            attributes=facts,
            references=[Reference("parent", parent)] if parent else [],
            size=entry.size or 0 if entry.type == FILE else 0,
        )
