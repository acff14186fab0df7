"""Change the several files of one item as one.

No rename covers two files. So a note of their names lies beside them while they change, and after
a kill it shows that what is half done there is Motion's.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from connectors import values
from connectors.adapters.filesystem import FilesystemAdapter, items, staging
from connectors.adapters.filesystem.folders import check_id, split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.looking import FilesystemLookout
from connectors.adapters.filesystem.source import STAGED_NAME
from connectors.adapters.filesystem.staging import Staged, Staging
from connectors.adapters.filesystem.writer import Restorer, Writer
from connectors.errors import Conflict, ItemError
from connectors.item import Attachment, Item
from connectors.writing import Change, Written

_NOTE_ENDING = "-00.part"


@dataclass
class Part:
    """A file or folder to be written, with the permissions and time of `item`."""

    path: str
    item: Item
    kind: str = FILE
    existing: Item | None = None


@dataclass
class _Unit:
    staged: list[Staged]
    obsolete: Sequence[Item]
    failed: bool = field(default=True, init=False)


def holding(like: Item, content: bytes) -> Item:
    """A plain file that is no more open than `like`."""
    facts = dict(like.attributes)
    if type(facts.get("mode")) is int:
        facts["mode"] &= 0o666
    if isinstance(facts.get("xattrs"), dict):
        facts["xattrs"] = {n: v for n, v in facts["xattrs"].items() if n.endswith("acl_access")}
    attachments = [Attachment("content", lambda: [content])]
    return replace(like, type=FILE, attributes=facts, attachments=attachments, body=None)


class _Together(Staging):
    """Publishes the note, the files and the removals of a unit in turn, or none of them."""

    units: dict[str, _Unit]

    def _publish(self, staged: Staged) -> None:
        if not (unit := self.units.get(staged.name)):
            return super()._publish(staged)
        parent, note = split(unit.staged[0].written.id)
        if staged is unit.staged[0]:
            for each in unit.staged:
                name = split(each.written.id)[1]
                staging.require_unchanged(self.folders.open(parent), name, each.existing)
        elif unit.failed:
            raise Conflict("Another file of the item could not be written.")
        unit.failed = True
        super()._publish(staged)
        unit.failed = False
        if staged is unit.staged[-1]:
            for name in (*(file.name for file in unit.obsolete), note):
                staging.discard(self.folders.open(parent), name)
        return None


class Files(FilesystemAdapter):
    @cached_property
    def batch(self) -> _Together:
        batch = _Together(self.folders, self.transfer.mark if self.transfer else "0")
        batch.units = {}
        return batch

    def at(self, path: str) -> Item | None:
        """In full. Raises ItemError."""
        try:
            folder, status = self.folders.stat(check_id(path))
            file = items.item_from(path, status, folder)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise items.failure("read", path, error) from None
        # Without a size, the disk is not asked for the content, which most callers do not need.
        if isinstance(full := self.read_one(replace(file, size=0)), ItemError):
            raise full
        return replace(full, size=file.size)

    def as_file(self, change: Change) -> Item:
        """The item, with the permissions and time that its files get."""
        return self._as_file(change)

    def note_of(self, path: str) -> str:
        parent, name = split(path)
        note = f".motion-{self.transfer.mark}-{values.fingerprint(name)[:12]}{_NOTE_ENDING}"
        return os.path.join(parent, note)

    def is_half_done(self, path: str) -> bool:
        return self.at(self.note_of(path)) is not None

    def stage(
        self, parts: Sequence[Part], obsolete: Sequence[Item] = (), *, restoring: bool = False
    ) -> list[Written]:
        """The last part is the content, or the folder. The item is there once that is."""
        kind, keeps = (Restorer, True) if restoring else (Writer, self._keeps_permissions)
        writer = kind(self.batch, self.digests, keeps_permissions=keeps)
        note = self._note(parts[-1].item, [part.path for part in parts], parts[-1].path)
        start = len(self.batch.files)
        with self._unstaging(start, parts[-1].path):
            first, *written = [
                writer.write(p.path, p.item, p.kind, Change(p.item, existing=p.existing))
                for p in (note, *parts)
            ]
        unit = _Unit(self.batch.files[start:], obsolete)
        self.batch.units |= {each.name: unit for each in unit.staged}
        return [*written, first]

    def digests(self, paths: Sequence[str]) -> dict[str, str | ItemError]:
        """Without the flush of `digest`."""
        return FilesystemLookout.digest(self, paths)

    def _note(self, like: Item, paths: Sequence[str], main: str) -> Part:
        names = [split(path)[1] for path in (main, *paths)]
        note = self.note_of(main)
        return Part(note, holding(like, values.dumps(names).encode()), FILE, self.at(note))

    @contextmanager
    def _unstaging(self, start: int, path: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ItemError) as error:
            while len(self.batch.files) > start:
                staging.discard(self.folders.open(split(path)[0]), self.batch.files.pop().name)
            if isinstance(error, OSError):
                raise items.failure("write", path, error) from None
            raise

    def commit(self) -> dict[str, ItemError]:
        try:
            return super().commit()
        finally:
            self.batch.units.clear()

    def remove(self, bundles: Sequence[Sequence[Item]]) -> list[ItemError | None]:
        """Of each, the last file first: it is the content, or the folder."""
        notes = [self._note(b[0], [file.id for file in b], b[-1].id) for b in bundles]
        written = self.restore(
            [Change(replace(note.item, id=note.path), existing=note.existing) for note in notes]
        )
        errors = self.commit()
        results = []
        for (*others, main), note, result in zip(bundles, notes, written, strict=True):
            error = result if isinstance(result, ItemError) else errors.get(note.path)
            if not error and main.type == FOLDER:
                self._tidy(main.id)
            error = error or self.delete([main])[0] or next(filter(None, self.delete(others)), None)
            with suppress(OSError):
                staging.discard(self.folders.open(split(note.path)[0]), split(note.path)[1])
            results.append(error)
        return results

    def sweep(self) -> None:
        self._tidy("")
        for found in self.scan():
            if isinstance(found, Item) and found.type == FOLDER:
                self._tidy(found.id)
        super().sweep()

    def _tidy(self, folder: str) -> None:
        """Remove the other files of items whose content has gone, or never came."""
        with suppress(OSError, ItemError):
            with os.scandir(self.folders.open(folder).descriptor) as entries:
                notes = [entry.name for entry in entries if self._is_note(entry.name)]
            for note in filter(None, (self.at(os.path.join(folder, name)) for name in notes)):
                main, *names = values.loads(b"".join(note.attachments[0].chunks()).decode())
                if not self.at(os.path.join(folder, main)):
                    for name in names:
                        staging.discard(self.folders.open(folder), split(name)[1])

    def _is_note(self, name: str) -> bool:
        staged = STAGED_NAME.fullmatch(name)
        return bool(staged and staged[1] == self.transfer.mark) and name.endswith(_NOTE_ENDING)
