"""Look at what a server holds, in few requests."""

import errno
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from connectors.adapters.filesystem.folders import check_id, lineage, split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.storage.backend import Backend, Entry
from connectors.adapters.storage.items import Shaper, Stamp
from connectors.adapters.storage.reading import checksum_of
from connectors.adapters.storage.workers import Workers, attempt
from connectors.errors import Conflict, ItemError, Retry
from connectors.item import Item, Unseen

T = TypeVar("T")
ABSENT = (FileNotFoundError, NotADirectoryError)
# A folder is listed if this many of its names are asked for,
_LEAST_TO_LIST = 4
# but only so far for each of them, since it may hold millions.
_ENTRIES_PER_NAME = 25


class Tree:
    def __init__(self, backend: Backend, workers: Workers, *, hashes: bool) -> None:
        self.backend, self.workers, self.hashes = backend, workers, hashes
        self.limits, self.shaper = backend.limits, Shaper(backend)
        # Modes add up on the way down, and a link on the way could lead outside the root.
        self._checks_the_way = self.limits.modes or self.limits.symlinks
        self._folders: dict[str, Reach | OSError] = {}
        self._locks: dict[str, threading.Lock] = {}

    def forget(self) -> None:
        """So that the next call sees the folders as they then are."""
        self._folders, self._locks = {}, {}

    def enter(self, id: str) -> Reach:
        """Who can get into a folder. Raises OSError where there is none."""
        if isinstance(known := self._folders.get(id), Reach):
            return known
        reach = Reach()
        for step in ["", *lineage(id)] if id and self._checks_the_way else [id]:
            with self._locks.setdefault(step, threading.Lock()):
                if (known := self._folders.get(step)) is None:
                    known = self._folders[step] = self._probe(step, reach)
            if isinstance(known, OSError):
                raise type(known)(*known.args)
            reach = known
        return reach

    def _probe(self, id: str, above: Reach) -> Reach | OSError:
        try:
            entry = self.backend.stat(id)
        except OSError as error:
            return error
        if entry.type != FOLDER:
            return NotADirectoryError(errno.ENOTDIR, f"/{id} is a {entry.type}, not a folder")
        return self.within(above, entry)

    def within(self, above: Reach, folder: Entry) -> Reach:
        if not self.limits.modes:
            return above
        return above.behind(folder.attributes["mode"], folder.attributes["gid"])

    def reach(self, id: str) -> Reach:
        """That of the folder which an item lies in."""
        return self.enter(split(id)[0]) if self._checks_the_way else Reach()

    def entry(self, id: str) -> Entry | None:
        try:
            self.reach(check_id(id))
            return self.completed(replace(self.backend.stat(id), id=id))
        except ABSENT:
            return None

    def completed(self, entry: Entry) -> Entry:
        return self.backend.complete(entry) if entry.partial else entry

    def look(
        self, ids: Sequence[str], then: Callable[[Entry], T | None]
    ) -> dict[str, T | ItemError]:
        """What `then` makes of each of `ids` that exists, unless that is None."""
        self.forget()
        by_folder = defaultdict(list)
        for id in ids:
            by_folder[split(id)[0]].append(id)
        listed: dict[str, Entry | None] = {}
        crowded = (each for each in by_folder.items() if len(each[1]) >= _LEAST_TO_LIST)
        for found in self.workers.each(lambda each: self._pick(*each), crowded):
            listed |= found

        def one(id: str) -> T | None:
            entry = listed.get(id)
            try:
                entry = self.completed(entry) if entry else self.entry(id)
                return then(entry) if entry else None
            except FileNotFoundError:
                return None

        due = [id for id in ids if listed.get(id, True)]
        results = self.workers.each(lambda id: attempt("read", id, partial(one, id)), due)
        return {id: each for id, each in zip(due, results, strict=True) if each is not None}

    def _pick(self, folder: str, ids: list[str]) -> dict[str, Entry | None]:
        """Those of `ids` that a listing settles. None stands for one that is not there."""
        asked = defaultdict(list)
        for id in ids:
            asked[self.limits.fold(id)].append(id)
        found: dict[str, Entry | None] = {}
        # A folder that cannot be listed may still let its files be seen.
        with suppress(OSError, ItemError):
            try:
                self.reach(check_id(ids[0]))
                listing, whole = iter(self.backend.list(folder)), True
                for entry in islice(listing, _ENTRIES_PER_NAME * len(ids)):
                    if isinstance(entry, Unseen):
                        whole = False
                        continue
                    for id in asked.get(self.limits.fold(entry.id), ()):
                        # A server may hold both spellings after all.
                        if id == entry.id or id not in found:
                            found[id] = replace(entry, id=id)
                if not whole or next(listing, None):
                    return found
            except ABSENT:
                found = {}
            return dict.fromkeys(ids) | found
        return found

    def checksum(self, entry: Entry) -> str:
        """For a stamp. A file that the account may not read has none, and fails once it is
        needed. Any other fault is raised, since a stamp without one would look like an edit."""
        if not self.hashes or entry.type != FILE:
            return ""
        # One broken read should not cost the item.
        with suppress(OSError, Retry):
            return checksum_of(self.backend.stream(entry))
        with suppress(PermissionError):
            return checksum_of(self.backend.stream(entry))
        return ""

    def item(self, entry: Entry) -> Item:
        reach = self.reach(entry.id)
        return self.shaper.item(entry, reach, self.shaper.stamp(entry, reach, self.checksum(entry)))

    def unchanged(self, existing: Item, *, thorough: bool = True) -> Entry:
        """Its entry, unless it has changed since `find` gave it."""
        entry, expected = self.entry(existing.id), Stamp.of(existing)
        if (
            entry is None
            or self.shaper.listed(entry) != expected.listed
            or (thorough and self.checksum(entry) != expected.checksum)
        ):
            raise changed(existing.id)
        return entry

    def entries(self, folder: str) -> Iterator[Entry]:
        return (each for each in self.backend.list(folder) if isinstance(each, Entry))

    def below(self, folder: str, faults: Iterable[type[Exception]] = ()) -> Iterator[Entry]:
        """Each folder comes before what it holds. `faults` pass a folder over."""
        waiting = [folder]
        while waiting:
            with suppress(*faults):
                for entry in self.entries(waiting.pop()):
                    yield entry
                    if entry.type == FOLDER:
                        waiting.append(entry.id)


def changed(id: str) -> Conflict:
    return Conflict(f"Something else has just changed {split(id)[1]!r} on the target.")
