"""Writing to network storage."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from connectors.adapters.filesystem import items
from connectors.adapters.filesystem.folders import STAGED_NAME, check_id, split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.storage.backend import Entry, Wanted
from connectors.adapters.storage.looking import StorageLookout
from connectors.adapters.storage.workers import attempt
from connectors.adapters.storage.writer import Order, Writer
from connectors.description import Capabilities
from connectors.documents import narrowing
from connectors.errors import ItemError, Orphaned, Stop, stopping
from connectors.item import Item, Unseen
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples


class StorageAdapter(StorageLookout):
    """A subclass gives `Settings` and `connect`."""

    capabilities = Capabilities(parallel_writes=True)

    def begin(self) -> None:
        if self.root():
            return
        wanted = Wanted(closed=True, mode=0o700) if self._is_private else Wanted()
        if self._keeps_permissions:
            facts = self.transfer.source.metadata["root"] | {"folder_access": Reach().bits}
            mode = self.mode_for(facts, FOLDER, Reach(), facts["mode"])
            wanted = Wanted(closed=mode & 0o055 != 0o055, mode=mode)
        if not self.backend.limits.modes:
            wanted.mode = None
        with _or_stop(f"make the folder {self.backend.location()}"):
            self.backend.make_root(wanted)

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        orders = [attempt("write", c.target_id or "", partial(self._order, c)) for c in changes]
        return Writer(self.tree, self.transfer.mark).write(orders)

    def _order(self, change: Change) -> Order:
        item, id = self._as_file(change), change.target_id or self.place(change)
        if change.existing and self.backend.limits.folds_case:
            # A rename that changes only case keeps the item's place, and so its link.
            wanted = self.place(change)
            id = wanted if self.fold(wanted) == self.fold(id) else id
        kind = self._kind(item)
        size = self.size_of(change) if kind == FILE else None
        return Order(id, kind, item, change.existing, partial(self.wanted, change), size)

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        def order(item: Item, existing: Item | None) -> Order:
            id, size = check_id(item.id), item.attributes.get("size")
            return Order(id, item.type, item, existing, lambda _: self.as_it_was(item), size)

        orders = [attempt("write", c.item.id, partial(order, c.item, c.existing)) for c in changes]
        return Writer(self.tree, self.transfer.mark).write(orders)

    def restrict(self, changes: Sequence[Change]) -> list[str]:
        def restrict(change: Change) -> str:
            assert change.existing is not None
            with suppress(OSError, ItemError):
                old = self.tree.unchanged(change.existing, thorough=False)
                if self.backend.narrow(old, self.wanted(change, self.tree.reach(old.id))):
                    return narrowing.NARROWED
            return narrowing.STILL_OPEN

        self.tree.forget()
        return list(map(restrict, changes))

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        def delete(item: Item) -> ItemError | None:
            return attempt("delete", item.id, partial(self._delete, item))

        self.tree.forget()
        results: list[ItemError | None] = []
        # A folder waits for all that comes before it.
        for are_folders, group in groupby(items, lambda item: item.type == FOLDER):
            each = map if are_folders else self.tree.workers.each
            results += each(delete, group)
        return results

    def _delete(self, item: Item) -> None:
        # Where folders are only implied by their files, one goes with its last.
        if item.type == FOLDER and not self.tree.entry(item.id):
            return
        entry = self.tree.unchanged(item)
        if item.type == FOLDER:
            self._require_empty(item.id)
        self.backend.remove(entry)

    def _require_empty(self, id: str) -> None:
        """But for what this transfer's killed runners staged there, which goes."""
        leftovers = []

        def others() -> Iterator[str]:
            for entry in self.backend.list(id):
                if not isinstance(entry, Unseen) and self._is_leftover(entry):
                    leftovers.append(entry)
                else:
                    yield entry.id

        if held := heapq.nsmallest(Orphaned.MOST, others()):
            raise Orphaned(f"The folder /{id} is not empty: it holds /{held[0]}.", held)
        for entry in leftovers:
            self.backend.remove(entry)

    def _is_leftover(self, entry: Entry) -> bool:
        staged = STAGED_NAME.fullmatch(split(entry.id)[1])
        return bool(staged and staged[1] == self.transfer.mark) and entry.type != FOLDER

    def sweep(self) -> None:
        with suppress(OSError, ItemError):
            self.backend.sweep(self.transfer.mark)
        if self.backend.limits.atomic_put:
            return
        # Not while they are listed: a server may then skip names.
        for entry in list(filter(self._is_leftover, self.tree.below("", (OSError, ItemError)))):
            with suppress(OSError, ItemError):
                self.backend.remove(entry)

    def seal(self, changes: Sequence[Change]) -> None:
        def seal(change: Change) -> None:
            assert change.target_id is not None
            # A folder that has gone, or is no longer Motion's to touch, shows in the next run.
            with suppress(OSError, ItemError):
                modified = items.modified_ns(self._as_file(change))
                entry = self.tree.entry(change.target_id)
                if entry and entry.type == FOLDER and modified not in (None, entry.mtime_ns):
                    self.backend.set_time(entry.id, modified or 0)

        if self.backend.limits.folder_times:
            self.tree.forget()
            list(self.tree.workers.each(seal, changes))

    def samples(self) -> "Samples":
        from connectors.conformance import file_samples

        samples, limits = file_samples(), self.backend.limits
        held = [
            item
            for item in samples.items
            if not (limits.fault(item.id) or self.backend.fault(item.id))
        ]
        kept = [name for name in samples.kept if name != "modified" or limits.tick_ns]
        return replace(samples, items=held, kept=kept)

    def make_scratch(self, name: str) -> dict[str, Any]:
        with _or_stop(f"make a folder in {self.backend.location()}"):
            self.backend.mkdir(name, Wanted())
        url = f"{self.settings['url']}/{quote(name)}"
        return {"url": url, "include": [], "exclude": [], "metadata": None}

    def remove_scratch(self, name: str) -> None:
        self.tree.forget()
        with _or_stop(f"remove {name} from {self.backend.location()}"):
            if folder := self.tree.entry(name):
                for entry in reversed([folder, *self.tree.below(name)]):
                    with suppress(FileNotFoundError):
                        self.backend.remove(entry)


@contextmanager
def _or_stop(doing: str) -> Iterator[None]:
    try:
        with stopping():
            yield
    except OSError as error:
        raise Stop(f"Cannot {doing}: {items.reason_of(error)}.") from None
