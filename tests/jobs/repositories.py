"""Document systems in memory: they choose ids, hold a name once, and keep versions and lists."""

from dataclasses import dataclass, field, replace

import pytest
from django import forms

from connectors import values
from connectors.adapter import Target
from connectors.conformance import document_samples
from connectors.description import Capabilities, Description, ItemType, Store
from connectors.documents import access, narrowing, permissions, vocabulary
from connectors.documents.vocabulary import (
    DOCUMENT,
    FOLDER,
    PARENT,
    PREVIOUS_VERSION,
    ordinal_of,
    referred,
    split_version,
    version_id,
)
from connectors.errors import Conflict, ItemError, Orphaned
from connectors.item import Attachment, Item, Reference
from connectors.models import connector
from connectors.settings import SettingsForm
from connectors.writing import Written

OPEN, CLOSED = ["allow:everyone::read", "allow:user:ann:read,write"], ["allow:user:ann:read,write"]
SAMPLES = document_samples(["c"], lists=[OPEN, CLOSED])
SAMPLES = replace(SAMPLES, items=[item for item in SAMPLES.items if item.size < 1000])


@dataclass
class Node:
    path: str
    acl: list
    # Contents by number. None for a folder.
    versions: dict | None
    modifier: str = "somebody"


@dataclass
class Repository:
    nodes: dict = field(default_factory=dict)
    last: int = 0
    # Called before and after each change that Motion makes.
    step: object = lambda: None

    def add(self, path, *contents, acl=OPEN):
        """A folder, unless it has contents."""
        self.last += 1
        self.nodes[f"n{self.last}"] = Node(path, acl, dict(enumerate(contents, 1)) or None)
        return f"n{self.last}"

    def at(self, path):
        return next((id for id, node in self.nodes.items() if node.path == path), None)

    def check_in(self, path, *contents):
        node = self.nodes[self.at(path)]
        node.versions |= enumerate(contents, max(node.versions) + 1)
        node.modifier = "somebody"

    def histories(self):
        return {n.path: list(n.versions.values()) for n in self.nodes.values() if n.versions}

    def get(self, id):
        key, number = split_version(id)
        if not (node := self.nodes.get(key)) or (number and number not in (node.versions or ())):
            return None
        folder, _, name = node.path.rpartition("/")
        item = Item(id, DOCUMENT if node.versions else FOLDER, name, "", node.path)
        item.attributes, item.modifier = {"acl": node.acl}, node.modifier
        item.references = [Reference(PARENT, self.at(folder))] if folder else []
        own = number or max(node.versions or [0])
        if earlier := [each for each in node.versions or () if each < own]:
            item.references.append(Reference(PREVIOUS_VERSION, version_id(key, earlier[-1])))
        content = node.versions[own] if node.versions else None
        if node.versions:
            item.attachments = [Attachment("content", lambda: [content])]
        item.version_of = key if number else None
        item.stamp = values.fingerprint([own, content, number or [node.path, node.acl]])
        return item


REPOSITORIES = {}


