"""Drives an adapter on one scratch store, the way that the engine does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any
from uuid import uuid4

from connectors import values
from connectors.adapter import Adapter, Target
from connectors.conformance.samples import Samples, file_samples
from connectors.description import Store
from connectors.errors import ItemError
from connectors.item import Item, Unseen
from connectors.writing import Change, Transfer, Written


@dataclass(frozen=True)
class Subject:
    """An adapter, and where to try it."""

    adapter: type[Adapter]
    # Gives the settings of a new store, as a user would type them, and removes it afterwards.
    # A target's store is empty, but for what one that `chooses_ids` is installed with. That of an
    # adapter that is only a source holds some items.
    scratch: Callable[[], AbstractContextManager[Mapping[str, Any]]]
    samples: Samples = field(default_factory=file_samples)
    # The job's options when the adapter is its target.
    options: Mapping[str, Any] = field(default_factory=dict)


class Failure(Exception):
    """The adapter broke the contract."""


def expect(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def succeeded(result: Any, action: str) -> Any:
    """Return the result for one item of a batch, unless it is an error or absent."""
    expect(result is not None, f"{action} gave nothing.")
    expect(not isinstance(result, ItemError), f"{action} failed: {result}")
    return result


class Trial(ExitStack):
    """One check's store. Adapters that are opened on it are closed when the check ends."""

    def __init__(self, subject: Subject, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.subject = subject
        self.samples = subject.samples
        self.settings = subject.adapter.Settings.read(settings)
        # Target ids by source id.
        self.links: dict[str, str] = {}
        # The ids of what the store held from the start.
        self.installed: set[str] = set()
        self._mark = uuid4().hex[:12]
        self._clock = (datetime.now(UTC) + timedelta(seconds=second) for second in count())

    def adapter(self, tag: str = "") -> Adapter:
        return self.enter_context(self.subject.adapter(self.settings, tag))

    def source(self) -> Adapter:
        with self.adapter() as unpinned:
            return self.adapter(unpinned.pin())

    def transfer(self) -> Transfer:
        origin = Store("conformance:samples", "samples")
        started = next(self._clock)
        return Transfer(uuid4().hex, started, self.samples.description, origin, mark=self._mark)

    def target(self, transfer: Transfer | None = None) -> Target:
        """Open the target for `transfer`, or for a new one."""
        transfer = transfer or self.transfer()
        options = self.subject.adapter.Options.read(self.subject.options)
        with self.subject.adapter(self.settings, "", options, transfer) as unpinned:
            tag = unpinned.pin()
        target = self.subject.adapter(self.settings, tag, options, transfer)
        assert isinstance(target, Target)
        return self.enter_context(target)

    def begin(self, transfer: Transfer | None = None) -> Target:
        target = self.target(transfer)
        target.begin()
        return target

    def change(self, target: Target, item: Item) -> Change:
        """Decide where a copy of `item` goes, and see what is there."""
        item = replace(item, attachments=[replace(a) for a in item.attachments])
        change = Change(item, links=dict(self.links))
        change.target_id = self.links.get(item.id) or self.place(target, item)
        if change.target_id is not None and (
            found := target.find([change.target_id]).get(change.target_id)
        ):
            change.existing = succeeded(found, f"Finding {change.target_id!r}")
        elif target.capabilities.chooses_ids:
            change.target_id = None
        return change

    def place(self, target: Target, item: Item) -> str | None:
        target.expect([item])
        return target.place(Change(item, links=dict(self.links)))

    def write(self, target: Target, items: Iterable[Item]) -> dict[str, Written]:
        """Write level by level, without a commit. Gives the results by source id."""
        written: dict[str, Written] = {}
        for level in _levels(items):
            changes = [self.change(target, item) for item in level]
            written |= self.link(changes, target.write(changes))
        return written

    def link(
        self, changes: Sequence[Change], results: Sequence[Written | ItemError]
    ) -> dict[str, Written]:
        expect(len(results) == len(changes), "A write must give one result for each change.")
        written = {}
        for change, result in zip(changes, results, strict=True):
            id = change.item.id
            written[id] = succeeded(result, f"Writing {id!r}")
            self.links[id] = written[id].id
            expect(
                change.target_id in (None, self.links[id]),
                f"{id!r} was placed at {change.target_id!r} but written to {self.links[id]!r}.",
            )
        return written

    def commit(self, target: Target) -> None:
        errors = target.commit()
        expect(not errors, f"The commit failed: {errors}")

    def finish(self, target: Target) -> None:
        self.commit(target)
        containers = filter(self.samples.is_container, reversed(self.samples.items))
        target.seal([self.change(target, item) for item in containers if item.id in self.links])
        target.end([])
        target.close()

    def migrate(self, items: Iterable[Item]) -> dict[str, Written]:
        """Run a whole execution."""
        target = self.begin()
        written = self.write(target, items)
        self.finish(target)
        return written

    def stocked_source(self) -> Adapter:
        """The source, holding the samples if it can be written."""
        if issubclass(self.subject.adapter, Target):
            self.migrate(self.samples.items)
        return self.source()

    def find(self, target: Target, item: Item) -> Item:
        id = self.links[item.id]
        return succeeded(target.find([id]).get(id), f"Finding {id!r}")

    def stamps(self) -> dict[str, str]:
        with self.source() as source:
            return {item.id: item.stamp for item in scanned(source)}

    def added(self, source: Adapter) -> list[Item]:
        return [item for item in scanned(source) if item.id not in self.installed]

    def expect_committed(self, target: Target, written: Mapping[str, Written]) -> None:
        ids = [result.id for result in written.values()]
        found, digests = target.find(ids), target.digest(ids)
        for result in written.values():
            item = succeeded(found.get(result.id), f"Finding {result.id!r} after its commit")
            expect(item.stamp == result.stamp, f"`write` and `find` stamp {item.id!r} differently.")
            expect(
                digests.get(result.id) == result.digest,
                f"`write` and `digest` fingerprint {result.id!r} differently.",
            )

    def expect_holds(self, items: Iterable[Item], written: Mapping[str, Written]) -> None:
        """The store, read as a source, gives `items` back and nothing else but containers."""
        with self.source() as source:
            containers = {kind.name for kind in source.describe().item_types if kind.container}
            held = {item.id: item for item in in_full(source, self.added(source))}
            for item in items:
                result = written[item.id]
                expect(result.id in held, f"{item.id!r} was written, but a scan does not give it.")
                if result.attributes is not None:
                    item = replace(item, attributes=result.attributes)
                self.expect_kept(item, held.pop(result.id))
            ours = {result.id for result in written.values()} - held.keys()
            strays = [
                id
                for id, item in held.items()
                if item.type not in containers and item.version_of not in ours
            ]
            expect(not strays, f"A scan gives items that should not be there: {strays}.")

    def expect_kept(self, item: Item, held: Item) -> None:
        for name in self.samples.kept:
            given, got = getattr(item, name), getattr(held, name)
            if name == "attachments":
                given, got = attachment_checksums(item), attachment_checksums(held)
            elif name == "attributes":
                # Compared through the codec, since 1 == 1.0 == True in Python.
                got = {key: got.get(key) for key in given}
                if values.fingerprint(given) == values.fingerprint(got):
                    continue
                given, got = values.dumps(given), values.dumps(got)
            elif name == "modified" and self.samples.is_container(item):
                continue
            expect(given == got, f"{item.id!r}: {name} {given!r:.300} came back as {got!r:.300}.")


def outcome(target: Target, change: Change) -> Written | ItemError:
    """A write may be refused as late as its commit."""
    [result] = target.write([change])
    errors = target.commit()
    return errors.get(result.id, result) if isinstance(result, Written) else result


def scanned(source: Adapter) -> list[Item]:
    """A scan's items, as the catalog would hand them back."""
    items = []
    for found in source.scan():
        if isinstance(found, Unseen):
            raise Failure(f"The scan could not see {found.id!r}: {found.reason}")
        items.append(Item.from_record(values.loads(values.dumps(found.record()))))
    return items


def read(source: Adapter, items: Sequence[Item]) -> list[Item]:
    results = [succeeded(result, "Reading an item") for result in source.read(items)]
    expect(
        [item.id for item in results] == [item.id for item in items],
        "`read` must give each item that it is asked for, in order.",
    )
    return results


def in_full(source: Adapter, items: Sequence[Item]) -> list[Item]:
    whole = [item for item in items if item.whole]
    return whole + read(source, [item for item in items if not item.whole])


def attachment_checksums(item: Item) -> dict[str, str]:
    """Hashes of the bytes themselves, whatever the attachments claim."""
    return {a.name: replace(a, source=a.chunks, sha256=None).checksum() for a in item.attachments}


def _levels(items: Iterable[Item]) -> list[list[Item]]:
    depths: dict[str, int] = {}
    levels: dict[int, list[Item]] = {}
    for item in items:
        depths[item.id] = 1 + max((depths.get(to, 0) for _, to in item.references), default=0)
        levels.setdefault(depths[item.id], []).append(item)
    return [levels[depth] for depth in sorted(levels)]
