"""The adapter that stands for a connector on another machine."""

import os
from abc import update_abstractmethods
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from connectors.adapter import Adapter, Target
from connectors.adapters.remote.settings import RemoteOptions, RemoteSettings
from connectors.description import Capabilities, Store, Tag
from connectors.errors import Away, ItemError, Refused, Stop
from connectors.item import Item
from connectors.remote.operations import OPERATIONS, Operation
from connectors.remote.records import About, Opening
from connectors.remote.shapes import narrowed
from connectors.traits import Traits
from connectors.values import Value
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.adapters.remote.session import Session

Kind = TypeVar("Kind", bound=type)
_MOST_FOLDED = 20_000


def relaying(contract: type) -> Callable[[Kind], Kind]:
    """Give the class a method for each of the contract's operations that it does not spell out."""

    def relay(name: str) -> Callable[..., Any]:
        return lambda self, *arguments: self.call(name, *arguments)

    def decorate(kind: Kind) -> Kind:
        for name in OPERATIONS.keys() & vars(contract).keys() - vars(kind).keys():
            setattr(kind, name, relay(name))
        update_abstractmethods(kind)
        return kind

    return decorate


@relaying(Adapter)
class RemoteSource(Adapter):
    Settings = RemoteSettings
    Options = RemoteOptions
    relays = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._session: Session | None = None
        # By operation and item, the calls that `foresee` has made, each with its outcome.
        self._foreseen: dict[str, dict[str, tuple[list[Any], Any]]] = {}

    @cached_property
    def about(self) -> About:
        # Imported here, since httpx would slow every command that only lists the adapters.
        from connectors.adapters.remote.line import fetch_about

        return fetch_about(self.settings)

    def traits(self) -> Traits:
        return self.about.traits

    @property
    def logs_contents(self) -> bool:  # type: ignore[override]
        return self.about.logs_contents

    @property
    def session(self) -> "Session":
        from connectors.adapters.remote.session import Session

        # A forked runner leaves its parent's alone.
        if self._session is None or self._session.pid != os.getpid():
            transfer = self.transfer
            if transfer:
                source = as_seen_by(self.about.machine, transfer.source_store)
                transfer = replace(transfer, source_store=source)
            tag = "" if self.tag == self.default_tag else self.tag
            opening = Opening(tag, dict(self.options), transfer, self._scratch)
            self._session = Session(self.settings, self.about, opening)
        return self._session

    @property
    def _scratch(self) -> list[str]:
        return self.settings["scratch"].split()

    def call(self, name: str, *arguments: Any) -> Any:
        """What the connector lacks falls back to the contract's default."""
        operation = OPERATIONS[name]
        if operation.writes:
            self._foreseen.clear()
        if not self._has(operation):
            return _default(operation, self, arguments)
        if not operation.each:
            return self.session.call(operation, arguments)
        call = _as_sent(arguments)
        foreseen, outcome = self._foreseen.get(name, {}).get(_label(call), (None, None))
        if foreseen != call:
            [outcome] = self.session.call_each(operation, [call])
        if isinstance(outcome, ItemError):
            raise outcome
        return outcome

    def foresee(self, method: str, calls: Iterable[tuple[Any, ...]]) -> None:
        self._foreseen.pop(method, None)
        if self._has(operation := OPERATIONS[method]) and (sent := list(map(_as_sent, calls))):
            outcomes = zip(sent, self.session.call_each(operation, sent), strict=True)
            self._foreseen[method] = {_label(call): (call, outcome) for call, outcome in outcomes}

    def _has(self, operation: Operation) -> bool:
        if not operation.required:
            return operation.name in self.about.operations
        if not hasattr(Adapter, operation.name) and self.about.traits.capabilities is None:
            raise Stop(f"The connector at {self.settings['url']} can only be a source.")
        return True

    def store(self) -> Store:
        return self.call("store").on(self.about.machine)

    def tags(self) -> list[Tag]:
        if "tags" in self.about.operations:
            return self.call("tags")
        return [Tag(self.about.traits.default_tag, self.about.traits.read_only)]

    def close(self) -> None:
        session, self._session = self._session, None
        self._foreseen.clear()
        if session and session.pid == os.getpid():
            session.close()


@relaying(Target)
class RemoteAdapter(RemoteSource, Target):
    """A connector that is served on another machine, next to its system."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._folded: dict[str, str] = {}
        # Target ids that have gone by. The engine is about to fold each.
        self._unfolded: deque[str] = deque(maxlen=_MOST_FOLDED // 2)

    @classmethod
    def declared_traits(cls) -> Traits:
        return Traits(Capabilities())

    @property
    def capabilities(self) -> Capabilities:  # type: ignore[override]
        return self.about.traits.capabilities or Capabilities()

    def call(self, name: str, *arguments: Any) -> Any:
        result = super().call(name, *arguments)
        if name == "find":
            self._unfolded += arguments[0]
        elif OPERATIONS[name].writes and isinstance(result, list):
            for written in (each for each in result if isinstance(each, Written)):
                self._unfolded += (written.id, *written.also_created)
        return result

    def foresee(self, method: str, calls: Iterable[tuple[Any, ...]]) -> None:
        if method == "fold":
            self._unfolded += (id for (id,) in calls)
            return
        super().foresee(method, calls)
        if method == "place":
            places = (outcome for _, outcome in self._foreseen.get(method, {}).values())
            self._unfolded += (place for place in places if isinstance(place, str))

    def fold(self, target_id: str) -> str:
        if "fold" not in self.about.operations:
            return target_id
        if target_id not in self._folded:
            if len(self._folded) > _MOST_FOLDED:
                self._folded.clear()
            ids = list({target_id, *self._unfolded} - self._folded.keys())
            self._unfolded.clear()
            outcomes = self.session.call_each(OPERATIONS["fold"], [[id] for id in ids])
            self._folded |= {id: f for id, f in zip(ids, outcomes, strict=True) if type(f) is str}
        return self._folded.get(target_id) or self.call("fold", target_id)

    def commit(self) -> Mapping[str, ItemError]:
        errors = self.call("commit")
        if self._session:
            self._session.settle()
        return errors

    def rollback(self) -> None:
        self._foreseen.clear()
        if self._session:
            # A session that is lost is rolled back.
            with suppress(Away):
                self.call("rollback")
            self._session.settle()

    def make_scratch(self, name: str) -> Mapping[str, Value]:
        self.call("make_scratch", name)
        return {"scratch": " ".join([*self._scratch, name])}


def as_seen_by(machine: str, source: Store) -> Store:
    """So that the target takes a transfer's source for its own store only if it is."""
    if (local := source.seen_from(machine)) != source:
        return local
    return replace(source, location=f"{source.location} as the engine sees it", path=None)


def _default(operation: Operation, adapter: RemoteSource, arguments: Sequence[Any]) -> Any:
    if operation.granted:
        raise Refused(f"The connector's operator has not allowed `{operation.name}`.")
    is_bound = hasattr(operation.method, "__self__")
    return operation.method(*arguments) if is_bound else operation.method(adapter, *arguments)


def _as_sent(arguments: Sequence[Any]) -> list[Any]:
    """A change is copied, so that it shows if the engine alters it afterwards."""
    return [narrowed(each) if isinstance(each, Change) else each for each in arguments]


def _label(call: Sequence[Any]) -> str:
    items = (each.item if isinstance(each, Change) else each for each in call)
    return repr([each.id if isinstance(each, Item) else each for each in items])
