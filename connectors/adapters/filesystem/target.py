"""Writing to a folder."""

import errno
import heapq
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from connectors import fencing
from connectors.adapters.filesystem import items, permissions, staging
from connectors.adapters.filesystem.closing import FilesystemCloser
from connectors.adapters.filesystem.folders import STAGED_NAME, check_id, split
from connectors.adapters.filesystem.items import FOLDER
from connectors.adapters.filesystem.staging import Staging
from connectors.adapters.filesystem.writer import Restorer, Writer
from connectors.description import Capabilities
from connectors.errors import ItemError, Orphaned, Stop
from connectors.item import Item
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples


class FilesystemAdapter(FilesystemCloser):
    """Files, folders and symbolic links on this machine."""

    capabilities = Capabilities(transactions=True, parallel_writes=True, moves=True)

    @cached_property
    def batch(self) -> Staging:
        return Staging(self.folders, self.transfer.mark if self.transfer else "0")

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        """These may now count as arrived, and whoever wrote them may not have flushed them."""
        digests = super().digest(ids)
        for id in digests:
            try:
                self.batch.touch(self.folders.open(split(id)[0]))
            except OSError as error:
                digests[id] = items.failure("look at", id, error)
        if digests:
            self.batch.flush()
        return digests

    def begin(self) -> None:
        if self.root.is_dir():
            return
        try:
            self.root.mkdir(
                0o700 if self._keeps_permissions or self._is_private else 0o777, parents=True
            )
            if self._keeps_permissions:
                facts, anyone = self.transfer.source.metadata["root"], permissions.Reach()
                if self._is_from_afar:
                    facts = permissions.disowned(facts, facts)
                facts = facts | {"mode": facts["mode"] | stat.S_IRWXU, "folder_access": anyone.bits}
                permissions.apply(self.folders.open("").descriptor, facts, anyone)
                self.folders.close()
        except OSError as error:
            raise Stop(f"Cannot make the folder {self.root}: {error.strerror}.") from None

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        writer = Writer(self.batch, super().digest, keeps_permissions=self._keeps_permissions)

        def write(change: Change) -> Written:
            item, id = self._as_file(change), change.target_id or self.place(change)
            if change.existing and self._folds_names:
                id = self._respelt(id, change)
            return writer.write(id, item, self._kind(item), change, self._is_closed(change))

        return self._each(changes, write)

    def _respelt(self, id: str, change: Change) -> str:
        """A rename that changes only case keeps the item's place, and so its link."""
        wanted = self.place(change)
        return wanted if self.fold(wanted) == self.fold(id) else id

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        restorer = Restorer(self.batch, super().digest, keeps_permissions=True)
        return self._each(
            changes, lambda c: restorer.write(check_id(c.item.id), c.item, c.item.type, c)
        )

    def _each(
        self, changes: Sequence[Change], write: Callable[[Change], Written]
    ) -> list[Written | ItemError]:
        self.folders.close()
        results: list[Written | ItemError] = []
        for change in changes:
            fencing.check()
            try:
                results.append(write(change))
            except OSError as error:
                results.append(items.failure("write", change.target_id or "", error))
            except ItemError as error:
                results.append(error)
        return results

    def commit(self) -> dict[str, ItemError]:
        return self.batch.commit()

    def rollback(self) -> None:
        self.batch.rollback()

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        self.folders.close()
        return [self._delete(item) for item in items]

    def _delete(self, item: Item) -> ItemError | None:
        try:
            parent, name = split(check_id(item.id))
            staging.require_unchanged(self.folders.open(parent), name, item)
            if item.type == FOLDER:
                self._require_empty(item.id)
            folder = self.folders.open(parent)
            self.batch.touch(folder)
            remove = os.rmdir if item.type == FOLDER else os.unlink
            staging.unlocking(
                folder, self._copies_locks, partial(remove, name, dir_fd=folder.descriptor)
            )
        except OSError as error:
            if error.errno == errno.ENOTEMPTY:
                return Orphaned(f"The folder /{item.id} is not empty.")
            return items.failure("delete", item.id, error)
        except ItemError as error:
            return error
        return None

    @property
    def _copies_locks(self) -> bool:
        """Whether a folder may be read-only just because the source's is."""
        return self._keeps_permissions and self.transfer.source_store.path != str(self.root)

    def _require_empty(self, id: str) -> None:
        """But for what this transfer's killed runners staged there, which goes."""
        if id in self.mounts:
            raise Orphaned(f"Another file system is mounted at /{id}.")
        folder, leftovers = self.folders.open(id), []

        def others(entries: Iterable[os.DirEntry[str]]) -> Iterator[str]:
            for entry in entries:
                if self._is_leftover(entry.name):
                    leftovers.append(entry.name)
                else:
                    yield f"{id}/{entry.name}"

        with os.scandir(folder.descriptor) as entries:
            if held := heapq.nsmallest(Orphaned.MOST, others(entries)):
                raise Orphaned(f"The folder /{id} is not empty: it holds /{held[0]}.", held)
        for name in leftovers:
            staging.discard(folder, name)

    def _is_leftover(self, name: str) -> bool:
        staged = STAGED_NAME.fullmatch(name)
        return bool(staged and staged[1] == self.transfer.mark) and not self.batch.is_own(name)

    def sweep(self) -> None:
        self.folders.close()
        waiting = [""]
        while waiting:
            id = waiting.pop()
            with suppress(OSError):
                folder = self.folders.open(id)
                with os.scandir(folder.descriptor) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(f"{id}/{entry.name}".removeprefix("/"))
                        elif self._is_leftover(entry.name):
                            staging.discard(folder, entry.name)

    def seal(self, changes: Sequence[Change]) -> None:
        self.folders.close()
        for change in changes:
            assert change.target_id is not None
            item = self._as_file(change)
            modified = items.modified_ns(item)
            # A folder that has gone, or is no longer Motion's to touch, shows in the next run.
            with suppress(OSError):
                descriptor = self.folders.open(change.target_id).descriptor
                status = os.fstat(descriptor)
                if modified is not None and modified != status.st_mtime_ns:
                    os.utime(descriptor, ns=(status.st_atime_ns, modified))
                if self._keeps_permissions:
                    wrong = (status.st_mode ^ item.attributes["mode"]) & stat.S_IWUSR
                    if wrong:
                        os.fchmod(descriptor, stat.S_IMODE(status.st_mode) ^ wrong)

    def samples(self) -> "Samples":
        from connectors.conformance import file_samples

        return file_samples()

    def make_scratch(self, name: str) -> dict[str, object]:
        try:
            (self.root / name).mkdir(0o700)
        except OSError as error:
            raise Stop(f"Cannot make a folder in {self.root}: {error.strerror}.") from None
        return {"path": str(self.root / name), "include": [], "exclude": [], "metadata": None}

    def remove_scratch(self, name: str) -> None:
        try:
            if os.path.lexists(self.root / name):
                shutil.rmtree(self.root / name)
        except OSError as error:
            raise Stop(f"Cannot remove {error.filename}: {error.strerror}.") from None

    def close(self) -> None:
        self.batch.rollback()
