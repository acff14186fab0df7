"""What passes between the engine and a target."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from connectors.description import Description, Store
from connectors.item import Item, Reference
from connectors.values import Value

if TYPE_CHECKING:
    from connectors.mentions.translation import Translation


@dataclass(frozen=True)
class Transfer:
    """The execution that a target is opened for. The same in every runner, and after a resume."""

    # Hex digits, unique to the execution.
    id: str
    started: datetime
    source: Description
    source_store: Store
    # Differs when the job would select other items from the same source.
    selection: str = ""
    # Hex digits shared by all executions between this source and target, to name staged work.
    mark: str = "0"
    # False where the job says `permissions: target`.
    keep_permissions: bool = True
    # Where rules reshape the items, `source` describes them as they arrive, and this as they were.
    unshaped: Description | None = None
    # A script may add attributes that `source` does not tell of.
    scripted: bool = False
    # Some rule hides values, so nothing that rules drop may come back if it can name a person.
    anonymises: bool = False


@dataclass(slots=True)
class Change:
    """A source item on its way to the target."""

    item: Item
    # The linked id, or else what `place` gave. None where the target chooses it.
    target_id: str | None = None
    # What `find` gave for that id; None for a creation. If the target holds anything else by the
    # time of the write, the result is a Conflict.
    existing: Item | None = None
    # Target ids by source id, for at least those referenced items that have arrived.
    links: Mapping[str, str] = field(default_factory=dict)
    # The item as the source gave it, where rules, a script or a correction have reshaped it. An
    # update then leaves alone whatever attributes of the target's `item` does not name.
    unshaped: Item | None = None
    # With `moves`, for a creation: the item's copy at its earlier place, as `find` gave it. The
    # target moves and updates that one if it can. Otherwise it creates the item and leaves that.
    former: Item | None = None
    # Attributes that had a value when the item was last written, and that the source has since
    # dropped. An update empties them where it can.
    retired: Sequence[str] = ()
    # For a full item whose source has bodies. Without `converts_bodies` it is applied already.
    translation: "Translation | None" = None
    # For `place`: the id that the item has, or last had, on the target.
    linked: str | None = None
    # With `versions`, where the source has lists: gives the target ids of those earlier versions
    # that the source still has, and shows to all who may read this item.
    open_versions: Callable[[], Collection[str]] | None = None


@dataclass(slots=True)
class Written:
    id: str
    # What `digest` will give once this is committed.
    digest: str
    # What `find` will give. `commit` may fill it in.
    stamp: str = ""
    # References left out because their item is not there. The change comes again when it is.
    unresolved: Sequence[Reference] = ()
    # A sentence for each value that the target did not keep as given.
    altered: Sequence[str] = ()
    # A remark that needs no attention.
    note: str = ""
    # Ids of what had to be made for it, such as missing folders.
    also_created: Sequence[str] = ()
    # The attributes as written, where they are not the source's.
    attributes: dict[str, Value] | None = None
    # The addresses that `find` will give. Where they have changed, what mentions it comes again.
    addresses: dict[str, str] | None = None
