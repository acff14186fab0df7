"""From a change to the row that it should become, with keys translated where they are new."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from connectors import values
from connectors.adapters.database import content, ids, loading
from connectors.adapters.database.fitting import Fitter, same
from connectors.adapters.database.keys import Keys
from connectors.adapters.database.layout import Layout
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import Column, Names, Table
from connectors.errors import ItemError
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
    # Rules chose its attributes.
    reshaped: bool = False
    # Some values are keys of the target's, and not the item's own.
    translated: bool = False
    # For the side table: those that have no column of their own.
    attachments: list[tuple[str, bytes]] = field(default_factory=list)

    @property
    def key(self) -> tuple[Any, ...] | None:
        key = tuple(map(self.values.get, self.table.key))
        return key if key and None not in key else None

    @property
    def writable(self) -> dict[str, Any]:
        if not (computed := self.table.computed):
            return self.values
        return {name: value for name, value in self.values.items() if name not in computed}


class Drafter:
    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.layout = layout
        self.rows = rows
        self.settings = layout.database.settings
        self.zone = self.settings["timezone"]
        self.keys = Keys(layout, rows)
        self.fitters = {
            name: Fitter(self.zone, ZoneInfo(origin.timezone))
            for name, origin in (layout.sources | layout.origins).items()
        }
        self.loaders = cache(partial(loading.loaders, zone=self.zone))

    def place(self, change: Change) -> str | None:
        item, layout = change.item, self.layout
        table = layout.table(item.type)
        if self.keys.generated(change):
            return None
        # The usual key needs no draft, and every item is placed more than once.
        if not self.keys.may_change and len(table.key) == 1 and item.type in layout.origins:
            number = item.attributes.get(table.key[0])
            column = table.columns[table.key[0]]
            if type(number) is int and column.kind == "integer" and abs(number) < 2**63:
                return ids.row_id(table, [number])
        draft = self.draft(change, only=table.key)
        if key := draft.key:
            return ids.row_id(table, key)
        # Only a whole row that fills every column can be hashed before it is written, and rules
        # may make different rows alike.
        copy = ids.split_copy(item.id)
        if not copy or not item.whole or draft.reshaped:
            return None
        draft = self.draft(change)
        if draft.unlinked or len(draft.values) < len(table.columns):
            return None
        return f"{ids.content_id(table, loading.weigh(self.expected(draft))[0])},{copy[1]}"

    def draft(self, change: Change, only: Names | None = None) -> Draft:
        """Raises ItemError for what the table cannot hold. With `only`, looks at just those."""
        item, layout = change.item, self.layout
        table, reshaped = layout.table(item.type), layout.reshapes(change)
        draft = Draft(change, table, is_row=layout.takes_rows(item.type, reshaped))
        draft.reshaped = reshaped
        attributes = self._attributes(draft, only is None)
        given = self.keys.translate(draft)
        draft.translated = bool(given)
        fitter = self._fitter(change)
        for name, value in attributes.items():
            column = table.columns.match(name)
            if only is not None and (column is None or column.name not in only):
                continue
            if column is None or column.name in draft.values:
                if value is not None and not (reshaped and value == []):
                    raise content.no_column(table, name, reshaped=reshaped)
            elif column.name in given:
                continue
            elif reshaped:
                self._take_ruled(draft, column, name, value, fitter)
            else:
                draft.values[column.name] = fitter.fit(value, column, table.name)
        for name, value in given.items():
            draft.values[name] = fitter.fit(value, table.columns[name], table.name)
        return draft

    def carry_over(self, draft: Draft, old: Item) -> None:
        """A row without a key is updated by replacing it, so the new one needs all its columns."""
        table, fitter = draft.table, Fitter(self.zone, self.zone)
        for name, column in table.columns.items():
            if name not in draft.values and not column.computed:
                draft.values[name] = fitter.fit(old.attributes.get(name), column, table.name)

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

    def _attributes(self, draft: Draft, with_content: bool) -> dict[str, Value]:
        item, table = draft.change.item, draft.table
        if not draft.is_row:
            row = content.as_row(item, self.layout.types.get(item.type), table, self._others(draft))
            return row | self._attachments(draft, item.attachments) if with_content else row
        if not with_content or not (item.body or item.attachments):
            return item.attributes
        if not draft.reshaped:
            raise content.no_column(table, "body" if item.body else item.attachments[0].name)
        return item.attributes | self._content(draft)

    def _content(self, draft: Draft) -> dict[str, Value]:
        """In a user's own table, a body or an attachment needs the column of its name."""
        item, table = draft.change.item, draft.table
        taken = {name.casefold() for name in item.attributes}
        found: dict[str, Value] = {}
        for attachment in item.attachments:
            name, column = attachment.name, table.columns.match(attachment.name)
            binary = column and (column.kind == "bytes" or column.affinity == "blob")
            if not binary or name.casefold() in taken:
                raise ItemError(
                    f"Table {table.name} has no binary column for the attachment {name!r}. Give "
                    "such a column a Rendition rule, or set `content: drop` on the route."
                )
            found[name] = content.hold(attachment, self.settings["max_attachment_mb"])
        if item.body and item.body.text not in item.attributes.values():
            if not table.columns.match("body") or "body" in taken:
                raise ItemError(
                    f"Table {table.name} has no column for the item's body. Add one named body, "
                    "or set `content: drop` on the route."
                )
            found["body"] = item.body.text
        return found

    def _others(self, draft: Draft) -> dict[str, Value]:
        """The attributes without a column that the row holds, if the update is to keep them."""
        existing, spare = draft.change.existing, draft.table.columns.match(content.OTHERS)
        if not (existing and spare and draft.change.unshaped):
            return {}
        if spare.name in (existing.deferred or ()):
            with self.layout.database.looking():
                found = self.rows[draft.table].by_id([existing.id], full=True)
            existing = found.get(existing.id, existing)
        with suppress(ValueError, TypeError):
            return dict(values.loads(existing.attributes.get(spare.name) or "{}"))
        raise ItemError(f"{draft.table.name}.{spare.name} no longer holds a JSON object.")

    def _fitter(self, change: Change) -> Fitter:
        source = change.unshaped or change.item
        found = self.fitters.get(source.type) or self.fitters.get(change.item.type)
        return found or Fitter(self.zone, self.zone)

    def _take_ruled(
        self, draft: Draft, column: Column, name: str, value: Value, fitter: Fitter
    ) -> None:
        """A copy goes in as it would without rules. What a rule computed must fit its column."""
        item, source = draft.change.item, draft.change.unshaped
        origin = self.layout.origins.get(item.type)
        copied = bool(origin and name in origin.copies)
        if source and not copied and source.type in self.layout.sources:
            copied = name in source.attributes and source.attributes[name] is value
        if isinstance(value, list) and not (copied or column.multiple or column.form == "json"):
            if len(value) <= 1:
                value = next(iter(value), None)
            elif draft.is_row:
                raise ItemError(
                    f"Column {draft.table.name}.{column.name} takes one value, and its rule gives "
                    f"{len(value)}. Join them, or pick one."
                )
        # Left out, such a column gets its default.
        if value is not None or column.nullable or not column.has_default:
            typed = not copied or bool(origin and origin.table.columns[name].kind != column.kind)
            draft.values[column.name] = fitter.fit(value, column, draft.table.name, typed=typed)
