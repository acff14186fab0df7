"""What a table's columns mean, and so how a row becomes an item."""

from collections.abc import Mapping, Sequence
from posixpath import basename
from typing import Any

from connectors import values
from connectors.adapters.table.files import FILE_COLUMN, Files
from connectors.adapters.table.settings import FIELDS
from connectors.description import ReferenceType
from connectors.errors import ItemError
from connectors.item import Item, Reference
from connectors.tables.cells import as_text, is_blank
from connectors.tables.columns import Columns, join, split
from connectors.tables.headers import fold, spelt
from connectors.values import Value

ROW, ID_COLUMN = "row", "systemid"
Cells = Mapping[str, Value]
# The settings that leave the same cells the same item.
_HOW_IT_IS_SAVED = ("path", "sheet", "encoding", "separator", "header_row", "skip_files")


def named_columns(settings: Mapping[str, Any]) -> list[str]:
    file = [settings["file"]] if settings["file"] else []
    return [*settings["id"], *settings["columns"].values(), *file, *settings["references"]]


def id_from(cells: Cells, columns: Sequence[str]) -> str:
    """Empty if the cells are. Spaces count only in the column that Motion fills with ids."""
    parts = [cells.get(name) for name in columns]
    if all(map(is_blank, parts)):
        return ""
    if len(parts) > 1:
        return join((as_text(part).strip() for part in parts), ",")
    return as_text(parts[0]) if fold(columns[0]) == ID_COLUMN else as_text(parts[0]).strip()


def content_id(cells: Cells) -> str:
    return values.fingerprint({fold(name): as_text(cell) for name, cell in cells.items()})[:16]


class Layout:
    def __init__(self, settings: Mapping[str, Any], header: Sequence[str], all_text: bool) -> None:
        self.settings, self.header = settings, header
        self.columns = Columns(settings, header, all_text)
        self.files = Files(settings)
        self.file = spelt(settings["file"] or FILE_COLUMN, header)
        implied = spelt(ID_COLUMN, header) or spelt("id", header)
        self.id = [spelt(name, header) or name for name in settings["id"]]
        self.id = self.id or ([implied] if implied else [])
        self.fields = {
            field: column
            for field, name in (FIELDS | settings["columns"]).items()
            if (column := spelt(name, header))
        }
        self.references = {
            spelt(name, header) or name: strength
            for name, strength in settings["references"].items()
        }
        meaning = {k: str(v) for k, v in settings.items() if k not in _HOW_IT_IS_SAVED}
        self._meaning = values.fingerprint(meaning)

    def reference_types(self) -> list[ReferenceType]:
        return [
            each
            for name, strength in self.references.items()
            for each in (
                ReferenceType(name, strength != "weak", strength == "weak_on_cycle"),
                ReferenceType(f"{name}:reverse", reverse_of=name),
            )
        ]

    def type_of(self, cells: Cells) -> str:
        return as_text(cells.get(self.fields.get("type", ""))).strip() or ROW

    def file_names(self, cells: Cells) -> list[str]:
        cell = cells.get(self.file) if self.file else None
        if is_blank(cell):
            return []
        if self.files.takes_several or isinstance(cell, list):
            return list(map(as_text, split(cell, self.settings["value_separator"])))
        return [as_text(cell).strip()]

    def references_in(self, cells: Cells, column: str) -> list[Reference]:
        ids = split(cells.get(column), self.settings["value_separator"])
        return [Reference(column, as_text(id)) for id in ids if not is_blank(id)]

    def item(self, id: str, cells: Cells) -> tuple[Item, dict[str, str]]:
        """The item with its attachments, and by column what could not be read."""
        attributes, faults = self.columns.read(cells)
        item = Item(id, ROW, id, "", attributes=attributes)
        signatures = []
        names = self.file_names(cells)
        for name in names:
            try:
                attachment, signature, path = self.files.attach(name, alone=len(names) == 1)
            except ItemError as error:
                faults[self.file or ""] = str(error)
                continue
            item.attachments.append(attachment)
            item.size += attachment.size or 0
            signatures.append(signature)
            if len(names) == 1:
                item.path, item.name = "/" + path, basename(path)
        for field, column in self.fields.items():
            if is_blank(cell := cells.get(column)):
                continue
            try:
                is_time = field in ("modified", "created")
                setattr(item, field, self.columns.typed(cell, "datetime" if is_time else "text"))
            except ValueError as fault:
                faults[column] = str(fault)
        item.type = self.type_of(cells)
        item.references = [r for name in self.references for r in self.references_in(cells, name)]
        # Whether a number can be read depends on the other rows too.
        item.stamp = values.fingerprint([self._meaning, cells, signatures, *sorted(faults)])
        item.whole = not names and not faults
        return item, faults
