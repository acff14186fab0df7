"""The connector that is served, and what its operator allows, whatever an engine says."""

import re
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from inspect import getattr_static
from typing import Any
from urllib.parse import quote

from connectors import variables
from connectors.adapter import Adapter, Target
from connectors.description import Description, Tag
from connectors.errors import Away, Refused, Stop
from connectors.guarding import Guarded
from connectors.item import HIDDEN
from connectors.models import Connector
from connectors.remote.operations import OPERATIONS, Operation
from connectors.remote.records import PROTOCOL, About, Limits, Opening
from connectors.values import Value

_OUTER_SCRATCH, _INNER_SCRATCH = re.compile(r"motion-selftest-[0-9a-f]+"), re.compile(r"[0-9a-z]+")


class Offer:
    """Making one reads the connector's settings, and contacts nothing."""

    def __init__(
        self,
        connector: Connector,
        *,
        read_only: bool = False,
        machine: str = "",
        limits: Limits | None = None,
        extensions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        """`extensions` answer the `granted` operations. Each is called with a `Served` first."""
        self.connector, self.extensions = connector, extensions or {}
        self._settings = variables.expand(connector.settings | connector.secrets)
        secrets = {self._settings[name] for name in connector.secrets} - {"", None}
        forms = secrets | {quote(secret, safe="") for secret in secrets}
        self._secrets = sorted(forms, key=len, reverse=True)
        # By the names that lead to it, the settings that differ for a self-test's scratch place.
        self.scratches: dict[tuple[str, ...], Mapping[str, Any]] = {(): {}}
        with self.open(Opening()) as adapter:
            locked, scripts = read_only or connector.read_only, "run_script" in self.extensions
            self.about = About(
                PROTOCOL,
                machine or socket.gethostname(),
                connector.name,
                connector.adapter,
                replace(adapter.traits(), read_only=locked, scripts=scripts),
                adapter.logs_contents,
                [name for name, each in OPERATIONS.items() if self._adds(type(adapter), each)],
                limits or Limits(),
            )

    def _adds(self, kind: type[Adapter], operation: Operation) -> bool:
        name = operation.name
        if operation.granted:
            return name in self.extensions
        default = getattr_static(Target, name)
        is_own = getattr_static(kind, name, default) is not default
        return name == "tags" or (is_own and not operation.required)

    def has(self, operation: Operation) -> bool:
        if not operation.required:
            return operation.name in self.about.operations
        return hasattr(Adapter, operation.name) or self.about.traits.capabilities is not None

    def open(self, opening: Opening) -> Adapter:
        if (own := self.scratches.get(tuple(opening.scratch))) is None:
            raise Stop("The connector does not know that scratch place. Run the self-test again.")
        kind = self.connector.adapter_class
        settings = kind.Settings.read({**self._settings, **own})
        return kind(settings, opening.tag, kind.Options.read(opening.options), opening.transfer)

    def scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text


class Served:
    """One session's adapter. A method here takes the place of the adapter's own."""

    def __init__(self, offer: Offer, opening: Opening) -> None:
        self.offer, self.opening = offer, opening
        # What else closes with the session, and what an extension keeps between its calls.
        self.stack = ExitStack()
        self.state: dict[str, Any] = {}
        self.adapter: Any = self.stack.enter_context(offer.open(opening))
        self.guarded = Guarded(self.adapter, offer.connector.sensitive)

    def method(self, operation: Operation) -> Callable[..., Any]:
        if operation.writes and self.lock:
            raise Stop(self.lock)
        if operation.granted:
            return partial(self.offer.extensions[operation.name], self)
        return getattr(self, operation.name, None) or getattr(self.adapter, operation.name)

    @cached_property
    def lock(self) -> str:
        """Why nothing may be written, if that is so."""
        connector = self.offer.connector
        if self.offer.about.traits.read_only:
            return f"Connector {connector.name!r} is served read-only, so it cannot be written."
        if tag := next(filter(self._stands_for, connector.read_only_tags), None):
            return f"Tag {tag!r} of the served connector {connector.name!r} is read-only."
        return ""

    def _stands_for(self, tag: str) -> bool:
        """A store may have several tags, as a database's default schema has."""
        traits = self.offer.about.traits
        if tag == self.adapter.tag:
            return True
        if traits.snapshots:
            # Whatever is written there was pinned from the default tag.
            return tag == traits.default_tag
        location = self.adapter.store().location
        try:
            with self.offer.open(replace(self.opening, tag=tag, transfer=None)) as other:
                return other.store().location == location
        except Away:
            raise
        except Refused as refusal:
            raise Stop(f"This may be the read-only tag {tag!r}: {refusal}") from None

    def check(self) -> str:
        return self.offer.scrub(self.adapter.check())

    def describe(self) -> Description:
        if self.opening.transfer:
            # A target may have yet to get the attributes that its marks name.
            return self.offer.connector.sensitive_in(self.adapter.describe()).described()
        return self.guarded.describe()

    def remarks(self) -> list[str]:
        return list(map(self.offer.scrub, self.guarded.remarks()))

    def select(self, sql: str) -> Iterator[Value]:
        return self.guarded.select(sql)

    def look_up(self, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        return self.guarded.look_up(sql, parameters)

    def tags(self) -> list[Tag]:
        locked, names = self.offer.about.traits.read_only, self.offer.connector.read_only_tags
        return [Tag(t.name, locked or t.read_only or t.name in names) for t in self.adapter.tags()]

    def samples(self) -> Any:
        return None if self.lock else self.adapter.samples()

    def make_scratch(self, name: str) -> Mapping[str, Any]:
        """The adapter's settings stay here. An engine can only name the place."""
        place, scratches = self._scratch(name), self.offer.scratches
        scratches[place] = {**scratches[place[:-1]], **self.adapter.make_scratch(name)}
        return {}

    def remove_scratch(self, name: str) -> None:
        place = self._scratch(name)
        self.adapter.remove_scratch(name)
        for known in list(self.offer.scratches):
            if known[: len(place)] == place:
                with suppress(KeyError):
                    del self.offer.scratches[known]

    def _scratch(self, name: str) -> tuple[str, ...]:
        if not (_INNER_SCRATCH if self.opening.scratch else _OUTER_SCRATCH).fullmatch(name):
            raise Stop(f"{name!r} is not the name of a self-test's scratch place.")
        return (*self.opening.scratch, name)
