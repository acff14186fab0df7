"""Tables in terms that all dialects share, and their trip through a Description."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Literal, NamedTuple, TypeVar

from connectors.description import Attribute, Description, ItemType, Kind, ReferenceType

T = TypeVar("T")
Names = tuple[str, ...]

DESCRIBED = ("declared", "form", "nullable", "length", "precision", "scale", "automatic")


class ByName(dict[str, T], Generic[T]):
    """A finished mapping whose names match exactly, or else in any case if only one does."""

    @cached_property
    def _folded(self) -> dict[str, T | None]:
        folded: dict[str, T | None] = {}
        for name, thing in self.items():
            folded[name.casefold()] = None if name.casefold() in folded else thing
        return folded

    def match(self, name: str) -> T | None:
        return self[name] if name in self else self._folded.get(name.casefold())


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    # The type in its dialect's words. Empty where another database would not know it.
    declared: str = ""
    # What `kind` leaves open: "padded" is CHAR(n), "single" a 32-bit float.
    form: Literal["", "json", "uuid", "padded", "single", "zoned"] = ""
    multiple: bool = False
    nullable: bool = True
    length: int | None = None
    precision: int | None = None
    # Digits after the point, of a decimal or of a time's seconds.
    scale: int | None = None
    computed: bool = False
    # The database numbers this column itself.
    automatic: bool = False
    # SQL for a fresh value, and the sequence that it draws on.
    generator: str | None = None
    sequence: str | None = None
    # On SQLite, where any column takes any value, the type that it leans to.
    affinity: Literal["", "integer", "text", "blob", "real", "numeric"] = ""
    has_default: bool = False
    # Its SQL, where the dialect tells.
    default: str = ""
    # An enum's labels, or the values that a check lists.
    allowed: Names = ()


class ForeignKey(NamedTuple):
    columns: Names
    parent: str
    referred: Names
    name: str = ""


class Referrer(NamedTuple):
    """A foreign key seen from its parent. The table may be in another schema."""

    schema: str | None
    table: str
    columns: Names
    referred: Names


@dataclass(eq=False)
class Table:
    name: str
    columns: ByName[Column]
    key: Names = ()
    unique: list[Names] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    # False where `key` is only a unique constraint that stands in for a primary key.
    primary: bool = True
    # Triggers or rules may change what is written.
    triggers: bool = False
    partitioned: bool = False

    @cached_property
    def computed(self) -> set[str]:
        return {name for name, column in self.columns.items() if column.computed}

    def is_unique(self, columns: Names) -> bool:
        return set(columns) in map(set, [self.key, *self.unique])

    def spell(self, names: Iterable[str]) -> Names:
        """The columns as this table spells them; none if it lacks any."""
        columns = [self.columns.match(name) for name in names]
        return tuple(column.name for column in columns if column) if all(columns) else ()

    def optional(self, columns: Names) -> Names:
        """Those columns of a foreign key that can be NULL for a while, harming nothing else."""
        others = [key.columns for key in self.foreign_keys if set(key.columns) != set(columns)]
        taken = set(self.key).union(*others)
        return tuple(name for name in columns if self.columns[name].nullable and name not in taken)


def columns_by_name(columns: Iterable[Column]) -> ByName[Column]:
    return ByName({column.name: column for column in columns})


def link(reflected: Iterable[Table]) -> ByName[Table]:
    """Resolve and name the foreign keys. One that singles out no row here is no reference."""
    tables = ByName({table.name: table for table in reflected})
    names: set[str] = set()
    for table in tables.values():
        declared, table.foreign_keys = table.foreign_keys, []
        for key in declared:
            if not (parent := tables.match(key.parent)):
                continue
            columns, referred = table.spell(key.columns), parent.spell(key.referred or parent.key)
            if not columns or len(columns) != len(referred) or not parent.is_unique(referred):
                continue
            if (columns, parent.name, referred) in [known[:3] for known in table.foreign_keys]:
                continue
            if not parent.key:
                parent.key, parent.primary = referred, False
            name = f"{table.name}.{','.join(columns)}"
            while name in names:
                name += f">{parent.name}"
            names.add(name)
            table.foreign_keys.append(ForeignKey(columns, parent.name, referred, name))
    return tables


def _attribute(column: Column) -> Attribute:
    filled = column.has_default or column.automatic or column.computed
    return Attribute(
        column.name,
        column.kind,
        column.multiple,
        {fact: getattr(column, fact) for fact in DESCRIBED},
        required=not column.nullable and not filled,
        max_length=column.length,
        allowed=list(column.allowed),
    )


def describe(tables: Iterable[Table], dialect: str, timezone: str) -> Description:
    item_types, reference_types = [], []
    for table in tables:
        attributes = list(map(_attribute, table.columns.values()))
        details = {
            "dialect": dialect,
            "timezone": timezone,
            "key": list(table.key),
            "primary": table.primary,
            "unique": [list(columns) for columns in table.unique],
        }
        item_types.append(ItemType(table.name, attributes, details={"table": details}))
        for key in table.foreign_keys:
            facts = {
                "table": table.name,
                "columns": list(key.columns),
                "parent": key.parent,
                "referred": list(key.referred),
            }
            forward = ReferenceType(key.name, True, bool(table.optional(key.columns)))
            reference_types += [
                replace(forward, details={"foreign_key": facts}),
                ReferenceType(f"{key.name}:reverse", reverse_of=key.name),
            ]
    return Description(item_types, reference_types)
