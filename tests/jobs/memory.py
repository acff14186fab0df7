"""An adapter over dicts, whose faults a test can script."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace

from django import forms

from connectors import values
from connectors.adapter import Target
from connectors.description import (
    Attribute,
    Capabilities,
    Description,
    ItemType,
    ReferenceType,
    Store,
)
from connectors.errors import Conflict, ItemError
from connectors.item import Item, Reference
from connectors.settings import SettingsForm
from connectors.writing import Written

CAPABILITIES = Capabilities(transactions=True, references=True)
REFERENCE_TYPES = [
    ReferenceType("needs", strong=True),
    ReferenceType("prefers", strong=True, weak_on_cycle=True),
    ReferenceType("mentions"),
    ReferenceType("neededBy", reverse_of="needs"),
]


@dataclass
class System:
    items: dict = field(default_factory=dict)
    reference_types: list = field(default_factory=lambda: REFERENCE_TYPES)
    capabilities: Capabilities = CAPABILITIES
    assigns_ids: bool = False
    folds_case: bool = False
    unseen: list = field(default_factory=list)
    scope: str = ""
    # Errors to give in turn: by item id for one item, or by method name for a whole call.
    faults: dict = field(default_factory=lambda: defaultdict(list))
    writes: list = field(default_factory=list)
    numbers: itertools.count = field(default_factory=lambda: itertools.count(100))

    def put(self, id, value="", *, type="thing", modified=None, system=False, **references):
        """`references` gives the ids, separated by spaces, by reference type."""
        edges = [Reference(kind, to) for kind, ids in references.items() for to in ids.split()]
        stamp = values.fingerprint([value, edges, modified])
        self.items[id] = Item(id, type, id, stamp, modified=modified, system=system)
        self.items[id].attributes["value"] = value
        self.items[id].references = edges

    def values(self):
        return {id: item.attributes["value"] for id, item in self.items.items()}

    def strike(self, method):
        if self.faults[method] and (fault := self.faults[method].pop(0)):
            raise fault


SYSTEMS = defaultdict(System)


class MemoryAdapter(Target):
    class Settings(SettingsForm):
        system = forms.CharField()

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.system = SYSTEMS[self.settings["system"]]
        self.capabilities = self.system.capabilities
        self.staged = {}

    def check(self):
        self.system.strike("check")
        return "In memory"

    def describe(self):
        kinds = {item.type for item in self.system.items.values()}
        types = [ItemType(kind, [Attribute("value")]) for kind in sorted(kinds)]
        return Description(types, self.system.reference_types)

    def store(self):
        return Store(self.settings["system"], "1", self.system.scope)

    def scan(self):
        for item in list(self.system.items.values()):
            self.system.strike("scan")
            yield replace(item)
        yield from self.system.unseen

    def read(self, items):
        faults = self.system.faults
        return [faults[item.id].pop(0) if faults[item.id] else self._held(item) for item in items]

    def _held(self, item):
        held = self.system.items.get(item.id)
        return replace(held) if held else ItemError("It is gone.")

    def place(self, change):
        return None if self.system.assigns_ids else change.item.id

    def fold(self, target_id):
        return target_id.lower() if self.system.folds_case else target_id

    def find(self, ids):
        held = self.system.items | self.staged
        return {id: held[id] for id in ids if id in held}

    def compare(self, change):
        return [] if change.item.attributes == change.existing.attributes else ["value"]

    def write(self, changes):
        self.system.strike("write")
        return [self._write(change) for change in changes]

    write_cycle = write

    def _write(self, change):
        item, system = change.item, self.system
        if system.faults[item.id]:
            return system.faults[item.id].pop(0)
        id = change.target_id or str(next(system.numbers))
        if self.find([id]).get(id) != change.existing:
            return Conflict("It has just changed.")
        links = change.links
        edges = [Reference(kind, links[to]) for kind, to in item.references if to in links]
        stamp = values.fingerprint([item.attributes["value"], edges, item.modified])
        self.staged[id] = replace(item, id=id, references=edges, stamp=stamp)
        return Written(id, stamp, stamp, [r for r in item.references if r.to not in links])

    def commit(self):
        self.system.strike("commit")
        self.system.items |= self.staged
        self.system.writes += [item.name for item in self.staged.values()]
        self.staged = {}
        self.system.strike("committed")
        return {}

    def delete(self, items):
        return [self.system.items.pop(item.id) and None for item in items]
