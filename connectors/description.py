"""What a system says about itself."""

import socket
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from connectors.values import Value

Kind = Literal[
    "text", "integer", "decimal", "float", "boolean", "bytes", "datetime", "date", "time", "any"
]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind = "any"
    multiple: bool = False
    # Facts for a target of the same family, such as a column's precision. Archives keep them.
    details: dict[str, Value] = field(default_factory=dict)
    # Motion neither stores nor shows its values.
    sensitive: bool = False
    # No scan gives its value, or tells whether there is one.
    deferred: bool = False
    # What the system demands of a value that is written. Object types are read from these.
    required: bool = False
    max_length: int | None = None
    allowed: list[str] = field(default_factory=list)
    # For a value that can mention other items: its name among `mentions.formats.FORMATS`, and by
    # key or dotted path, the kinds of id in structured data. A scan gives such a value.
    format: str = ""
    ids: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ItemType:
    name: str
    attributes: list[Attribute] = field(default_factory=list)
    # Writing into such an item alters it, so the target's `seal` gets it at the end.
    container: bool = False
    details: dict[str, Value] = field(default_factory=dict)
    # For a type that rules make or change: the source's types that its items come from.
    reshaped_from: list[str] = field(default_factory=list)
    # The `format` and `ids` of `Item.body`, where that can mention other items.
    body: Attribute | None = None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        attributes, body = [Attribute(**each) for each in record["attributes"]], record.get("body")
        return cls(**record | {"attributes": attributes, "body": body and Attribute(**body)})


@dataclass(frozen=True)
class ReferenceType:
    name: str
    strong: bool = False
    weak_on_cycle: bool = False
    # Another type, read backwards. Items hold only that one, and this one is weak.
    reverse_of: str | None = None
    details: dict[str, Value] = field(default_factory=dict)
    # Though strong, it holds nothing back: an item arrives without it, and says so.
    dispensable: bool = False


@dataclass(frozen=True)
class Description:
    item_types: list[ItemType] = field(default_factory=list)
    reference_types: list[ReferenceType] = field(default_factory=list)
    metadata: dict[str, Value] = field(default_factory=dict)
    # The attributes of items whose type comes from a rule, and so is not among the item types.
    untyped: list[str] = field(default_factory=list)
    # For a website, the URLs of its root: first the one that visitors use, then any others.
    sites: list[str] = field(default_factory=list)

    @property
    def has_bodies(self) -> bool:
        """Whether any item can mention another."""
        return any(k.body or any(each.format for each in k.attributes) for k in self.item_types)

    def deferred_names(self) -> set[str]:
        """Casefolded."""
        return {
            a.name.casefold() for kind in self.item_types for a in kind.attributes if a.deferred
        }

    def record(self) -> dict[str, Value]:
        return asdict(self)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(
            list(map(ItemType.from_record, record["item_types"])),
            [ReferenceType(**kind) for kind in record["reference_types"]],
            record["metadata"],
            record.get("untyped", []),
            record.get("sites", []),
        )


@dataclass(frozen=True)
class Tag:
    """One of a connector's views of its system, such as a schema or a snapshot."""

    name: str
    read_only: bool = False


@dataclass(frozen=True)
class Store:
    """Which store a tag stands for, learnt without leaving a marker in it. Holds no secret."""

    # Where the items live, however the settings spell it. Links are bound to this.
    # One that ends in a slash holds all those that start with it.
    location: str
    # Differs once the store at that location was replaced. Empty while it does not exist.
    instance: str = ""
    # Differs when a scan would see another part of the store: patterns, queries, account, mounts.
    scope: str = ""
    # The real path of the file or folder, for a store on this machine.
    path: str | None = None

    # A location or a path means something only on its own machine, so it travels with that name.

    def on(self, machine: str) -> Self:
        """Two stores on that machine still show whether one is inside the other."""
        root = f"//{machine}:"
        return replace(self, location=root + self.location, path=self.path and root + self.path)

    def seen_from(self, machine: str) -> Self:
        """As a connector on that machine would give it. One that is elsewhere stays as it is."""
        root = f"//{machine}:"
        path = self.path and self.path.removeprefix(root)
        return replace(self, location=self.location.removeprefix(root), path=path)

    def seen_here(self) -> Self:
        return self.seen_from(socket.gethostname())


@dataclass(frozen=True)
class Capabilities:
    # `write` only stages, so nothing is visible before `commit` and `rollback` leaves no trace.
    # Containers and deletions may show at once.
    transactions: bool = False
    # Several processes can write at once.
    parallel_writes: bool = False
    # References are stored as target ids, so each Change comes with `links`.
    references: bool = False
    # `write_cycle` can write items that require each other.
    cycles: bool = False
    # With `cycles` and `transactions`: `write_cycle` also takes a whole batch of new items, each of
    # which refers only to those before it, and writes them in that order.
    chains: bool = False
    # Each execution writes a new tag that holds all it selected. Nothing is updated or deleted.
    snapshots: bool = False
    # One commit holds any number of writes and deletes, and readers see all of them or none.
    atomic: bool = False
    # `write` can move `Change.former` to the item's place.
    moves: bool = False
    # New content adds a version and keeps the earlier ones. An item with `version_of` becomes a
    # version of its document's target item, under an id of its own.
    versions: bool = False
    # It gives each new item an id, and has no `transactions`, so needs `clues` and cannot have
    # `parallel_writes`. `place` only offers an item to adopt, and is not asked for a linked one.
    chooses_ids: bool = False
    # With `chooses_ids`: only one item can have a name, so what `place` offers is in the way if it
    # differs. For a free name it gives a text that stands for it, which `find` does not find.
    unique_names: bool = False
    # It sets each item's modification time itself, so a comparison does not go by that.
    sets_times: bool = False
    # It converts bodies to formats of its own, so it gets them as the source has them, and spells
    # their mentions itself by `Change.translation`.
    converts_bodies: bool = False

    @property
    def only_offers(self) -> bool:
        """Whether a new item can be created beside the one at its place."""
        return self.chooses_ids and not self.unique_names
