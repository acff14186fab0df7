"""Writing to a table."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from audit.flushing import flush
from connectors.adapters.table.batch import Batch, Staged
from connectors.adapters.table.drafts import put
from connectors.adapters.table.files import Files, key_of
from connectors.adapters.table.layout import Cells, id_from
from connectors.adapters.table.looking import TableLookout
from connectors.adapters.table.referrers import still_needed
from connectors.adapters.table.staging import Staging
from connectors.description import Capabilities
from connectors.errors import Conflict, ItemError, Orphaned, Retry, Stop
from connectors.item import Item
from connectors.tables.cells import as_text, is_blank
from connectors.tables.columns import join
from connectors.tables.headers import spelt
from connectors.tables.spool import Record
from connectors.values import Value
from connectors.writing import Change, Written

_UNSAFE = re.compile(r"[^\w.-]+")


class TableAdapter(TableLookout):
    """CSV, XLSX and JSON Lines files, with a row per item."""

    capabilities = Capabilities(transactions=True, references=True, cycles=True)
    _batch: Batch | None = None

    @cached_property
    def staging(self) -> Staging:
        return Staging(self.transfer)

    def batch(self) -> Batch:
        bench = self.bench()
        self._batch = self._batch or Batch(bench, self.path, self.staging)
        if self._batch.bench is not bench:
            raise Retry(f"{self.path} was changed by something else while Motion wrote to it.")
        return self._batch

    def begin(self) -> None:
        if not self.path.exists():
            editor = self.bench().editor
            try:
                with self.staging.new_file(self.path.parent) as (staged, file):
                    editor.create(file)
                staged.rename(self.path)
                flush(self.path.parent)
            except OSError as error:
                raise Stop(f"Cannot make {self.path}: {error.strerror}.") from None
        contents, editor, drafter = self.bench()
        # A copy of a table has its columns, even if it has no rows.
        if drafter.copies_table and editor.has_header and not contents.table.header:
            ids = [name for name in drafter.id if not spelt(name, drafter.described)]
            batch = self.batch()
            try:
                batch.take_columns(batch.with_columns([*drafter.described, *ids]))
            except ValueError as fault:
                raise Stop(f"Cannot write the header of {self.path}: {fault}") from None
            self.commit()

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        batch = self.batch()
        return [
            self._attempt(partial(self._write, batch, change, change.links)) for change in changes
        ]

    def write_cycle(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        batch = self.batch()
        last_row = batch.last_row
        members = {change.item.id: change.target_id for change in changes if change.target_id}
        results = [
            self._attempt(partial(self._write, batch, each, {**each.links, **members}))
            for each in changes
        ]
        if not (errors := [result for result in results if isinstance(result, ItemError)]):
            return results
        for result in results:
            if isinstance(result, Written):
                batch.rows.pop(result.id).discard()
        batch.last_row = last_row
        shared = ItemError(f"An item that it requires failed: {errors[0]}")
        return [result if isinstance(result, ItemError) else shared for result in results]

    def _attempt(self, write: Callable[[dict[Path, Path]], Written]) -> Written | ItemError:
        files: dict[Path, Path] = {}
        try:
            return write(files)
        except ItemError as fault:
            error = fault
        except ValueError as fault:
            error = ItemError(str(fault))
        except OSError as fault:
            error = ItemError(f"Cannot write its file: {fault.strerror}.")
        for path in files:
            path.unlink(missing_ok=True)
        return error

    def _write(
        self, batch: Batch, change: Change, links: Mapping[str, str], files: dict[Path, Path]
    ) -> Written:
        bench, item = batch.bench, change.item
        id = self._place(bench, item)
        if change.target_id not in (None, id):
            raise ItemError("Its id has changed since the scan. Retry the execution.")
        old = self._expect(batch, id, change.existing) or Record(batch.last_row + 1, {})
        if any(to == item.id for _, to in item.references):
            links = {to: links[to] for _, to in item.references if to in links} | {item.id: id}
        cells, unresolved = self._draft(bench, change, links)
        cells, notes = self._with_id(batch, cells, id)
        checksums: dict[str, str] = {}
        if self._files_to_write(item):
            checksums = self._stage_files(batch.layout.files, id, item, files)
            several = batch.layout.files.takes_several
            names = join(checksums, self.settings["value_separator"]) if several else min(checksums)
            put(cells, bench.drafter.file, self._held(bench, bench.drafter.file, names))
        elif item.attachments:
            notes.append("Its attachments are not written.")
        written = Written(id, "", unresolved=unresolved, note=" ".join(notes))
        return self._stage(batch, written, old, cells, checksums, files)

    def _stage(
        self,
        batch: Batch,
        written: Written,
        old: Record,
        cells: dict[str, Value],
        checksums: Mapping[str, str],
        files: dict[Path, Path],
    ) -> Written:
        bench, id = batch.bench, written.id
        cells = {batch.column(name, cells): value for name, value in cells.items()}
        columns = batch.with_columns(list(cells))
        changed = {n: v for n, v in cells.items() if as_text(v) != as_text(old.cells.get(n))}
        if not bench.editor.has_header:
            changed = {n: v for n, v in cells.items() if repr(v) != repr(old.cells.get(n))}
        row = {name: value for name, value in (old.cells | changed).items() if value is not None}
        edits = {columns[name]: value for name, value in changed.items()}
        bench.editor.check(old.number, {columns[n]: v for n, v in row.items()}, list(edits))

        batch.take_columns(columns)
        batch.last_row = max(batch.last_row, old.number)
        written.digest = self._digest(bench, batch.layout, row, checksums)
        written.note = " ".join(filter(None, [written.note, bench.editor.note(edits)]))
        obsolete = self._own_files(batch, id, old.cells, but=batch.layout.file_names(row))
        batch.rows[id] = Staged(Record(old.number, row), edits, written, files, obsolete)
        return written

    def _expect(self, batch: Batch, id: str, expected: Item | None) -> Record | None:
        """The row with that id, if it is still what the decision saw."""
        found = self._find(batch.bench, id)
        if isinstance(found, ItemError):
            raise found
        if id in batch.rows or (found and found.stamp) != (expected and expected.stamp):
            raise Conflict(f"The row with the id {id!r} has just changed on the target.")
        return batch.bench.contents.rows.get(id)[0] if found else None

    def _with_id(
        self, batch: Batch, cells: dict[str, Value], id: str
    ) -> tuple[dict[str, Value], list[str]]:
        columns = [spelt(name, cells) or name for name in batch.bench.drafter.id]
        if id_from(cells, columns) == id:
            return cells, []
        if len(columns) > 1 or not is_blank(cells.get(columns[0])):
            raise ItemError(f"{' and '.join(columns)} cannot be both its id and a reference.")
        if columns[0] in cells:
            return cells | {columns[0]: id}, [f"Its empty {columns[0]} is filled in."]
        return {columns[0]: id} | cells, []

    def _stage_files(
        self, place: Files, id: str, item: Item, files: dict[Path, Path]
    ) -> dict[str, str]:
        """Checksums by name. A name follows from the content, so the old row's files stay whole."""
        if len(item.attachments) > 1 and not place.takes_several:
            raise ItemError("It has several attachments. Add the `file` column to `multiple`.")
        checksums = {}
        for number, attachment in enumerate(item.attachments):
            with self.staging.new_file(place.folder) as (staged, file):
                file.writelines(attachment.chunks())
            name = item.name if attachment.name == "content" else attachment.name
            name = _UNSAFE.sub("_", name)[-50:]
            files[staged] = place.folder / f"{key_of(id, number, attachment.checksum())}-{name}"
            checksums[os.path.relpath(files[staged], place.root)] = attachment.checksum()
        return checksums

    def _own_files(
        self, batch: Batch, id: str, cells: Cells, but: Sequence[str] = ()
    ) -> list[Path]:
        own = batch.layout.files.own(id, batch.layout.file_names(cells))
        return [path for name, path in own.items() if name not in but]

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        batch = self.batch()
        return [self._attempt(partial(self._restore, batch, change)) for change in changes]

    def _restore(self, batch: Batch, change: Change, files: dict[Path, Path]) -> Written:
        bench, item, place = batch.bench, change.item, batch.layout.files
        old = self._expect(batch, item.id, change.existing) or Record(batch.last_row + 1, {})
        # What is in a column that is not Motion's stays. An update may have emptied a dropped one.
        cells = {
            name: self._held(bench, name, value)
            for name, value in (dict.fromkeys(old.cells) | item.attributes).items()
            if not change.existing or self._is_ours(bench, name) or name not in old.cells
        }
        checksums = {}
        for attachment in item.attachments:
            path = place.root / place.path_of(attachment.name)
            if path.parent != place.folder:
                raise ItemError(f"Its file {attachment.name} is not in {place.folder}.")
            if not os.path.lexists(path):
                with self.staging.new_file(place.folder) as (staged, file):
                    file.writelines(attachment.chunks())
                files[staged], checksums[attachment.name] = path, attachment.checksum()
        return self._stage(batch, Written(item.id, ""), old, cells, checksums, files)

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        batch = self.batch()
        errors = {item.id: self._delete(batch, item) for item in items}
        going = {id for id, error in errors.items() if error is None}
        gone = {id for id, row in batch.rows.items() if not row.written} - going
        references = (each for each in self._references(batch) if each[0] not in gone)
        for id, referrers in still_needed(going, references).items():
            del batch.rows[id]
            errors[id] = Orphaned(f"The row {referrers[0]!r} still refers to it.", referrers)
        return [errors[item.id] for item in items]

    def _references(self, batch: Batch) -> Iterator[tuple[str, str]]:
        """Each row's id with each id that it refers to, as the batch leaves the rows."""
        if not (columns := self._reference_columns(batch.bench)):
            return
        rows = ((id, record) for id, records in batch.bench.contents.rows for record in records)
        written = {id: row.record for id, row in batch.rows.items() if row.written}
        for id, record in chain((row for row in rows if row[0] not in written), written.items()):
            for column in columns:
                yield from ((id, to) for _, to in batch.layout.references_in(record.cells, column))

    def _delete(self, batch: Batch, item: Item) -> ItemError | None:
        try:
            record = self._expect(batch, item.id, item)
            assert record is not None
            if foreign := [name for name in record.cells if not self._is_ours(batch.bench, name)]:
                return Orphaned(
                    f"Its row has cells in columns that the job does not fill: "
                    f"{', '.join(foreign)}. Clear those, or delete the row."
                )
            batch.bench.editor.check(record.number, {}, list(batch.columns.values()))
        except ValueError as fault:
            return Conflict(str(fault))
        except ItemError as error:
            return error
        obsolete = self._own_files(batch, item.id, record.cells)
        batch.rows[item.id] = Staged(record, None, obsolete=obsolete)
        return None

    def commit(self) -> dict[str, ItemError]:
        batch = self._batch
        try:
            if batch and (batch.rows or (batch.columns and not batch.bench.contents.table.header)):
                batch.commit()
        except BaseException as error:
            self.forget()
            if isinstance(error, OSError):
                raise Stop(f"Cannot write {self.path}: {error.strerror}.") from None
            raise
        finally:
            self.rollback()
        return {}

    def rollback(self) -> None:
        for row in self._batch.rows.values() if self._batch else []:
            row.discard()
        self._batch = None

    def sweep(self) -> None:
        for folder in (self.path.parent, Files(self.settings).folder):
            self.staging.sweep(folder)

    def close(self) -> None:
        self.rollback()
        super().close()
