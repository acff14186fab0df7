"""Write files so that each shows whole or not at all, several at a time."""

import itertools
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from connectors import fencing
from connectors.adapters.filesystem.folders import lineage, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SYMLINK
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.filesystem.placing import content_of
from connectors.adapters.storage.backend import Content, Entry, NewFile, Wanted
from connectors.adapters.storage.limits import SECOND
from connectors.adapters.storage.tree import Tree, changed
from connectors.adapters.storage.workers import attempt
from connectors.errors import Conflict, ItemError, Retry, Stop, Unsure
from connectors.item import CHUNK_SIZE, Item
from connectors.writing import Written

# A file up to this size is held in memory, so that another thread can send it.
SMALL = 4 * CHUNK_SIZE
_TINY = CHUNK_SIZE // 8
Result = Written | ItemError
# Gives results by their orders' numbers.
Job = Callable[[], dict[int, Result]]


@dataclass(slots=True)
class Order:
    id: str
    type: str
    item: Item
    existing: Item | None
    # By the reach of the folder that it goes into.
    wanted: Callable[[Reach], Wanted]
    size: int | None = None
    # The folders that had to be made for it.
    made: list[str] = field(default_factory=list)


Ready = tuple[int, Order, Content]


class Writer:
    def __init__(self, tree: Tree, mark: str) -> None:
        self.tree, self.backend, self.limits = tree, tree.backend, tree.limits
        self._prefix = f".motion-{mark}-{secrets.token_hex(6)}"
        self._numbers = itertools.count()

    def write(self, orders: Sequence[Order | ItemError]) -> list[Result]:
        done: dict[int, Result] = {n: e for n, e in enumerate(orders) if isinstance(e, ItemError)}
        # Rules may have put anything into any folder of the same call, so those go first.
        due = [(n, each) for n, each in enumerate(orders) if isinstance(each, Order)]
        for _, group in itertools.groupby(sorted(due, key=_turn), _turn):
            wave = list(group)
            self.tree.forget()
            self._make_missing([order for _, order in wave])
            for results in self.tree.workers.run(self._jobs(wave)):
                done |= results
        return [done[number] for number in range(len(orders))]

    def _make_missing(self, orders: Sequence[Order]) -> None:
        if not self.limits.empty_folders:
            return
        firsts = {split(order.id)[0]: order for order in reversed(orders)}
        missing = list(self.tree.workers.each(self._is_missing, firsts))
        for parent in sorted(itertools.compress(firsts, missing)):
            # Where this fails, so does each write into it, with the reason.
            with suppress(OSError, ItemError):
                for id in filter(self._is_missing, lineage(parent) if parent else []):
                    fencing.check()
                    with suppress(FileExistsError):
                        self.backend.mkdir(id, self._above(firsts[parent]))
                        firsts[parent].made.append(id)
                    self.tree.forget()

    def _above(self, order: Order) -> Wanted:
        """An original's own folders may get their turn later, so these guard it until then."""
        facts = order.item.attributes
        if self.limits.modes and order.wanted(Reach()).restoring and Reach.of(facts) != Reach():
            return Wanted(mode=0o700)
        return Wanted()

    def _is_missing(self, folder: str) -> bool:
        try:
            self.tree.enter(folder)
        except (OSError, ItemError) as error:
            return isinstance(error, FileNotFoundError)
        return False

    def _jobs(self, wave: Iterable[tuple[int, Order]]) -> Iterator[tuple[Job, int]]:
        """On the caller's thread, which alone may read from the source."""
        group: list[Ready] = []
        for number, order in wave:
            content = attempt("write", order.id, partial(self._fetch, order))
            if isinstance(content, ItemError):
                yield partial(dict, {number: self._failed(order, content)}), 0
            elif content and not isinstance(content.chunks, list):
                yield partial(dict, self._alone(number, order, content)), 0
            elif content and self._is_tiny_and_new(order, content):
                group.append((number, order, content))
            else:
                yield partial(self._alone, number, order, content), (content and content.size) or 0
            if len(group) == self.limits.together:
                yield partial(self._together, group), len(group) * _TINY
                group = []
        if group:
            yield partial(self._together, group), len(group) * _TINY

    def _is_tiny_and_new(self, order: Order, content: Content) -> bool:
        return self.limits.together > 1 and not order.existing and (content.size or 0) <= _TINY

    def _together(self, group: list[Ready]) -> dict[int, Result]:
        results: dict[int, Result] = {}
        fencing.check()
        with suppress(OSError, ItemError):
            files = [
                NewFile(order.id, self._staged(order), content, self._wanted(order))
                for _, order, content in group
            ]
            created = self.backend.create(files)
            for (number, order, _), file, stored in zip(group, files, created, strict=True):
                if stored:
                    results[number] = self._written(order, file.wanted, stored)
        for number, order, content in group:
            if number not in results:
                results |= self._alone(number, order, content)
        return results

    def _fetch(self, order: Order) -> Content | None:
        if order.type != FILE:
            return None
        attachment, head, size = content_of(order.item), [], 0
        chunks = attachment.chunks()
        for chunk in chunks:
            head.append(chunk)
            if (size := size + len(chunk)) > SMALL:
                return Content(_held_back(itertools.chain(head, chunks), order), order.size)
        return Content(head, size, attachment.sha256)

    def _alone(self, number: int, order: Order, content: Content | None) -> dict[int, Result]:
        result = attempt("write", order.id, partial(self._write, order, content))
        return {number: self._failed(order, result) if isinstance(result, ItemError) else result}

    def _wanted(self, order: Order) -> Wanted:
        return order.wanted(self.tree.reach(order.id))

    def _staged(self, order: Order) -> str:
        name = f"{self._prefix}-{next(self._numbers)}.part"
        return f"{split(order.id)[0]}/{name}".removeprefix("/")

    def _failed(self, order: Order, error: ItemError) -> ItemError:
        """The old copy stays, but no more open than its source now is."""
        existing = order.existing
        if existing and existing.type == order.type == FILE and not isinstance(error, Conflict):
            with suppress(OSError, ItemError):
                old = self.tree.unchanged(existing, thorough=False)
                if self.backend.narrow(old, self._wanted(order)) and isinstance(error, Retry):
                    # It is no longer as `find` gave it, so the next attempt has to look again.
                    return Unsure(str(error), error.after)
        return error

    def _write(self, order: Order, content: Content | None) -> Written:
        id, existing, tree = order.id, order.existing, self.tree
        if existing and (existing.type == FOLDER) != (order.type == FOLDER):
            raise Conflict(
                f"/{id} is a {existing.type}. Motion does not replace it with a {order.type}."
            )
        wanted, stored = self._wanted(order), None
        try:
            if order.type == FOLDER:
                self._put_folder(order, wanted)
            elif content and self.limits.atomic_put:
                old = tree.unchanged(existing) if existing else None
                stored = self.backend.put(id, content, wanted, old)
            else:
                stored = self._put_staged(order, content, wanted)
            if existing and existing.name != split(id)[1]:
                # Only its case has changed, which replacing a file need not take over.
                self.backend.rename(existing.id, id, replace=None)
        except FileExistsError:
            raise changed(id) from None
        return self._written(order, wanted, stored)

    def _written(self, order: Order, wanted: Wanted, stored: Entry | None) -> Written:
        id, tree, is_file = order.id, self.tree, order.type == FILE
        if not (entry := stored or tree.entry(id)):
            raise changed(id)
        checksum = content_of(order.item).checksum() if is_file else ""
        stamp = tree.shaper.stamp(entry, tree.reach(id), checksum if tree.hashes else "")
        if is_file and self._lost_time(entry, wanted):
            wanted.altered.append("The target did not keep its modification time.")
        digest, note = tree.shaper.digest(entry, checksum), " ".join(wanted.notes)
        return Written(
            id, digest, stamp, altered=wanted.altered, note=note, also_created=order.made
        )

    def _lost_time(self, stored: Entry, wanted: Wanted) -> bool:
        if wanted.altered or not self.limits.tick_ns or wanted.mtime_ns is None:
            return False
        return abs((stored.mtime_ns or 0) - wanted.mtime_ns) > 2 * SECOND

    def _put_folder(self, order: Order, wanted: Wanted) -> None:
        if order.existing:
            self.backend.dress(self.tree.unchanged(order.existing), wanted)
        else:
            self.backend.mkdir(order.id, wanted)

    def _put_staged(self, order: Order, content: Content | None, wanted: Wanted) -> Entry | None:
        existing, stored = order.existing, None
        old = self.tree.unchanged(existing, thorough=False) if existing else None
        staged = self._staged(order)
        try:
            if content:
                stored = self.backend.put(staged, content, wanted, old)
                if stored and stored.size not in (None, content_of(order.item).size):
                    raise ItemError(f"The server stored only {stored.size:,} bytes of /{order.id}.")
            else:
                self.backend.symlink(staged, order.item.attributes["link_target"])
            # As late as can be, since the upload may have taken hours.
            old = self.tree.unchanged(existing) if existing else None
            fencing.check()
            self.backend.rename(staged, old.id if old else order.id, replace=old)
        except (Exception, fencing.LeaseLost):
            # What cannot go now is swept later.
            with fencing.lifted(), suppress(OSError, ItemError, Stop):
                self.backend.remove(Entry(staged, FILE if content else SYMLINK))
            raise
        return stored and replace(stored, id=order.id)


def _turn(numbered: tuple[int, Order]) -> tuple[bool, int]:
    order = numbered[1]
    return (False, order.id.count("/")) if order.type == FOLDER else (True, 0)


def _held_back(chunks: Iterable[bytes], order: Order) -> Iterator[bytes]:
    """A server takes a file for whole at its last byte. A source finds fault only after that."""
    last, size = b"", 0
    for chunk in filter(None, chunks):
        size += len(chunk)
        if order.size is not None and size > order.size:
            break
        if last:
            yield last
        last = chunk
    if order.size not in (None, size):
        raise Retry(f"{order.item.path} kept changing while it was read.")
    yield last
