"""Which keys the target assigns, and what the columns that refer to other rows then hold."""

from functools import cache
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import content, ids
from connectors.adapters.database.layout import Layout
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import ForeignKey, Names, Table
from connectors.errors import ItemError
from connectors.item import Item, Reference
from connectors.writing import Change

if TYPE_CHECKING:
    from connectors.adapters.database.drafts import Draft


def references_of(change: Change) -> list[Reference]:
    """With those that rules dropped, since a copied column may still hold one."""
    own = change.item.references
    if not change.unshaped or change.unshaped.references == own:
        return own
    return list(dict.fromkeys([*own, *change.unshaped.references]))


class Keys:
    def __init__(self, layout: Layout, rows: Rows) -> None:
        self.layout = layout
        self.rows = rows
        self.new = layout.database.settings["keys"] == "new"
        # Otherwise every key and foreign key is written as it comes.
        self.may_change = self.new or layout.ruled
        self.foreign = {key.name: key for keys in layout.source_keys.values() for key in keys}
        self.generatable = cache(self._generatable)
        self.moved = cache(self._moved)
        self.holders = cache(self._holders)

    def generated(self, change: Change) -> str | None:
        """The key column that the target fills for this item, if it does."""
        item = change.item
        if not (name := self.may_change and self.generatable(item.type)):
            return None
        if not self.layout.reshapes(change):
            return name if self.new else None
        folded = name.casefold()
        if any(r.type.casefold() == folded for r in self._pointers(change)):
            return None
        given = (value for n, value in item.attributes.items() if n.casefold() == folded)
        return name if self.new or next(given, None) is None else None

    def assigns(self, table: Table) -> bool:
        """Whether the target chooses the keys of this table's rows."""
        if not (self.may_change and self.generatable(table.name)):
            return False
        return self.new or not self.layout.brings_key(table)

    def are_distinct(self) -> bool:
        """Whether each row keeps a key of whole numbers, in a table that only its type goes to."""
        layout = self.layout
        if self.may_change or layout.untyped or len(layout.written_tables) < len(layout.types):
            return False
        for name in layout.types:
            origin, table = layout.origins.get(name), layout.match(name)
            if not (origin and table and table.key and table.spell(origin.table.key) == table.key):
                return False
            ends = (end.columns[n] for end in (origin.table, table) for n in end.key)
            if any(c.kind != "integer" or c.nullable for c in ends):
                return False
        return True

    def is_still(self, found: Item, item: Item) -> bool:
        """A row keeps its identity with a key that is never given out again, or a unique value."""
        table = self.layout.existing.get(found.type)
        if not table or not self.assigns(table) or not self.layout.database.reuses_keys(table):
            return True

        def is_shared(name: str) -> bool:
            value = found.attributes.get(name)
            if isinstance(value, str):
                # Rules may have renamed the column.
                return value in item.attributes.values()
            return value is not None and value == item.attributes.get(name)

        unique = (columns for columns in table.unique if set(columns).isdisjoint(table.key))
        return any(all(map(is_shared, columns)) for columns in unique)

    def serial(self, item: Item) -> int | None:
        """A sequence counts up, and so does the highest key plus one. Other defaults may not."""
        table = self.layout.existing.get(item.type)
        if not table or not self.assigns(table):
            return None
        column = table.columns[table.key[0]]
        counts = not column.generator or column.generator.startswith("nextval(")
        key = item.attributes.get(column.name)
        return key if counts and type(key) is int else None

    def translate(self, draft: "Draft") -> dict[str, Any]:
        """Note where the references are held, and give the values that replace the item's."""
        change, table = draft.change, draft.table
        given: dict[str, Any] = {}
        if name := self.generated(change):
            key = ids.key_of(table, change.target_id) if change.target_id else None
            given[name] = key[0] if key else None
        pointers = self._pointers(change) if draft.reshaped else []
        for reference in references_of(change) if draft.is_row else ():
            foreign = self.foreign.get(reference.type)
            # Beside a rule for the reference, a copy of its column is meant to be the old key.
            if foreign and not any(pointer.to == reference.to for pointer in pointers):
                self._follow(draft, reference, foreign, given)
        for reference in pointers:
            self._point(draft, reference, given)
        if draft.reshaped and draft.is_row and not change.unshaped:
            self._refuse_lost_references(draft)
        return given

    # References that rules made.

    def _pointers(self, change: Change) -> list[Reference]:
        references = dict.fromkeys(change.item.references)
        return [reference for reference in references if self.layout.is_pointer(reference.type)]

    def _point(self, draft: "Draft", reference: Reference, given: dict[str, Any]) -> None:
        table = draft.table
        if not (columns := table.spell([reference.type])):
            if draft.is_row:
                raise content.no_column(table, reference.type, reshaped=True)
            return
        if any(kind == reference.type for kind, _ in draft.references):
            raise ItemError(
                f"Column {table.name}.{columns[0]} takes one reference, and its rule gives several."
            )
        draft.references[reference] = columns
        given[columns[0]] = None
        link = draft.change.links.get(reference.to)
        if not link or not (parent := self._table_of(link)):
            draft.unlinked.append(reference)
            return
        self._require_fitting(table, columns, parent)
        referred = _declared(table, columns, parent) or parent.key
        if len(referred) != 1:
            raise ItemError(
                f"Column {table.name}.{columns[0]} cannot refer to {link}: table {parent.name} "
                "has no key of one column."
            )
        if (held := self._held(parent, link, referred)) is None:
            draft.unlinked.append(reference)
        else:
            given[columns[0]] = held[0]

    # The source's foreign keys.

    def _follow(
        self, draft: "Draft", reference: Reference, foreign: ForeignKey, given: dict[str, Any]
    ) -> None:
        change, table = draft.change, draft.table
        columns = self.holders(change.item.type, foreign) or _holders_by_value(draft, foreign)
        if not columns:
            return
        draft.references[reference] = columns
        if not self.may_change:
            return
        link = change.links.get(reference.to)
        moved = self.moved(table, columns, foreign)
        # No description says what rules did to that row, but its link does.
        untold = self.layout.ruled and not self.layout.arrivals(foreign.parent)
        parent = self._table_of(link) if link and (moved or untold) else None
        if parent:
            self._require_fitting(table, columns, parent)
        referred = self._referred(table, columns, foreign, parent) if parent else ()
        if not (moved := columns if untold and referred else moved):
            return
        held = self._held(parent, link, referred) if parent and link and referred else None
        if held is None:
            draft.unlinked.append(reference)
        for own in moved:
            given[own] = held[columns.index(own)] if held else given.get(own)

    def _holders(self, item_type: str, foreign: ForeignKey) -> Names:
        """The columns that are plain copies of a foreign key's, by the description."""
        origin, table = self.layout.origins.get(item_type), self.layout.table(item_type)
        if not origin:
            return ()
        keyed = {name for key in table.foreign_keys for name in key.columns}
        columns = []
        for old in foreign.columns:
            names = (new for new, copied in origin.copies.items() if copied == old)
            if not (found := [name for new in names for name in table.spell([new])]):
                return ()
            columns.append(next((name for name in found if name in keyed), found[0]))
        return tuple(columns)

    def _moved(
        self, table: Table, columns: Names, foreign: ForeignKey, seen: frozenset[Any] = frozenset()
    ) -> Names:
        """Those of a foreign key's columns whose values are not the source's here."""
        layout, moved = self.layout, set[str]()
        arrivals = layout.arrivals(foreign.parent)
        for name in arrivals or [foreign.parent]:
            if not (parent := layout.match(name)):
                if self.new and layout.ruled:
                    moved.update(c for c in columns if table.columns[c].kind == "integer")
                continue
            if not (referred := self._referred(table, columns, foreign, parent)):
                continue
            for own, ours, theirs in zip(columns, referred, foreign.referred, strict=True):
                if (name, ours) not in seen and not self._is_kept(name, ours, theirs, seen):
                    moved.add(own)
        return tuple(name for name in columns if name in moved)

    def _is_kept(self, item_type: str, column: str, old: str, seen: frozenset[Any]) -> bool:
        """Whether a column holds just what the source's column `old` does."""
        table, origin = self.layout.table(item_type), self.layout.origins.get(item_type)
        if self.new and column == self.generatable(item_type):
            return False
        if not origin:
            return item_type not in self.layout.types
        if not any(c == old and table.spell([n]) == (column,) for n, c in origin.copies.items()):
            return False
        for key in origin.table.foreign_keys:
            foreign = self.foreign[key.name]
            columns = self.holders(item_type, foreign)
            if column in columns and column in self._moved(
                table, columns, foreign, seen | {(item_type, column)}
            ):
                return False
        return True

    def _refuse_lost_references(self, draft: "Draft") -> None:
        """An archive of reshaped rows may hold a foreign key's value without its reference."""
        item, origin = draft.change.item, self.layout.origins.get(draft.change.item.type)
        kinds = {kind for kind, _ in item.references}
        for key in origin.table.foreign_keys if origin else ():
            if key.name in kinds or None in map(item.attributes.get, key.columns):
                continue
            foreign = self.foreign[key.name]
            columns = self.holders(item.type, foreign)
            if columns and not draft.references and self.moved(draft.table, columns, foreign):
                raise ItemError(
                    f"{', '.join(key.columns)} holds a key that changes here, and the item has "
                    f"lost its reference. Export it with the rule Reference('{key.name}')."
                )

    # The rows referred to.

    def _require_fitting(self, table: Table, columns: Names, parent: Table) -> None:
        """A key that the target chose in one table would name a stranger in another."""
        declared = [key.parent for key in table.foreign_keys if set(key.columns) == set(columns)]
        if declared and parent.name not in declared and self.assigns(parent):
            raise ItemError(
                f"{table.name}.{','.join(columns)} refers to table {declared[0]}, and its row is "
                f"in table {parent.name}. Route the two to tables that belong together."
            )

    def _table_of(self, link: str) -> Table | None:
        name = ids.table_name(link)
        return self.layout.planned.get(name) or self.layout.existing.get(name)

    def _referred(self, table: Table, columns: Names, foreign: ForeignKey, parent: Table) -> Names:
        layout = self.layout
        if not layout.ruled:
            return parent.spell(foreign.referred)
        if declared := _declared(table, columns, parent):
            return declared
        for name in layout.arrivals(foreign.parent):
            if layout.match(name) is parent:
                return layout.referred(name, parent, foreign)
        by_key = parent.key if len(parent.key) == len(columns) else ()
        return parent.spell(foreign.referred) or by_key

    def _held(self, parent: Table, link: str, names: Names) -> list[Any] | None:
        """What the linked row holds in these columns."""
        if not (key := ids.key_of(parent, link)):
            return None
        row = dict(zip(parent.key, key, strict=True))
        if not row.keys() >= set(names) and parent.name in self.layout.existing:
            with self.layout.database.looking():
                found = self.rows[parent].by_id([link])
            row = found[link].attributes if found else {}
        return [row[name] for name in names] if row.keys() >= set(names) else None

    def _generatable(self, item_type: str) -> str | None:
        """The key column that the target can fill for this type, if there is one."""
        table = self.layout.match(item_type)
        if not table or len(table.key) != 1 or not table.primary:
            return None
        column = table.columns[table.key[0]]
        origin = self.layout.origins.get(item_type)
        keys = [*table.foreign_keys, *(origin.table.foreign_keys if origin else ())]
        if any(column.name in table.spell(key.columns) for key in keys):
            return None
        return column.name if column.kind == "integer" or column.generator else None


def _declared(table: Table, columns: Names, parent: Table) -> Names:
    """The columns of `parent` that the target's own foreign key on these refers to."""
    for key in table.foreign_keys:
        if key.parent == parent.name and set(key.columns) == set(columns):
            return tuple(key.referred[key.columns.index(name)] for name in columns)
    return ()


def _holders_by_value(draft: "Draft", foreign: ForeignKey) -> Names:
    """Where no description says so, a column is a copy if it has the source's value, and either
    the source's name or a foreign key to the linked row's table.
    """
    change, table = draft.change, draft.table
    if not draft.reshaped or not change.unshaped:
        return ()
    before = [change.unshaped.attributes.get(name) for name in foreign.columns]
    now = {name.casefold(): value for name, value in change.item.attributes.items()}
    links = (change.links.get(to) for kind, to in references_of(change) if kind == foreign.name)
    parents = {ids.table_name(link) for link in links if link}
    candidates = [key.columns for key in table.foreign_keys if key.parent in parents]
    for columns in [table.spell(foreign.columns), *candidates]:
        taken = columns in draft.references.values()
        if columns and not taken and [now.get(name.casefold()) for name in columns] == before:
            return columns
    return ()
