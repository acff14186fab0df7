"""A table as a target, as far as that changes nothing: placing, finding and comparing."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from connectors import values
from connectors.adapter import Target
from connectors.adapters.table.contents import Contents
from connectors.adapters.table.drafts import Drafter, put
from connectors.adapters.table.editors import Editor, editor_for
from connectors.adapters.table.layout import ROW, Cells, Layout, id_from
from connectors.adapters.table.source import TableSource
from connectors.errors import ItemError, Stop
from connectors.item import Item, Reference
from connectors.tables.cells import as_text
from connectors.tables.headers import fold, spelt
from connectors.values import Value
from connectors.writing import Change, Transfer


class Bench(NamedTuple):
    """The table as it is, and the means to change it."""

    contents: Contents
    editor: Editor
    drafter: Drafter


class TableLookout(TableSource, Target):
    transfer: Transfer
    _bench: Bench | None = None

    def bench(self) -> Bench:
        contents = self.contents()
        if not self._bench or self._bench.contents is not contents:
            editor = editor_for(self.settings, contents.table)
            drafter = Drafter(contents.layout, self.transfer, editor.has_header)
            self._bench = Bench(contents, editor, drafter)
        return self._bench

    def check(self) -> str:
        if not self.transfer:
            return super().check()
        folder = next(path for path in self.path.parents if path.exists())
        for path in filter(os.path.exists, (folder, self.path)):
            if not os.access(path, os.W_OK) or not folder.is_dir():
                raise Stop(f"Cannot write {self.path}: {path} is not writable. Choose another.")
        return super().check() if self.path.exists() else f"Table {self.path}, to be created"

    def review(self) -> list[str]:
        self.bench()
        if self.settings["skip_files"]:
            return ["Attachments are not written, since the target has `skip_files`."]
        return []

    def place(self, change: Change) -> str:
        return self._place(self.bench(), change.item)

    def _place(self, bench: Bench, item: Item) -> str:
        """The id columns' values, where the item has such attributes, and else its own id."""
        columns, cells = bench.drafter.id, {}
        for column in columns:
            if name := spelt(column, item.attributes):
                if name in (item.deferred or []):
                    raise ItemError(f"{name} is sensitive or bulky, so cannot be the table's `id`.")
                cells[column] = self._held(bench, column, item.attributes[name])
        if id := id_from(cells, columns):
            return id
        if len(columns) == 1 and not (cells and self.settings["id"]):
            id = id_from({columns[0]: self._held(bench, columns[0], item.id)}, columns)
        if not id:
            raise ItemError(f"It has no {' or '.join(columns)}, which is the table's `id`.")
        return id

    def stores(self, change: Change, field: str) -> bool:
        bench, item = self.bench(), change.item
        if field == "id":
            # Unless its attributes fill the id columns, its place goes by its id.
            return self._place(bench, item) != self._place(bench, replace(item, id=f"{item.id}'"))
        return field in bench.drafter.fields

    def _held(self, bench: Bench, column: str, value: Value) -> Value:
        try:
            return bench.editor.hold(value)
        except ValueError as fault:
            raise ItemError(f"{column}: {fault}") from None

    def find(self, ids: Sequence[str]) -> dict[str, Item | ItemError]:
        bench = self.bench()
        return {id: item for id in ids if (item := self._find(bench, id))}

    def _find(self, bench: Bench, id: str) -> Item | ItemError | None:
        contents, layout = bench.contents, bench.contents.layout
        if not (records := contents.rows.get(id)):
            return None
        if len(records) > 1:
            return ItemError(f"{contents.place(records)}: They have this item's id. Keep one.")
        item, _ = contents.item(id, records)
        item.attachments = []
        for column in self._reference_columns(bench):
            if column not in layout.references:
                item.references += layout.references_in(records[0].cells, column)
        return item

    def _reference_columns(self, bench: Bench) -> list[str]:
        layout = bench.contents.layout
        kinds = [*layout.references, *bench.drafter.references]
        return list(dict.fromkeys(filter(None, (spelt(kind, layout.header) for kind in kinds))))

    def could_write(self, item: Item) -> bool:
        """Not a row without an id, such as a total, nor one of a type that the source lacks."""
        contents, _, drafter = self.bench()
        layout, records = contents.layout, contents.rows.get(item.id)
        if len(records) != 1 or not id_from(records[0].cells, layout.id):
            return False
        is_typed = "type" in drafter.fields and item.type != ROW
        return not is_typed or super().could_write(item)

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        bench = self.bench()
        return [self._original(bench, item.id) for item in items]

    def _original(self, bench: Bench, id: str) -> Item | ItemError:
        """The cells as they are, with the files that a write or a delete would remove."""
        item = self._find(bench, id) or ItemError("It has just left the target.")
        if isinstance(item, ItemError):
            return item
        layout, cells = bench.contents.layout, bench.contents.rows.get(id)[0].cells
        own = layout.files.own(id, layout.file_names(cells))
        attachments = [replace(layout.files.attach(name)[0], name=name) for name in own]
        return replace(item, attributes=cells, attachments=attachments)

    def _is_ours(self, bench: Bench, column: str) -> bool:
        """A script may write to any column."""
        return self.transfer.scripted or bench.drafter.is_ours(column)

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        bench = self.bench()
        return {
            id: self._digest(bench, bench.contents.layout, bench.contents.rows.get(id)[0].cells, {})
            if isinstance(item, Item)
            else item
            for id, item in self.find(ids).items()
        }

    def _digest(self, bench: Bench, layout: Layout, cells: Cells, known: Mapping[str, str]) -> str:
        """Of Motion's own cells, so that a note in another column is no conflict."""
        texts = {fold(n): as_text(cell) for n, cell in cells.items() if self._is_ours(bench, n)}
        files = [known.get(n) or layout.files.checksum(n) for n in layout.file_names(cells)]
        return values.fingerprint([texts, files])

    def _draft(
        self, bench: Bench, change: Change, links: Mapping[str, str]
    ) -> tuple[dict[str, Value], list[Reference]]:
        """The cells that the change sets, as they will read back, and its unresolved references."""
        cells, unresolved = bench.drafter.cells(change.item, links)
        if change.existing and not change.unshaped:
            header = bench.contents.table.header
            retired = filter(None, (spelt(name, header) for name in change.retired))
            for column in [*filter(bench.drafter.is_ours, header), *retired]:
                if column not in bench.drafter.id and not spelt(column, cells):
                    cells[column] = None
        held = {name: self._held(bench, name, value) for name, value in cells.items()}
        return held, unresolved

    def _files_to_write(self, item: Item) -> bool:
        return bool(item.attachments) and not self.settings["skip_files"]

    def compare(self, change: Change) -> list[str]:
        assert change.existing is not None
        bench, item = self.bench(), change.item
        layout, records = bench.contents.layout, bench.contents.rows.get(change.existing.id)
        if not records:
            raise ItemError("It has just left the target.")
        held = records[0].cells
        # What has not arrived yet is compared by the id that it has at the source.
        links = {to: change.links.get(to, to) for _, to in item.references}
        cells, differences = self._draft(bench, change, links)[0], []
        if self._files_to_write(item):
            put(cells, bench.drafter.file, held.get(layout.file or ""))
            checksums = [layout.files.checksum(name) for name in layout.file_names(held)]
            if checksums != [attachment.checksum() for attachment in item.attachments]:
                differences.append("content")
        return differences + [
            name
            for name, value in cells.items()
            if as_text(value) != as_text(held.get(spelt(name, layout.header) or name))
            and not spelt(name, bench.drafter.id)
        ]
