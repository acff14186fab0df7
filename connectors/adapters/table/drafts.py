"""The cells that an item becomes, before a format or a header has had its say."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from connectors.adapters.table.files import FILE_COLUMN
from connectors.adapters.table.layout import ID_COLUMN, Layout
from connectors.adapters.table.settings import FIELDS
from connectors.item import Item, Reference
from connectors.tables.columns import join
from connectors.tables.headers import distinct, fold, spelt, tidy
from connectors.values import Value
from connectors.writing import Transfer


@lru_cache(maxsize=256)
def _headings(names: tuple[str, ...]) -> list[str]:
    return distinct(tidy(name) or "Column" for name in names)


def put(cells: dict[str, Value], name: str, value: Value) -> None:
    cells[spelt(name, cells) or name] = value


class Drafter:
    def __init__(self, layout: Layout, transfer: Transfer, has_header: bool) -> None:
        self.settings, self.has_header = layout.settings, has_header
        source, is_reshaped = transfer.source, transfer.unshaped is not None
        # A table's items have all their fields among their attributes already.
        source_ids = source.metadata.get("id_columns")
        self.copies_table = source_ids is not None and not is_reshaped
        keeps_id = self.copies_table and list(map(fold, source_ids or [])) == ["id"]
        self.id = layout.id or (source_ids if keeps_id else None) or [ID_COLUMN]
        standard = {} if source_ids is not None or is_reshaped else FIELDS
        self.fields = standard | self.settings["columns"]
        self.file = self.settings["file"] or FILE_COLUMN
        self.references = [kind.name for kind in source.reference_types if not kind.reverse_of]
        self.described = self.headings(
            dict.fromkeys(each.name for kind in source.item_types for each in kind.attributes)
        )
        others = [*self.id, *self.fields.values(), *self.references, self.file]
        others += self.headings(source.untyped)
        self._ours = set(map(fold, [*self.described, *others]))
        self._ours |= set() if self.copies_table else {"body", "categories"}

    def headings(self, names: Iterable[str]) -> Sequence[str]:
        return _headings(tuple(names)) if self.has_header else list(names)

    def is_ours(self, column: str) -> bool:
        """Whether items of this transfer can have a value for it."""
        return fold(column) in self._ours

    def attributes(self, item: Item) -> dict[str, Value]:
        return dict(zip(self.headings(item.attributes), item.attributes.values(), strict=True))

    def cells(
        self, item: Item, links: Mapping[str, str]
    ) -> tuple[dict[str, Value], list[Reference]]:
        """All but id and files, and the references that had to be left out."""
        attributes = self.attributes(item)
        fields = {column: getattr(item, field) for field, column in self.fields.items()}
        fields |= {"categories": item.categories, "body": item.body and item.body.text}
        cells = {
            column: value
            for column, value in fields.items()
            if value is not None and not spelt(column, attributes)
        }
        if item.body and "body" not in cells:
            cells[distinct(["body"], attributes)[0]] = item.body.text
        cells |= attributes
        ids: dict[str, list[str]] = {}
        for kind, to in item.references:
            ids.setdefault(kind, []).extend([links[to]] if to in links else [])
        for kind, found in ids.items():
            put(cells, kind, join(found, self.settings["value_separator"]) or None)
        return cells, [reference for reference in item.references if reference.to not in links]
