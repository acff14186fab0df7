"""A table's rows, joined to files and folders by their paths."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from django import forms

from connectors import values
from connectors.adapters.filesystem.items import FILE, ITEM_TYPES
from connectors.description import ItemType
from connectors.errors import ItemError, Retry
from connectors.item import COLUMNS, Item, Unseen
from connectors.tables.columns import Columns
from connectors.tables.headers import distinct, fold
from connectors.tables.reading import Table, as_text
from connectors.tables.settings import ReadingSettings, opened
from connectors.tables.spool import Record, Spool, name_rows, record_of, signature

_MEANING = ("types", "multiple", "value_separator", "date_order", "decimal_mark", "timezone")


class MetadataSettings(ReadingSettings):
    key = forms.CharField(initial="path")
    strip_prefix = forms.CharField(required=False)


def _names(path: str) -> list[str]:
    return [name for name in re.split(r"[\\/]", path) if name not in ("", ".")]


def _loose(path: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).casefold()).strip()


def _attribute_names(header: list[str], types: list[ItemType]) -> dict[str, str]:
    reserved = {
        *COLUMNS,
        *(each.name for kind in [*ITEM_TYPES, *types] for each in kind.attributes),
    }
    clashing = [name for name in header if fold(name) in reserved]
    others = distinct((f"metadata_{name}" for name in clashing), taken=header)
    return {name: name for name in header} | dict(zip(clashing, others, strict=True))


class Metadata:
    """Raises Stop for a table that cannot be read, so that no item passes for one without a row."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        root: Path,
        names_in: Callable[[str], Iterable[str]],
        types: list[ItemType] = ITEM_TYPES,
    ) -> None:
        """`names_in` lists a folder by its id, and `types` are the items' own."""
        self.settings, self.root, self._names_in, self._types = settings, root, names_in, types
        self.remarks: list[str] = []
        self._rows = Spool()
        self._signature: tuple[int, ...] | None = None
        self._listing = lru_cache(maxsize=256)(self._list)
        prefixes = (settings["strip_prefix"], str(root))
        self._prefixes = [list(map(_loose, _names(prefix))) for prefix in prefixes if prefix]
        self._meaning = values.fingerprint([str(settings[name]) for name in _MEANING])

    def check(self) -> str:
        with opened(self.settings, [self.settings["key"]]) as table:
            table.column(self.settings["key"])
            return f"metadata from {table.name}"

    def describe(self) -> list[ItemType]:
        with opened(self.settings, [self.settings["key"]]) as table:
            names = _attribute_names(table.header, self._types)
            added = [replace(a, name=names[a.name]) for a in self._columns_of(table).describe()]
        return [replace(kind, attributes=[*kind.attributes, *added]) for kind in self._types]

    def has_decimal_commas(self) -> bool:
        with opened(self.settings, [self.settings["key"]]) as table:
            return bool(self._columns_of(table).in_doubt)

    def _columns_of(self, table: Table) -> Columns:
        return Columns(self.settings, table.header, all_text=table.is_delimited)

    def _load(self) -> None:
        self._rows.close()
        self._rows, self._signature = Spool(), None
        before = signature(self.settings["path"])
        with opened(self.settings, [self.settings["key"]]) as table:
            self._table, self._columns = table, self._columns_of(table)
            self._attributes = _attribute_names(table.header, self._types)
            self._key = table.header[table.column(self.settings["key"])]
            records = (record_of(table, row) for row in table)
            self._rows.put((_loose(self._path_in(record)), record) for record in records)
        if signature(self.settings["path"]) != before:
            raise Retry(f"{self.settings['path']} changed while it was read.")
        self._signature = before

    def _path_in(self, record: Record) -> str:
        text = as_text(record.cells.get(self._key)).strip()
        # Windows' "Copy as path" adds quotes.
        names = _names(text[1:-1] if text[:1] == '"' == text[-1:] else text)
        for prefix in self._prefixes:
            if list(map(_loose, names[: len(prefix)])) == prefix:
                return "/".join(names[len(prefix) :])
        return "/".join(names)

    def scan(self, found: Iterable[Item | Unseen]) -> Iterator[Item | Unseen]:
        self._load()
        self._listing.cache_clear()
        name, own_id = self._table.name, os.path.relpath(self.settings["path"].resolve(), self.root)
        self.remarks = list(self._table.remarks)
        without_row = []
        for item in found:
            if isinstance(item, Item):
                if records := self._records_of(item):
                    self._note(item, records, self._join(item, records))
                elif item.type == FILE and item.id != own_id:
                    without_row.append(f"{item.path} has no row in {name}.")
            yield item
        for _, records in self._rows:
            self.remarks += [
                self._stray(r) for r in records if not self._rows.counted(str(r.number))
            ]
        self.remarks += without_row

    def _note(self, item: Item, records: list[Record], faults: dict[str, str]) -> None:
        """Without the cells' values, which may be sensitive."""
        for record in records:
            self._rows.count(str(record.number))
        place = f"{self._table.name}, {name_rows(records)}"
        if len(records) > 1:
            differing = " and ".join(self._differing(records))
            outcome = f"They differ in {differing}, which it does not get." if differing else ""
            self.remarks.append(f"{place}: {item.path} is repeated. {outcome or 'They agree.'}")
        if faults:
            self.remarks.append(f"{place}: Cannot read {' and '.join(faults)} of {item.path}.")

    def _stray(self, record: Record) -> str:
        place, key = f"{self._table.name}, row {record.number}", record.cells.get(self._key)
        if not (path := self._path_in(record)):
            return f"{place}: Its {self._key} names no file."
        if len(ids := self._resolve(path)) > 1:
            return f"{place}: {as_text(key)} could be /{' or /'.join(ids)}. Spell it exactly."
        return f"{place}: {as_text(key)} has no file{' that is scanned' if ids else ''}."

    def read(self, found: list[Item | ItemError]) -> list[Item | ItemError]:
        if signature(self.settings["path"]) != self._signature:
            self._load()
        self._listing.cache_clear()
        return [self._read(item) if isinstance(item, Item) else item for item in found]

    def _read(self, item: Item) -> Item | ItemError:
        if (records := self._records_of(item)) and (faults := self._join(item, records)):
            told = " ".join(f"{column}: {fault}" for column, fault in faults.items())
            return ItemError(f"{self._table.name}, {name_rows(records)}, {told}")
        return item

    def _records_of(self, item: Item) -> list[Record]:
        id = "/".join(_names(item.id))
        return [
            record
            for record in self._rows.get(_loose(id))
            if (path := self._path_in(record)) == id or self._resolve(path) == [item.id]
        ]

    def _resolve(self, path: str) -> list[str]:
        """The ids that `path` could mean, or just the one that is spelt like it."""
        ids = [""]
        for name in path.split("/"):
            ids = [
                os.path.join(id, each)
                for id in ids
                for each in self._listing(id).get(_loose(name), [])
            ]
            ids = [id for id in ids if os.path.basename(id) == name] or ids
        return sorted(ids)

    def _list(self, folder: str) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        with suppress(OSError, ItemError):
            for name in self._names_in(folder):
                names.setdefault(_loose(name), []).append(name)
        return names

    def _differing(self, records: list[Record]) -> list[str]:
        first, *others = (record.cells for record in records)
        return [
            name
            for name in (self._table.header if others else [])
            if name != self._key and any(cells.get(name) != first.get(name) for cells in others)
        ]

    def _join(self, item: Item, records: list[Record]) -> dict[str, str]:
        """Give the item the cells that its rows agree on. Returns what could not be read."""
        differing = self._differing(records)
        cells = {name: cell for name, cell in records[0].cells.items() if name not in differing}
        attributes, faults = self._columns.read(cells)
        item.attributes = item.attributes | {self._attributes[n]: v for n, v in attributes.items()}
        item.stamp += "|" + values.fingerprint([self._meaning, cells])
        return faults

    def close(self) -> None:
        self._rows.close()