class RepositoryAdapter(Target):
    class Settings(SettingsForm):
        name = forms.CharField()

    capabilities = Capabilities(references=True, versions=True, chooses_ids=True, unique_names=True)

    @property
    def held(self):
        return REPOSITORIES[self.settings["name"]]

    def check(self):
        return "In memory"

    def describe(self):
        types = [ItemType(t, [permissions.ATTRIBUTE], t == FOLDER) for t in (FOLDER, DOCUMENT)]
        return Description(types, vocabulary.REFERENCE_TYPES)

    def store(self):
        return Store(self.settings["name"], "1")

    def scan(self):
        for id, node in self.held.nodes.items():
            earlier = [version_id(id, number) for number in list(node.versions or ())[:-1]]
            yield from (replace(self.held.get(each), attachments=[]) for each in [*earlier, id])

    def read(self, items):
        return [self.held.get(item.id) or ItemError("It is gone.") for item in items]

    def find(self, ids):
        return {id: item for id in ids if (item := self.held.get(id))}

    def versions(self, id):
        return [self.held.get(version_id(id, n)) for n in self.held.nodes[id].versions]

    def keeps_anyway(self):
        return ["acl"]

    def wrote_last(self, found):
        return found.modifier == "motion"

    def _linked(self, change):
        """The node that the document's other versions have gone into."""
        ids = (change.item.version_of, referred(change.item, PREVIOUS_VERSION))
        return next((split_version(change.links[id])[0] for id in ids if id in change.links), None)

    def place(self, change):
        item, linked = change.item, self._linked(change)
        node = linked or self.held.at(item.path) or f"new:{item.path}"
        wanted = version_id(node, ordinal_of(item))
        return wanted if item.version_of or (linked and not self.held.get(wanted)) else node

    def compare(self, change):
        wanted, held = self._list(change, change.existing), change.existing
        wider = permissions.excess(*map(permissions.parse, (held.attributes["acl"], wanted)))
        differs = {"content": _content(change.item) != _content(held), "acl": wider}
        return [name for name, found in differs.items() if found]

    def is_too_open(self, change):
        return bool(permissions.excess(self._entries(change), self._allowed(change)))

    def restrict(self, changes):
        for change in changes:
            allowed = self._allowed(change)
            kept = [e for e in self._entries(change) if not permissions.excess([e], allowed)]
            node = self.held.nodes[change.existing.id]
            node.acl, node.modifier = permissions.spell(kept), "motion"
        return [narrowing.NARROWED] * len(changes)

    def _entries(self, change):
        return permissions.parse(change.existing.attributes["acl"])

    def _allowed(self, change):
        ceiling = narrowing.ceiling(change, self.transfer)
        return self._entries(change) if ceiling is None else ceiling

    def _list(self, change, existing):
        entries = access.demanded(change, self.transfer)
        if entries is None:
            return existing.attributes["acl"] if existing else OPEN
        if any(e.effect == "deny" or e.name not in ("", "ann", "bob") for e in entries):
            raise ItemError(f"Its list cannot be set. {access.REMEDY}")
        return permissions.spell(entries)

    def clues(self, changes):
        def clue(item):
            node = self.held.nodes.get(self.held.at(item.path))
            number = max(node.versions or [0]) + 1 if node else 1
            return values.dumps([item.path, number, bool(item.version_of)])

        return [clue(change.item) for change in changes]

    def recognise(self, clues):
        def made(path, number, is_version):
            node = self.held.at(path)
            if node and not self.held.nodes[node].versions:
                return [self.held.get(node)]
            version = node and self.held.get(version_id(node, number))
            return [version if is_version else self.held.get(node)] if version else []

        return [made(*values.loads(clue)) for clue in clues]

    def write(self, changes):
        return [self._step(self._write, change) for change in changes]

    def restore(self, changes):
        return [self._step(self._restore, change) for change in changes]

    def delete(self, items):
        return [self._step(self._delete, item) for item in items]

    def _step(self, act, argument):
        self.held.step()
        try:
            result = act(argument)
        except ItemError as error:
            return error
        self.held.step()
        return result

    def _require(self, id, expected):
        if getattr(self.held.get(id), "stamp", None) != getattr(expected, "stamp", None):
            raise Conflict("It has just changed.")

    def _write(self, change, acl=None):
        item, existing = change.item, change.existing
        if change.target_id:
            self._require(change.target_id, existing)
        acl, content = acl or self._list(change, existing), _content(item)
        if existing and existing.version_of:
            return self._written(existing.id)
        if not (id := existing.id if existing else self._linked(change)):
            if self.held.at(item.path):
                raise ItemError("The name is taken.")
            id = self.held.add(item.path, *([] if content is None else [content]))
        elif content is not None:
            versions = self.held.nodes[id].versions
            if not existing or content != _content(existing) or len(versions) < ordinal_of(item):
                versions[max(versions) + 1] = content
        node = self.held.nodes[id]
        node.path, node.acl, node.modifier = item.path, acl, "motion"
        return self._written(version_id(id, max(node.versions)) if item.version_of else id)

    def _restore(self, change):
        item = change.item
        self._require(item.id, change.existing)
        if change.existing and (versions := self.held.nodes[item.id].versions):
            for number in [each for each in versions if each > ordinal_of(item)]:
                del versions[number]
        links, existing = {to: to for _, to in item.references}, self.held.get(item.id)
        return self._write(replace(change, links=links, existing=existing), item.attributes["acl"])

    def _written(self, id):
        stamp = self.held.get(id).stamp
        return Written(id, stamp, stamp)

    def _delete(self, item):
        self._require(item.id, item)
        id, number = split_version(item.id)
        node = self.held.nodes[id]
        if inside := [
            i for i, n in self.held.nodes.items() if n.path.rpartition("/")[0] == node.path
        ]:
            raise Orphaned("It is not empty.", inside)
        if number and len(node.versions) > 1:
            del node.versions[number]
        else:
            del self.held.nodes[id]

    def samples(self):
        return SAMPLES

    def make_scratch(self, name):
        name = f"{self.settings['name']}/{name}"
        REPOSITORIES[name] = Repository()
        return {"name": name}

    def remove_scratch(self, name):
        for each in [n for n in REPOSITORIES if n.startswith(f"{self.settings['name']}/{name}")]:
            del REPOSITORIES[each]


def _content(item):
    content = vocabulary.content_of(item)
    return content and b"".join(content.chunks())


@pytest.fixture
def repositories(engine, monkeypatch):
    """Those behind `source` and `target`."""
    others = connector.adapter_class
    monkeypatch.setattr(
        connector, "adapter_class", lambda n: RepositoryAdapter if n == "repository" else others(n)
    )
    REPOSITORIES.clear()
    REPOSITORIES.update(source=Repository(), target=Repository(last=100))
    for name in REPOSITORIES:
        connector.Connector.objects.filter(name=name).update(
            adapter="repository", settings={"name": name}
        )
    return REPOSITORIES["source"], REPOSITORIES["target"]
