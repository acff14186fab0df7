"""Which table of the target each item type goes to, and in which way."""

from collections import defaultdict
from functools import cache, cached_property
from typing import TYPE_CHECKING

from connectors.adapters.database import content
from connectors.adapters.database.origins import foreign_keys_in, origins_in
from connectors.adapters.database.planning import Planner
from connectors.adapters.database.schema import ForeignKey, Names, Table
from connectors.description import Description, ItemType
from connectors.errors import ItemError, Stop
from connectors.item import COLUMNS
from connectors.writing import Change

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

_REMEDY = "Create it, or set `create_tables: true` on the target."


class Layout:
    def __init__(
        self, database: "Database", source: Description, unshaped: Description | None = None
    ) -> None:
        self.database = database
        self.existing = database.tables
        self.types = {item_type.name: item_type for item_type in source.item_types}
        self.reference_types = {kind.name: kind for kind in source.reference_types}
        # An archive of reshaped items counts too, though no rule runs on them now.
        self.ruled = bool(unshaped) or any(kind.reshaped_from for kind in source.item_types)
        self.untyped = source.untyped
        self.origins = origins_in(source, unshaped)
        # The source's own tables and foreign keys.
        self.sources = origins_in(unshaped) if unshaped else self.origins
        self.source_keys = foreign_keys_in(unshaped or source)
        # By type, the attributes whose rules give references.
        self.pointers: dict[str, list[str]] = defaultdict(list)
        for kind in source.reference_types:
            for holder in kind.details.get("attribute_of", ()):
                self.pointers[holder].append(kind.name)
        self.arrivals = cache(self._arrivals)
        self.takes_rows = cache(self._takes_rows)
        self.named = cache(self._named)

    def table(self, name: str) -> Table:
        """The table for an item type, as it is or as it will be created."""
        if table := self.match(name):
            return table
        remedy = "Create it." if self.database.may_create() else _REMEDY
        raise ItemError(f"The target has no table {name!r}. {remedy}")

    def match(self, name: str) -> Table | None:
        return self.planned.get(name) or self.existing_table(name)

    def existing_table(self, name: str) -> Table | None:
        table = self.existing.match(name)
        # Where the source has both Page and page, neither takes the other's table.
        return table if table and (table.name == name or table.name not in self.types) else None

    # What rules have done.

    def is_reshaped(self, name: str) -> bool:
        return name in self.types and bool(self.types[name].reshaped_from)

    def reshapes(self, change: Change) -> bool:
        """Whether rules chose the item's attributes. A type from a rule is not described."""
        if not self.ruled and not change.unshaped:
            return False
        name = change.item.type
        return self.is_reshaped(name) if name in self.types else bool(change.unshaped)

    def _takes_rows(self, name: str, reshaped: bool) -> bool:
        """Whether a type's attributes are all that its table gets, with nothing in side tables."""
        if name in self.origins or not reshaped:
            return name in self.origins
        table = self.existing_table(name)
        return bool(table and not content.is_laid_out(table))

    def is_pointer(self, reference_type: str) -> bool:
        """Whether a rule made such references, which are then named after its attribute."""
        kind = self.reference_types.get(reference_type)
        return kind is None or "attribute_of" in kind.details

    def _arrivals(self, source_type: str) -> list[str]:
        """The types that a source's type becomes, as far as they are described."""
        kinds = self.types.values()
        return [kind.name for kind in kinds if source_type in (kind.reshaped_from or [kind.name])]

    def referred(self, name: str, parent: Table, key: ForeignKey) -> Names:
        """The columns of a type's table that stand for those that a source's key refers to."""
        if not self.is_reshaped(name):
            return parent.spell(key.referred)
        origin = self.origins.get(name)
        kept = parent.spell(origin.stand_ins(key.referred)) if origin else ()
        if kept and parent.is_unique(kept):
            return kept
        source = self.sources.get(key.parent) or origin
        by_key = source and source.source_key == key.referred
        return parent.key if by_key and len(parent.key) == len(key.referred) else kept

    def _named(self, table: Table) -> frozenset[str] | None:
        """The columns that rules may write, where the table has others, which are not Motion's."""
        names = [name for name in self.types if self.match(name) is table]
        if not names or not table.key:
            return None
        if not all(self.is_reshaped(name) and self.takes_rows(name, True) for name in names):
            return None
        wanted = [each for name in names for each in self._filled(self.types[name])]
        wanted += [*self.untyped, "body"]
        named = {column.name for name in wanted if (column := table.columns.match(name))}
        # No description tells of attachments, or of references that a rule gives only at times.
        named.update(c.name for c in table.columns.values() if c.kind == "bytes")
        named.update(table.key, *(key.columns for key in table.foreign_keys))
        return frozenset(named) if len(named) < len(table.columns) else None

    def copied(self, table: Table) -> frozenset[str] | None:
        """The columns that the source's rows fill, if only plain rows go to this table."""
        kinds = self._types_in(table)
        if not kinds or any(kind.name not in self.origins for kind in kinds):
            return None
        names = (name for kind in kinds for name in self._filled(kind))
        return frozenset(column for name in names for column in table.spell([name]))

    def brings_key(self, table: Table) -> bool:
        """Whether all items for this table have an attribute for its key."""
        kinds = self._types_in(table)
        return bool(kinds) and all(
            any(table.spell([name]) == table.key for name in self._filled(kind)) for kind in kinds
        )

    def _types_in(self, table: Table) -> list[ItemType]:
        return [kind for name, kind in self.types.items() if self.match(name) is table]

    def _filled(self, item_type: ItemType) -> list[str]:
        return [*(a.name for a in item_type.attributes), *self.pointers.get(item_type.name, ())]

    # Tables.

    @cached_property
    def row_tables(self) -> set[str]:
        """The tables that are known to have nothing in the side tables."""
        return {table.name for name in self._row_types if (table := self.match(name))}

    @cached_property
    def written_tables(self) -> set[str]:
        """The tables that the transfer's items go to, as far as their types are described."""
        return {table.name for name in self.types if (table := self.match(name))}

    @cached_property
    def _row_types(self) -> set[str]:
        return {name for name in self.types if self.takes_rows(name, self.is_reshaped(name))}

    @cached_property
    def missing(self) -> list[str]:
        names = list(self.types)
        if self.types.keys() - self._row_types:
            names += [content.REFERENCES, content.ATTACHMENTS]
        return [name for name in names if not self.existing_table(name)]

    @cached_property
    def planned(self) -> dict[str, Table]:
        return Planner(self).plan() if self.database.may_create() else {}

    def review(self) -> list[str]:
        absent = [name for name in self.missing if name not in self.planned]
        if self.types and set(absent) >= self.types.keys():
            raise Stop(
                f"The target has none of the tables that the source needs, such as {absent[0]!r}. "
                "Create them, or set `create_tables: true` on the target."
            )
        notes = [
            f"The target has no table {n!r}, so items that need it fail. {_REMEDY}" for n in absent
        ]
        for name, item_type in self.types.items():
            table, rows = self.existing_table(name), name in self._row_types
            if not table or (not rows and table.columns.match(content.OTHERS)):
                continue
            if lacking := [n for n in self._filled(item_type) if not table.columns.match(n)]:
                notes.append(
                    f"Table {table.name} has no column for {', '.join(lacking)}, so items with "
                    "such a value fail."
                )
            unkept = [column for column in COLUMNS if not table.columns.match(column)]
            if unkept and not rows:
                notes.append(f"Table {table.name} does not keep the columns {', '.join(unkept)}.")
        return notes
