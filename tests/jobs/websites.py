"""Websites in memory: they choose their ids, show each write at once, and have URLs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import pytest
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
from connectors.models import connector
from connectors.settings import SettingsForm
from connectors.writing import Written

_ATTRIBUTES = [
    Attribute("slug"),
    Attribute("content", format="wordpress"),
    Attribute("data", format="json", ids={"image": "post"}),
]


@dataclass
class Site:
    root: str
    last: int = 0
    items: dict = field(default_factory=dict)
    # By slug, what happens in turn instead of a write, and after one: an error to give or raise.
    before: dict = field(default_factory=lambda: defaultdict(list))
    after: dict = field(default_factory=lambda: defaultdict(list))
    trash: dict = field(default_factory=dict)
    writes: list = field(default_factory=list)
    mended: list = field(default_factory=list)

    def add(self, slug, content="", *, type="page", data=None, **references):
        """Returns its id. `references` gives an id by reference type."""
        self.last += 1
        id = f"{type}:{self.last}"
        attributes = {"slug": slug, "content": content, "data": data}
        self.items[id] = Item(id, type, slug, "", attributes=attributes, whole=True)
        self.items[id].references = [Reference(*each) for each in references.items()]
        return id

    def edit(self, id, **attributes):
        self.items[id].attributes = self.items[id].attributes | attributes

    def get(self, id):
        item = self.items[id]
        stamp = values.fingerprint([item.attributes, item.references])
        url, number = self.root + self._path(item), id.partition(":")[2]
        if item.type == "image":
            addresses = {f"{url}.jpg": "file", f"{url}-300x200.jpg": "file 300x200"}
        else:
            addresses = {f"{url}/": "page", f"{self.root}/?p={number}": "page"}
        return replace(item, stamp=stamp, addresses=addresses | {f"post:{number}": "id"})

    def _path(self, item):
        parent = dict(item.references).get("parent")
        above = self._path(self.items[parent]) if parent in self.items else ""
        return f"{above}/{item.attributes['slug']}"

    def __getitem__(self, slug):
        [item] = [each for each in self.items.values() if each.attributes["slug"] == slug]
        return item

    def content(self, slug):
        return self[slug].attributes["content"]

    def number(self, slug):
        return int(self[slug].id.partition(":")[2])

    def slugs(self):
        return sorted(item.attributes["slug"] for item in self.items.values())


SITES = {}


class SiteAdapter(Target):
    class Settings(SettingsForm):
        site = forms.CharField()

    capabilities = Capabilities(references=True, chooses_ids=True)

    @property
    def site(self):
        return SITES[self.settings["site"]]

    def check(self):
        return "In memory"

    def describe(self):
        references = [
            ReferenceType("parent", strong=True),
            ReferenceType("cover", strong=True, weak_on_cycle=True, dispensable=True),
        ]
        types = [ItemType(name, _ATTRIBUTES) for name in ("page", "image", "user")]
        return Description(types, references, sites=[self.site.root])

    def store(self):
        return Store(self.settings["site"], "1")

    def scan(self):
        return map(self.site.get, list(self.site.items))

    def read(self, items):
        return [self.find([item.id]).get(item.id) or ItemError("It is gone.") for item in items]

    def find(self, ids):
        return {id: self.site.get(id) for id in ids if id in self.site.items}

    def discarded(self, ids):
        return {id: self.site.trash[id] for id in ids if id in self.site.trash}

    def place(self, change):
        same = (change.item.type, change.item.attributes["slug"])
        held = self.site.items.values()
        return next((i.id for i in held if (i.type, i.attributes["slug"]) == same), None)

    def adopts(self, change):
        return change.item.type == "user"

    def serves(self, path):
        return not path.startswith(("files/", "?p="))

    def compare(self, change):
        held = change.existing.attributes
        return [name for name, value in change.item.attributes.items() if held[name] != value]

    def clues(self, changes):
        return [f"{self.site.last} {change.item.attributes['slug']}" for change in changes]

    def recognise(self, clues):
        return [
            [
                item
                for item in self.scan()
                if item.attributes["slug"] == slug and int(item.id.partition(":")[2]) > int(last)
            ]
            for last, slug in map(str.split, clues)
        ]

    def mend(self, clues):
        self.site.mended += clues

    def write(self, changes):
        return [self._write(change) for change in changes]

    def _write(self, change):
        item, site, links = change.item, self.site, change.links
        slug = item.attributes["slug"]
        if fault := _strike(site.before[slug]):
            return fault
        if change.existing and site.get(change.existing.id).stamp != change.existing.stamp:
            return Conflict("It has just changed.")
        id = change.existing.id if change.existing else site.add(slug, type=item.type)
        site.edit(id, **item.attributes)
        kept = [Reference(kind, links[to]) for kind, to in item.references if to in links]
        site.items[id].references = kept
        site.writes.append(slug)
        held, left_out = site.get(id), [r for r in item.references if r.to not in links]
        written = Written(id, held.stamp, held.stamp, left_out, addresses=held.addresses)
        return _strike(site.after[slug]) or written

    def delete(self, items):
        return [self.site.items.pop(item.id) and None for item in items]


def _strike(faults):
    fault = faults.pop(0) if faults else None
    if fault and not isinstance(fault, ItemError):
        raise fault
    return fault


@pytest.fixture
def sites(engine, monkeypatch, waits):
    """The sites behind `source` and `target`. The new one has given out its first 100 ids."""
    others = connector.adapter_class
    monkeypatch.setattr(
        connector, "adapter_class", lambda n: SiteAdapter if n == "site" else others(n)
    )
    SITES.update(source=Site("https://old.example"), target=Site("https://new.example/blog", 100))
    for name in SITES:
        engine.connect(name, "site", site=name)
    return SITES["source"], SITES["target"]
