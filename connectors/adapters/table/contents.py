"""A table as it was at one moment, with its rows by id."""

from collections.abc import Mapping
from typing import Any

from connectors.adapters.table.layout import Layout, content_id, id_from, named_columns
from connectors.errors import Retry
from connectors.item import Item
from connectors.tables.reading import Table
from connectors.tables.settings import opened
from connectors.tables.spool import Record, Spool, name_rows, record_of, signature


def layout_of(settings: Mapping[str, Any], table: Table) -> Layout:
    return Layout(settings, table.header, all_text=table.is_delimited)


class Contents:
    def __init__(self, settings: Mapping[str, Any], *, as_target: bool) -> None:
        self.settings, self.rows = settings, Spool()
        self.signature = signature(settings["path"])
        if as_target and not self.signature:
            self.table = Table(settings["path"].name, iter([]))
            self.layout = layout_of(settings, self.table)
            return
        with opened(settings, named_columns(settings), as_target=as_target) as self.table:
            self.layout = layout_of(settings, self.table)
            records = (record_of(self.table, row) for row in self.table)
            self.rows.put((self._id(record), record) for record in records)
        if not self.is_current():
            raise Retry(f"{settings['path']} changed while it was read.")

    def is_current(self) -> bool:
        return signature(self.settings["path"]) == self.signature

    def _id(self, record: Record) -> str:
        if id := id_from(record.cells, self.layout.id):
            return id
        if self.settings["id"]:
            return f"(row {record.number})"
        id = content_id(record.cells)
        return id if (occurrence := self.rows.count(id)) == 1 else f"{id}:{occurrence}"

    def id_fault(self, id: str, records: list[Record]) -> str:
        """Why these rows cannot be one item, if so."""
        columns, cells = " and ".join(self.layout.id), records[0].cells
        if self.settings["id"] and not id_from(cells, self.layout.id):
            return f"{self.place(records)}: Its {columns} is empty. Fill it in."
        if any(record.cells != cells for record in records):
            return (
                f"{self.place(records)}: They have the same {columns}, {id!r}. "
                "Give each its own, or set `id` to columns that tell them apart."
            )
        return ""

    def place(self, records: list[Record]) -> str:
        return f"{self.table.name}, {name_rows(records)}"

    def item(self, id: str, records: list[Record]) -> tuple[Item, dict[str, str]]:
        """With what is wrong with it, by column. A fault of its id has no column."""
        item, faults = self.layout.item(id, records[0].cells)
        if fault := self.id_fault(id, records):
            faults, item.whole, item.stamp = {"": fault}, False, item.stamp + "!"
        return item, faults
