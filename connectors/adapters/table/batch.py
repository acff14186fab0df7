"""What waits for the commit, which replaces the table's file in one step."""

import fcntl
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from audit.flushing import flush
from connectors.adapters.table.contents import layout_of
from connectors.adapters.table.layout import Layout
from connectors.adapters.table.looking import Bench
from connectors.adapters.table.staging import Staging
from connectors.errors import Retry
from connectors.tables.headers import spelt, tidy
from connectors.tables.spool import Record, signature
from connectors.values import Value
from connectors.writing import Written


@dataclass
class Staged:
    # The row as it will be, and the changes that make it so. None removes it.
    record: Record
    edits: dict[int, Value] | None
    written: Written | None = None
    # Final paths by staged path, and the files that the row no longer names.
    files: dict[Path, Path] = field(default_factory=dict)
    obsolete: list[Path] = field(default_factory=list)

    def discard(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)


class Batch:
    def __init__(self, bench: Bench, path: Path, staging: Staging) -> None:
        self.bench, self.path, self.staging = bench, path, staging
        table, settings = bench.contents.table, bench.contents.settings
        self.rows: dict[str, Staged] = {}
        # The position of each column, the new ones included.
        self.columns = dict(zip(table.header, table.positions, strict=True))
        self.layout: Layout = bench.contents.layout
        self.header_row = (
            table.header_row or (settings["header_row"] or 1) * bench.editor.has_header
        )
        self.last_row = max(bench.contents.rows.last_number(), self.header_row)

    def column(self, name: str, beside: dict[str, Value]) -> str:
        """The header's spelling of `name`, unless that is another of the row's own names."""
        found = spelt(name, self.columns)
        if found is None or (found != name and found in beside):
            return tidy(name) if self.bench.editor.has_header else name
        return found

    def with_columns(self, names: list[str]) -> dict[str, int]:
        if not (new := [name for name in names if name not in self.columns]):
            return self.columns
        start = max(self.columns.values(), default=-1) + 1
        added = {name: position for position, name in enumerate(new, start)}
        if self.bench.editor.has_header:
            heads = {position: self.bench.editor.hold(name) for name, position in added.items()}
            self.bench.editor.check(self.header_row, heads, list(heads))
        return self.columns | added

    def take_columns(self, columns: dict[str, int]) -> None:
        if columns is not self.columns:
            self.columns = columns
            self.layout = Layout(self.layout.settings, list(columns), self.layout.columns.all_text)

    def commit(self) -> None:
        contents, editor, _ = self.bench
        table = contents.table
        edits = {row.record.number: row.edits for row in self.rows.values()}
        heads = {
            position: name for name, position in self.columns.items() if name not in table.header
        }
        if heads and editor.has_header:
            edits[self.header_row] = heads
        table.header, table.positions = list(self.columns), list(self.columns.values())
        table.header_row = self.header_row
        files = [move for row in self.rows.values() for move in row.files.items()]
        with open(self.path, "rb") as old:
            # Another connector may be writing another sheet. Whoever waited finds the file changed.
            fcntl.flock(old, fcntl.LOCK_EX)
            self._require_unchanged()
            with self.staging.new_file(self.path.parent, like=self.path) as (staged, new):
                editor.rewrite(old, new, edits)
                for waiting, final in files:
                    waiting.rename(final)
                if files:
                    flush(self.layout.files.folder)
            try:
                self._require_unchanged()
                os.replace(staged, self.path)
            finally:
                staged.unlink(missing_ok=True)
            contents.signature = signature(self.path)
        flush(self.path.parent)
        self._remember()

    def _require_unchanged(self) -> None:
        if not self.bench.contents.is_current():
            raise Retry(f"{self.path} was changed by something else while Motion wrote to it.")

    def _remember(self) -> None:
        """Bring the contents up to date, so that the next batch need not read the file."""
        contents = self.bench.contents
        contents.layout = layout_of(contents.settings, contents.table)
        contents.rows.put((id, row.record) for id, row in self.rows.items())
        for id, row in self.rows.items():
            if row.written:
                row.written.stamp = contents.layout.item(id, row.record.cells)[0].stamp
            else:
                # The rows below it have moved.
                contents.signature = ()
            for path in row.obsolete:
                with suppress(OSError):
                    path.unlink()
