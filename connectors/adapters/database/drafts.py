"""From a change to the row that it should become, with keys translated where they are new."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from connectors.adapters.database import content, ids, loading
from connectors.adapters.database.fitting import Fitter, same
from connectors.adapters.database.layout import Layout
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import ForeignKey, Names, Table
from connectors.item import Attachment, Item, Reference
from connectors.values import Value
from connectors.writing import Change


@dataclass(eq=False)
class Draft:
    change: Change
    table: Table
    # By column, ready for the driver.
    values: dict[str, Any] = field(default_factory=dict)
    # The columns that hold each of a row's references.
    references: dict[Reference, Names] = field(default_factory=dict)
    # References to rows whose new key is not known.
    unlinked: list[Reference] = field(default_factory=list)
    unresolved: list[Reference] = field(default_factory=list)
    is_row: bool = True
    # For the side table: those that have no column of their own.
    attachments: list[tuple[str, bytes]] = field(default_factory=list)

    @property
    def key(self) -> tuple[Any, ...] | None:
        key = tuple(map(self.values.get, self.table.key))
        return key if key and None not in key else None

    @property
    def writable(self) -> dict[str, Any]:
        columns = self.table.columns
        return {name: value for name, value in self.values.items() if not columns[name].computed}


class Drafter:
    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.layout = layout
        self.rows = rows
        self.settings = layout.database.settings
        self.zone = self.settings["timezone"]
        self.new_keys = self.settings["keys"] == "new"
        self.foreign_keys = {
            key.name: key for origin in layout.origins.values() for key in origin.table.foreign_keys
        }
        self.fitters = {
            name: Fitter(self.zone, ZoneInfo(origin.timezone))
            for name, origin in layout.origins.items()
        }
        self.loaders = cache(partial(loading.loaders, zone=self.zone))
        self.generated_key = cache(self._generated_key)
        self.renumbered = cache(self._renumbered)

    def place(self, change: Change) -> str | None:
        item = change.item
        table = self.layout.table(item.type)
        if self.generated_key(item.type):
            return None
        # The usual key needs no draft, and every item is placed more than once.
        if not self.new_keys and len(table.key) == 1 and item.type in self.layout.origins:
            number = item.attributes.get(table.key[0])
            column = table.columns[table.key[0]]
            if type(number) is int and column.kind == "integer" and abs(number) < 2**63:
                return ids.row_id(table, [number])
        draft = self.draft(change, only=table.key)
        if key := draft.key:
            return ids.row_id(table, key)
        # Only a whole row that fills every column can be hashed before it is written.
        copy = ids.split_copy(item.id)
        if not copy or not item.whole:
            return None
        draft = self.draft(change)
        if draft.unlinked or len(draft.values) < len(table.columns):
            return None
        return f"{ids.content_id(table, loading.weigh(self.expected(draft))[0])},{copy[1]}"

    def draft(self, change: Change, only: Names | None = None) -> Draft:
        """Raises ItemError for what the table cannot hold. With `only`, looks at just those."""
        item = change.item
        table = self.layout.table(item.type)
        draft = Draft(change, table, is_row=item.type in self.layout.origins)
        if draft.is_row:
            if only is None and (item.body or item.attachments):
                raise content.no_column(table, "body" if item.body else item.attachments[0].name)
            attributes = item.attributes
        else:
            attributes = content.as_row(item, self.layout.types.get(item.type), table)
            if only is None:
                attributes |= self._attachments(draft, item.attachments)
        given = self._translate(draft)
        fitter = self.fitters.get(item.type) or Fitter(self.zone, self.zone)
        for name, value in attributes.items():
            column = table.columns.match(name)
            if only is not None and (column is None or column.name not in only):
                continue
            if column is None or column.name in draft.values:
                if value is not None:
                    raise content.no_column(table, name)
            elif column.name not in given:
                draft.values[column.name] = fitter.fit(value, column, table.name)
        for name, value in given.items():
            draft.values[name] = fitter.fit(value, table.columns[name], table.name)
        return draft

    def expected(self, draft: Draft) -> dict[str, Value]:
        """The attributes that reading the row back should give."""
        expected = dict(draft.values)
        for name, convert in self.loaders(draft.table):
            if name in expected:
                expected[name] = convert(expected[name])
        return expected

    def differences(self, draft: Draft, found: Item) -> Iterator[tuple[str, Value, Value]]:
        """Each column that `found` holds differently, with the value wanted and the one held."""
        expected = self.expected(draft)
        if expected != found.attributes:
            for name, value in expected.items():
                held = found.attributes.get(name)
                if not same(value, held, draft.table.columns[name]):
                    yield name, value, held

    def _attachments(self, draft: Draft, attachments: list[Attachment]) -> dict[str, bytes]:
        in_row: dict[str, bytes] = {}
        for attachment in attachments:
            data = content.hold(attachment, self.settings["max_attachment_mb"])
            column = draft.table.columns.match(attachment.name)
            taken = column and column.name in {*in_row, *draft.change.item.attributes}
            if column and column.kind == "bytes" and not taken:
                in_row[column.name] = data
            else:
                self.layout.table(content.ATTACHMENTS)
                draft.attachments.append((attachment.name, data))
        if draft.change.item.references:
            self.layout.table(content.REFERENCES)
        return in_row

    def _translate(self, draft: Draft) -> dict[str, Any]:
        """Note where the references are held, and give the values that new keys replace."""
        change, table = draft.change, draft.table
        given: dict[str, Any] = {}
        if name := self.generated_key(change.item.type):
            key = ids.key_of(table, change.target_id) if change.target_id else None
            given[name] = key[0] if key else None
        for reference in change.item.references if draft.is_row else ():
            foreign = self.foreign_keys.get(reference.type)
            if not foreign or not (columns := table.spell(foreign.columns)):
                continue
            draft.references[reference] = columns
            if not self.new_keys:
                continue
            pairs = zip(columns, foreign.referred, strict=True)
            moved = {own: other for own, other in pairs if self.renumbered(foreign.parent, other)}
            if not moved:
                continue
            parent = self._parent_values(foreign, change.links.get(reference.to))
            if parent is None:
                draft.unlinked.append(reference)
            for own, other in moved.items():
                given[own] = parent[other] if parent else given.get(own)
        return given

    def _parent_values(self, foreign: ForeignKey, link: str | None) -> dict[str, Any] | None:
        """What the linked row holds in the columns referred to, by their names at the source."""
        parent = self.layout.table(foreign.parent)
        key = ids.key_of(parent, link) if link else None
        if not link or not key:
            return None
        row, names = dict(zip(parent.key, key, strict=True)), parent.spell(foreign.referred)
        if not row.keys() >= set(names) and parent.name in self.layout.existing:
            with self.layout.database.looking():
                found = self.rows[parent].by_id([link])
            row = found[link].attributes if found else {}
        if not names or not row.keys() >= set(names):
            return None
        return {theirs: row[ours] for theirs, ours in zip(foreign.referred, names, strict=True)}

    def _generated_key(self, item_type: str) -> str | None:
        """The key column that the target fills for this type, if it does."""
        table = self.layout.match(item_type)
        if not self.new_keys or not table or len(table.key) != 1 or not table.primary:
            return None
        column = table.columns[table.key[0]]
        origin = self.layout.origins.get(item_type)
        keys = [*table.foreign_keys, *(origin.table.foreign_keys if origin else ())]
        if any(column.name in table.spell(key.columns) for key in keys):
            return None
        return column.name if column.kind == "integer" or column.generator else None

    def _renumbered(self, item_type: str, column: str, seen: frozenset[Any] = frozenset()) -> bool:
        """Whether a source column gets other values here: a new key, or a reference to one."""
        table = self.layout.match(item_type)
        if not table or (item_type, column) in seen:
            return False
        if table.spell([column]) == (self.generated_key(item_type),):
            return True
        origin = self.layout.origins.get(item_type)
        return any(
            self._renumbered(
                key.parent, key.referred[key.columns.index(column)], seen | {(item_type, column)}
            )
            for key in (origin.table.foreign_keys if origin else ())
            if column in key.columns
        )
