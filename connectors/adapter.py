"""The adapter contract. `connectors.conformance` checks an adapter against it.

An adapter touches no ORM. Each runner makes its own instance and uses it from one thread; making
one contacts nothing. Any method may raise Stop or Retry. A method that takes a batch reports the
trouble of one item by returning an ItemError in its place.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from inspect import getattr_static
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from connectors.description import Capabilities, Description, Store, Tag
from connectors.errors import ItemError, Refused
from connectors.item import Item, Unseen
from connectors.scripting import ScriptCall, ScriptResult
from connectors.sensitive import Sensitive, names_any
from connectors.settings import SettingsForm
from connectors.traits import Notation, Option, Traits
from connectors.values import Value
from connectors.writing import Change, Transfer, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples


class Adapter(ABC):
    """A source. Nothing here changes the system."""

    # A connector's settings, and the options that a job may set for it.
    Settings: ClassVar[type[SettingsForm]] = SettingsForm
    Options: ClassVar[type[SettingsForm]] = SettingsForm
    default_tag: ClassVar[str] = "default"
    # `changed` names each item that a container's change affects, so that is no reason to list all.
    logs_contents = False
    # It stands for an adapter elsewhere, so only `traits` can tell what it is.
    relays: ClassVar[bool] = False

    def __init__(
        self,
        settings: Mapping[str, Any],
        tag: str = "",
        options: Mapping[str, Any] | None = None,
        transfer: Transfer | None = None,
    ) -> None:
        """`settings` and `options` are cleaned by their forms. Only a target has a `transfer`."""
        self.settings = settings
        self.tag = tag or self.default_tag
        self.options = self.Options.read({}) if options is None else options
        self.transfer = transfer

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        """The settings that an argument of `motion copy` stands for; None if it is another's."""
        return None

    @classmethod
    def declared_traits(cls) -> Traits:
        return Traits(
            default_tag=cls.default_tag,
            options=[Option.of(*each) for each in cls.Options.base_fields.items()],
            queries=cls.look_up is not Adapter.look_up,
        )

    def traits(self) -> Traits:
        """The declared ones, with what the settings add. Only an adapter that `relays` asks."""
        return replace(self.declared_traits(), notation=Notation.of(self.settings))

    @abstractmethod
    def check(self) -> str:
        """Say in a line what answered, or raise Stop.

        With a `transfer`, a store that `begin` would create counts as healthy.
        """

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def store(self) -> Store: ...

    @abstractmethod
    def scan(self) -> Iterator[Item | Unseen]:
        """Yield every item once, in flat memory. Bodies, attachments and bulky values can wait.

        What is neither yielded nor covered by an Unseen is taken to be deleted.
        """

    @abstractmethod
    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        """Give each scanned item in full, as it is now, in order.

        Attachments stay readable until `close`. One that changes while it streams raises Retry.
        """

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        """Yield those of these items that exist, each with its earlier versions, as `scan` would.

        Motion asks for all that a scan has missed before it makes tombstones, so an item that
        moved while the folders were listed is not lost. A source with a `position` needs it.
        """
        return iter(())

    def position(self) -> str:
        """Where the system's log of changes ends now. Empty if it has none that can be trusted."""
        return ""

    def changed(self, since: str, until: str) -> Collection[str] | None:
        """The ids of at least all that was made, changed or deleted between two positions. A
        document stands for its versions, and a container for what it holds. An id that ends with
        a slash stands for those one step below it.

        None where the log cannot tell, or names too many: Motion then lists everything.
        """
        return None

    def foresee(self, method: str, calls: Iterable[tuple[Any, ...]]) -> None:  # noqa: B027
        """Hears the arguments of calls that are about to follow, where each costs a round trip."""

    def remarks(self) -> list[str]:
        """What the last `scan` noticed that a person should know, a line for each finding."""
        return []

    def has_decimal_commas(self) -> bool:
        """Whether a text such as `1.234` may be over a thousand here. Rules then do not guess."""
        return False

    def identity(self, item: Item) -> str | None:
        """What a scanned item keeps when it is moved or renamed, where its id does not stay."""
        return None

    def could_see(self, id: str) -> bool:
        """False where the settings keep such an item out of scans. A mirror leaves it alone."""
        return True

    def tags(self) -> list[Tag]:
        return [Tag(self.default_tag)]

    def pin(self) -> str:
        """The tag that an execution uses throughout, where this one moves (as `latest` does)."""
        return self.tag

    def select(self, sql: str) -> Iterator[Value]:
        """Run a clause's sub-select, read-only and time-limited, and yield its one column."""
        raise Refused("This connector cannot run sub-selects. List the values: IN ('a', 'b').")

    def look_up(self, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        """Run a rule's query as `select` does, with a value bound to each `:name`.

        Raises Refused for a query that cannot run, and ItemError where the values are to blame.
        """
        raise Refused("This connector cannot run queries. Name a database connector.")

    def datasource(self, read_only: bool) -> AbstractContextManager[Any]:
        """A SQLAlchemy connection of its own for a script, which commits what it wants to keep.

        Raises Refused where there is none, or where it cannot be held to `read_only`.
        """
        raise Refused("It is not a database.")

    def run_script(self, call: ScriptCall) -> ScriptResult:
        """Run a job script on one item, where the system is. Needs `relays`."""
        raise NotImplementedError

    def exposed_by(self, sql: str, marks: Sequence[str]) -> str | None:
        """A sensitive attribute that a query for `select` or `look_up` could read, if there is one.

        `marks` are the connector's. The default goes by the query's words, and takes `*` for all.
        """
        names = Sensitive(marks, self.describe()).all_names()
        return names_any(sql, names) or (min(names) if names and "*" in sql else None)

    def close(self) -> None:  # noqa: B027
        """Release connections and files, and roll back what is not committed."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Target(Adapter):
    """A source that can also be written.

    An execution calls `begin` once; then for each batch `write` as often as its levels need, and
    `commit`; then `seal` and `end`. Each step may run in another process, and again after a crash.
    """

    capabilities: Capabilities = Capabilities()

    @classmethod
    def declared_traits(cls) -> Traits:
        validates = getattr_static(cls, "faults") is not getattr_static(Target, "faults")
        traits = super().declared_traits()
        return replace(traits, capabilities=cls.capabilities, validates=validates, finds_ids=True)

    def traits(self) -> Traits:
        return replace(super().traits(), capabilities=self.capabilities)

    # Looking. These change nothing, and work before `begin`, when the store may not exist.

    @classmethod
    def faults(cls, attributes: Mapping[str, Value]) -> dict[str, str]:
        """By attribute, what validation should say of a reshaped item beyond its object types."""
        return {}

    def review(self) -> list[str]:
        """Say what of the transfer's source cannot be kept, or raise Stop if none of it can."""
        return []

    def expect(self, items: Sequence[Item]) -> None:
        """Hears of scanned items before `place` is asked about each, to look them up at once."""

    @abstractmethod
    def place(self, change: Change) -> str | None:
        """The id that a scanned, unlinked item would get; None if only the write will tell.

        Raises ItemError for an item that has no place here.
        """

    def could_place(self, change: Change, target_id: str) -> bool:
        """Where `place` gives None: False if the item cannot keep this id, and so has to move."""
        return True

    def adopts(self, change: Change) -> bool:
        """Whether `change.existing`, which Motion did not make, stands for the scanned item though
        it may differ, as a user of the same login does. It is then linked, and left as it is."""
        return False

    def serves(self, path: str) -> bool:
        """Whether a URL of the source's site that names no item, such as an archive of a month,
        means the same on this site. `path` is its part below the root, with any query."""
        return False

    def is_still(self, found: Item, item: Item) -> bool:
        """Whether `found`, which has changed since it was written for the source's scanned `item`,
        is for certain not another item that got its id. Matters where ids are given out again."""
        return True

    def serial(self, item: Item) -> int | None:
        """Where the target assigns ids: a number that is higher for each later item of the type.
        After `motion restore`, older items are then known to be no lost copies."""
        return None

    def wrote_last(self, found: Item) -> bool:
        """Whether the connector's own account made the last change to the item. Where an update
        takes several requests and was cut short, Motion then completes it and sees no conflict."""
        return False

    def same_but_for_access(self, before: str, now: str) -> bool:
        """Whether two digests differ in nothing but access. Where a failed update takes access
        away from the old copy, Motion then sees no conflict in that."""
        return False

    def is_too_open(self, change: Change) -> bool:
        """For a scanned item that will not be written: whether `change.existing` allows more than
        the item does. May raise ItemError. A target that can say so needs `restrict`."""
        return False

    def keeps_items_apart(self) -> bool:
        """True if no two items of this source can get one place, so that nobody need check."""
        return False

    def keeps_anyway(self) -> Collection[str]:
        """The attributes that it takes from `Change.unshaped`, so that rules do not drop them."""
        return ()

    def stores(self, change: Change, field: str) -> bool:
        """Whether it would keep the item's `id`, `path` or `placement_path`, or the source's ids
        in its `references`. Asked where that field holds a value which rules anonymise."""
        return True

    def fold(self, target_id: str) -> str:
        """The same text for all ids that name one place, such as two spellings of a file name."""
        return target_id

    @abstractmethod
    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        """Those of `ids` that exist, as a scan would give them."""

    def discarded(self, ids: Sequence[str]) -> Mapping[str, Item]:
        """Of linked items that `find` does not give, those that somebody has put into a trash or
        the like. That is an edit on the target, so they are not simply created again."""
        return {}

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        """Read back those of `ids` that exist, attachments included, and fingerprint the content.

        The default serves a target whose stamps are hashes of the content.
        """
        found = self.find(ids)
        return {
            id: item if isinstance(item, ItemError) else item.stamp for id, item in found.items()
        }

    @abstractmethod
    def compare(self, change: Change) -> list[str]:
        """Name what differs between the full item and `change.existing`. May raise ItemError."""

    def can_update(self, change: Change) -> bool:
        """False where `change.existing` has to go first, as a file that became a folder does."""
        return True

    def could_write(self, item: Item) -> bool:
        """Whether the transfer brings items like this one of the target's own.

        A mirror removes no others, and a comparison lists no others as extra.
        """
        assert self.transfer is not None
        return any(kind.name == item.type for kind in self.transfer.source.item_types)

    def originals(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        """For items as `find` gave them, all that `restore` needs to put them back, in order.

        Their attachments are readable until the item is overwritten or deleted.
        """
        return self.read(items)

    def versions(self, id: str) -> Sequence[Item]:
        """The item's versions in full, oldest first. Needs `versions`."""
        raise NotImplementedError

    # Creating exactly once. These need `chooses_ids`.

    def clues(self, changes: Sequence[Change]) -> Sequence[str]:
        """For each full item that `write` is about to create, a text by which `recognise` can
        find the result without the item. Motion stores it first. It holds no item's values."""
        raise NotImplementedError

    def recognise(self, clues: Sequence[str]) -> Sequence[Sequence[Item]]:
        """For each clue whose write has no known outcome, the items that it may have made, as
        `find` gives them, the likeliest first. None of them is older than the clue.

        The request may still be under way. Motion takes the first item that has no link, and
        completes it with an update; with none, it creates the item again.
        """
        raise NotImplementedError

    def mend(self, clues: Sequence[str]) -> None:
        """Put back what those writes changed for the moment, and did not get to put back."""

    # Writing.

    def begin(self) -> None:
        """Create what the transfer needs, such as the root folder or missing tables."""

    @abstractmethod
    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """Create or update items, in order. None of them requires another of the same call."""

    def write_cycle(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """Write items that require each other: all of them or none. Needs `cycles`."""
        raise NotImplementedError

    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """Put back what `originals` gave, each under its own id and as it was. `commit` follows.

        Neither the transfer's permissions nor new keys apply. What an item requires is on the
        target, or earlier in the call, or in a cycle with it and in the same call. Where an id
        cannot come back, the result has a new one, which Motion then puts into the other originals.
        """
        return self.write(
            [replace(each, links={to: to for _, to in each.item.references}) for each in changes]
        )

    def restrict(self, changes: Sequence[Change]) -> Sequence[str]:
        """Take from copies that are too open the access that their items do not give, at once,
        and change nothing else. Gives for each a sentence on what became of it."""
        raise NotImplementedError

    def commit(self) -> Mapping[str, ItemError]:
        """Make what was written or deleted visible and durable; give by id what could not be."""
        return {}

    def rollback(self) -> None:
        """Drop what was staged since the last commit."""

    @abstractmethod
    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        """Delete items as `find` gave them, in order. `commit` follows.

        One that has changed since gives a Conflict. One that something outside `items` refers to,
        or that would take something else along, gives Orphaned. With `cycles`, items that refer
        to each other go together.
        """

    def sweep(self) -> None:
        """Remove what killed runners staged under the transfer's `mark`. No runner is writing."""

    def seal(self, changes: Sequence[Change]) -> None:
        """Give containers that Motion made back what writing into them altered. Deepest first."""

    def end(self, missing: Iterable[Unseen]) -> list[str]:
        """Close the transfer, given what did not arrive, and return remarks. A retry reopens it."""
        return []

    def discard(self) -> None:
        """With `snapshots`: remove the transfer's unfinished snapshot, so that it starts again."""

    # Trying the user's own system, for `motion selftest`. There is no `transfer`.

    def samples(self) -> "Samples | None":
        """What the checks may write here. None where there is no scratch place: they only read."""
        return None

    def make_scratch(self, name: str) -> Mapping[str, Any]:
        """Make an empty folder of this name in the root, and give those settings, as a user would
        type them, that differ for a connector whose root it is. Raises Stop."""
        raise NotImplementedError

    def remove_scratch(self, name: str) -> None:
        """Remove that folder with all that it holds, if it is there. Raises Stop."""
        raise NotImplementedError
