"""The adapter contract, on top of an archive."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from connectors import values
from connectors.adapter import Target
from connectors.adapters.offline import disk, entries, restrictions
from connectors.adapters.offline.archive import LATEST, Archive, tag_of
from connectors.adapters.offline.index import Index
from connectors.adapters.offline.ledger import Damage
from connectors.adapters.offline.parts import StagedFolder, StagedPart, StagedZip
from connectors.adapters.offline.read_back import read_back
from connectors.adapters.offline.snapshot import Manifest, Snapshot
from connectors.description import Capabilities, Description, Store, Tag
from connectors.errors import ItemError, Refused, Retry, Stop
from connectors.item import Item, Unseen
from connectors.settings import FlagField, PathField, SettingsForm
from connectors.writing import Change, Transfer, Written


class OfflineSettings(SettingsForm):
    path = PathField(help_text="The archive's folder. As a source, also one snapshot's folder.")
    zip = FlagField(initial=True, help_text="Write ZIP64 files. Otherwise, write plain files.")


class OfflineAdapter(Target):
    """An archive of any connector's items, to keep or to carry to another machine.

    Without a transfer, reads an ended snapshot. With one, works on that transfer's snapshot.
    """

    Settings = OfflineSettings
    default_tag = LATEST
    capabilities = Capabilities(
        transactions=True, parallel_writes=True, cycles=True, snapshots=True
    )

    _staged: StagedPart | None = None
    _index: Index | None = None
    # The checksum of the header of the snapshot that is indexed.
    _indexed = ""

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        scheme, colon, path = url.partition(":")
        if scheme != "offline" or not colon:
            return None
        if path.startswith("///"):
            path = unquote(path[2:], errors="surrogateescape")
        elif not path or path.startswith("//"):
            raise Refused(f"{url!r} names no folder. Write offline:PATH or offline:///abs/path.")
        return {"path": str(base / os.path.expanduser(path))}

    @cached_property
    def _archive(self) -> Archive:
        return Archive(self.settings["path"])

    @cached_property
    def _pinned(self) -> str:
        if self.tag != LATEST:
            return self.tag
        return tag_of(self.transfer) if self.transfer else self._archive.latest()

    @cached_property
    def _snapshot(self) -> Snapshot:
        if self.transfer and self._pinned == tag_of(self.transfer):
            return Snapshot(self._archive.path / self._pinned)
        return self._archive.snapshot(self._pinned)

    # As a source.

    def pin(self) -> str:
        return self._pinned

    def tags(self) -> list[Tag]:
        snapshots = self._archive.snapshots().items()
        return [Tag(LATEST), *(Tag(tag, not _can_go_on(s)) for tag, s in reversed(snapshots))]

    def check(self) -> str:
        if self.transfer:
            return self._check_target()
        manifest = self._ended
        line = f"Snapshot {self._pinned} of {self._snapshot.header().origin.location!r}"
        if manifest.missing:
            line += f", incomplete ({manifest.missing:,} missing)"
        if self.tag == LATEST and (newest := max(self._archive.snapshots())) != self._pinned:
            line += f". The newer {newest} is not complete"
        return line

    def describe(self) -> Description:
        if self.transfer:
            return restrictions.described(self.transfer)
        return self._snapshot.header().description

    def store(self) -> Store:
        path = str(self._archive.path)
        if self.transfer:
            folder = self._snapshot.path
            return Store(str(folder), folder.name if os.path.isdir(folder) else "", path=path)
        header = self._snapshot.header()
        origin = header.origin
        # A replaced origin is another scope, so that what it lacks does not count as deleted.
        scope = values.fingerprint([origin.instance, origin.scope, header.selection])
        return Store(f"archive of {origin.location}", "offline", scope, path)

    def scan(self) -> Iterator[Item | Unseen]:
        for entry in self._entries():
            yield entry.item()
        if not self.transfer:
            yield from self._snapshot.missing()

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        index = self._entries()
        for item in items:
            try:
                yield self._full(index, item.id)
            except ItemError as error:
                yield error

    @cached_property
    def _ended(self) -> Manifest:
        if manifest := self._snapshot.manifest():
            return manifest
        raise Stop(f"Snapshot {self._snapshot.path} is unfinished. Resume its export first.")

    def _entries(self) -> Index:
        """The index, unless a damaged part would make its items look absent."""
        index = self._current_index()
        if index.damage:
            raise index.damage
        return index

    def _current_index(self) -> Index:
        """A source reads what the manifest lists. A target also sees each commit since."""
        snapshot = self._snapshot
        if not self.transfer:
            self._index = self._index or Index(snapshot.path)
            self._index.load(self._ended.parts)
            return self._index
        header = snapshot.header().sha256 if os.path.isdir(snapshot.path) else ""
        if self._index is None or header != self._indexed:
            self._drop_index()
            self._index, self._indexed = Index(snapshot.path), header
        if header:
            self._index.load(snapshot.committed())
        return self._index

    def _full(self, index: Index, id: str) -> Item:
        if entry := index.get(id):
            return entry.item(full=True)
        raise ItemError(f"Snapshot {self._pinned} does not hold this item.")

    def _drop_index(self) -> None:
        if self._index:
            self._index.close()
            self._index = None

    def close(self) -> None:
        self.rollback()
        self._drop_index()

    # As a target: looking.

    def _check_target(self) -> str:
        path = self._archive.path
        if self._archive.is_snapshot():
            raise Stop(f"{path} is a snapshot. To export, name the archive folder that holds it.")
        nearest = next(folder for folder in [path, *path.parents] if os.path.exists(folder))
        if not nearest.is_dir():
            raise Stop(f"{nearest} is not a folder. Choose another path for the archive.")
        # A snapshot that is there may only be verified, perhaps on a read-only disk.
        if not self._snapshot.exists() and not os.access(nearest, os.W_OK | os.X_OK):
            raise Stop(f"{nearest} cannot be written. Check its permissions.")
        return f"Archive {str(path)!r}, snapshot {self._pinned}"

    def place(self, change: Change) -> str:
        return change.item.id

    def keeps_anyway(self) -> Collection[str]:
        assert self.transfer is not None
        return restrictions.kept_names(self.transfer)

    def find(self, ids: Sequence[str]) -> dict[str, Item]:
        index = self._entries()
        return {id: entry.item() for id in ids if (entry := index.get(id))}

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        try:
            return read_back(self._current_index(), ids)
        except Damage as damage:
            return dict.fromkeys(ids, ItemError(str(damage)))

    def compare(self, change: Change) -> list[str]:
        held = self._full(self._entries(), (change.existing or change.item).id)
        return entries.differences(
            self._kept(change), held, container=held.type in self._containers
        )

    def _kept(self, change: Change) -> Item:
        return restrictions.kept(change, self.transfer) if self.transfer else change.item

    @cached_property
    def _containers(self) -> set[str]:
        return {kind.name for kind in self.describe().item_types if kind.container}

    # As a target: writing.

    @contextmanager
    def _writing(self) -> Iterator[Transfer]:
        if not self.transfer or self._pinned != tag_of(self.transfer):
            raise Stop(f"Snapshot {self._pinned} is read-only. Export to the tag {LATEST!r}.")
        try:
            yield self.transfer
        except OSError as error:
            self.rollback()
            raise Stop(
                f"The archive {self._archive.path} cannot be written: {error}. "
                "Put that right, then resume the execution."
            ) from error

    def begin(self) -> None:
        with self._writing() as transfer:
            self._check_target()
            self._snapshot.begin(replace(transfer, source=self.describe()))

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        with self._writing() as transfer:
            part = self._part(transfer)
            return [self._stage(part, change) for change in changes]

    def write_cycle(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        with self._writing() as transfer:
            part = self._part(transfer)
            savepoint, results = part.savepoint(), []
            for change in changes:
                results.append(result := self._stage(part, change))
                if isinstance(result, ItemError):
                    part.roll_back(savepoint)
                    text = f"{change.item.id!r}, in the same cycle, failed: {result}"
                    rest = Retry(text, result.after) if type(result) is Retry else ItemError(text)
                    return [result if each is change else rest for each in changes]
            return results

    def _part(self, transfer: Transfer) -> StagedPart:
        if self._staged is None:
            kind = StagedZip if self.settings["zip"] else StagedFolder
            self._staged = kind(disk.staging_path(self._snapshot.path, transfer.mark))
        return self._staged

    def _stage(self, part: StagedPart, change: Change) -> Written | ItemError:
        savepoint = part.savepoint()
        try:
            item = self._kept(change)
            stamp = entries.stage(item, part, container=item.type in self._containers)
        except BaseException as error:
            part.roll_back(savepoint)
            if isinstance(error, ItemError):
                return error
            raise
        return Written(item.id, digest=stamp, stamp=stamp)

    def commit(self) -> dict[str, ItemError]:
        with self._writing():
            try:
                if self._staged and self._staged.lines:
                    self._snapshot.add(self._staged)
            finally:
                self.rollback()
        return {}

    def rollback(self) -> None:
        staged, self._staged = self._staged, None
        if staged:
            staged.abandon()

    def delete(self, items: Sequence[Item]) -> list[ItemError]:
        return [ItemError("Nothing is deleted from a snapshot. Export a new one.") for _ in items]

    def sweep(self) -> None:
        with self._writing() as transfer:
            for folder in [self._archive.path, *self._archive.path.glob("[!.]*/")]:
                disk.sweep(folder, transfer.mark)

    def end(self, missing: Iterable[Unseen]) -> list[str]:
        with self._writing() as transfer:
            count = self._snapshot.end(missing, transfer.mark).missing
        if not count:
            return []
        return [
            f"Snapshot {self._pinned} is incomplete ({count:,} missing). It can be read by its "
            f"tag, but is not {LATEST!r} until a retry completes it."
        ]

    def discard(self) -> None:
        with self._writing() as transfer:
            self.rollback()
            if self._snapshot.path.is_dir() and _can_go_on(self._snapshot):
                self._snapshot.remove(transfer.mark)


def _can_go_on(snapshot: Snapshot) -> bool:
    """Whether its execution has work left. A snapshot that cannot be read is left alone."""
    try:
        return not snapshot.is_complete()
    except Stop:
        return False
