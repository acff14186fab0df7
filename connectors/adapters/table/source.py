"""A table as a source."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.table.contents import Contents, layout_of
from connectors.adapters.table.layout import ROW, named_columns
from connectors.adapters.table.settings import TableSettings
from connectors.description import Description, ItemType, Store
from connectors.errors import ItemError
from connectors.item import Item, Unseen
from connectors.tables.headers import fold
from connectors.tables.reading import ENDINGS
from connectors.tables.settings import opened


class TableSource(Adapter):
    Settings = TableSettings
    _contents: Contents | None = None
    _remarks: Sequence[str] = ()

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        path = base / os.path.expanduser(url)
        # An old workbook is taken too, to be refused for what it is.
        is_table = url.lower().endswith((*ENDINGS, ".xls")) and "://" not in url
        return {"path": os.path.abspath(path)} if is_table and not path.is_dir() else None

    @cached_property
    def path(self) -> Path:
        return Path(os.path.realpath(self.settings["path"]))

    def contents(self) -> Contents:
        """Read again only if the file has changed."""
        if not (self._contents and self._contents.is_current()):
            self.forget()
            self._contents = Contents(self.settings, as_target=bool(self.transfer))
        return self._contents

    def forget(self) -> None:
        if self._contents:
            self._contents.rows.close()
        self._contents = None

    def check(self) -> str:
        columns = named_columns(self.settings)
        with opened(self.settings, columns, as_target=bool(self.transfer)) as table:
            sheet = f", sheet {table.sheet}" if table.sheet else ""
            return f"Table {self.path}{sheet}"

    def describe(self) -> Description:
        with opened(self.settings, named_columns(self.settings)) as table:
            layout = layout_of(self.settings, table)
        types = {ROW}
        if "type" in layout.fields:
            types = {layout.type_of(records[0].cells) for _, records in self.contents().rows}
        attributes = layout.columns.describe()
        return Description(
            [ItemType(name, attributes) for name in sorted(types)],
            layout.reference_types(),
            {"id_columns": layout.id},
        )

    def store(self) -> Store:
        """Saving a table replaces its file, so no inode tells one table from another."""
        sheet = f"#{fold(self.settings['sheet'])}" if self.settings["sheet"] else ""
        scope = values.fingerprint(list(map(fold, self.settings["id"])))
        return Store(f"{self.path}{sheet}", "table" * self.path.exists(), scope, str(self.path))

    def scan(self) -> Iterator[Item | Unseen]:
        self.forget()
        contents = self.contents()
        self._remarks = remarks = list(contents.table.remarks)
        if not contents.table.header:
            remarks.append(f"{contents.table.name} is empty.")
        unreadable = ""
        for id, records in contents.rows:
            item, faults = contents.item(id, records)
            item.attachments = []
            if "" in faults:
                remarks.append(faults[""])
                unreadable = unreadable or contents.place(records)
            elif faults:
                # Without the values, which may be sensitive. The item's error has them.
                remarks.append(f"{contents.place(records)}: Cannot read {' and '.join(faults)}.")
            elif len(records) > 1:
                remarks.append(f"{contents.place(records)}: They are the same, so make one item.")
            yield item
        if unreadable and not self.transfer:
            # That row may be any item that seems to have gone.
            reason = f"{unreadable}: Until each row has an id of its own, none counts as deleted."
            yield Unseen("", reason, prefix=True)

    def has_decimal_commas(self) -> bool:
        with opened(self.settings, named_columns(self.settings)) as table:
            return bool(layout_of(self.settings, table).columns.in_doubt)

    def remarks(self) -> list[str]:
        return list(self._remarks)

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        contents = self.contents()
        return [self._read(contents, item.id) for item in items]

    def _read(self, contents: Contents, id: str) -> Item | ItemError:
        if not (records := contents.rows.get(id)):
            return ItemError(f"{contents.table.name} no longer has this row.")
        item, faults = contents.item(id, records)
        if not faults:
            return item
        told = " ".join(f"{column}: {fault}" for column, fault in faults.items())
        return ItemError(faults.get("") or f"{contents.place(records)}, {told}")

    def close(self) -> None:
        self.forget()
