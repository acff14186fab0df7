"""Bring one node in line with a draft, in steps that are each safe to take again."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from connectors.adapters.opentext import access, categories, nodes, records, renditions, tree
from connectors.adapters.opentext.draft import Draft
from connectors.adapters.opentext.nodes import MODIFIED, Categories, Node, Rights
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.staging import Staging
from connectors.adapters.opentext.versions import Versions
from connectors.errors import Conflict, ItemError
from connectors.http import Rejected


class Writer:
    def __init__(self, server: Server, options: Mapping[str, Any], staging: Staging) -> None:
        self.server, self.options, self.staging = server, options, staging
        self.session, self.nodes, self.tree = server.session, server.nodes, server.tree
        self.versions = Versions(server, options)
        # Nodes that were made on the side, and that no result has told of yet.
        self.made: list[int] = []
        # The requests that take the current item's work back, last first.
        self.steps: list[tuple[str, str, Json | None]] = []
        # Whether it has moved anything into a compound document.
        self.has_bound = False
        self._folders: dict[int, Node] = {}

    def forget(self) -> None:
        self.tree.forget()
        self._folders.clear()

    def folder(self, id: int) -> Node:
        if id not in self._folders:
            self._folders[id] = self.nodes.require(id)
        if not (folder := self._folders[id])["container"]:
            raise ItemError(f"{folder['name']!r} is in its path, and is no folder.")
        return folder

    def folder_at(self, names: list[str], draft: Draft | None = None) -> Node:
        """`draft` is what will lie in it."""
        id, missing = self.tree.walk(names)
        if missing and not self.options["auto_create_folders"]:
            raise ItemError(
                f"There is no folder {tree.spell(names)!r}. Migrate it first, or turn on "
                "`auto_create_folders`."
            )
        for name in missing:
            wish = draft.wish if draft and name in draft.borrowed else None
            id = self.create_beside(Draft(nodes.FOLDER, name, parent=id, wish=wish)).id
        return self.folder(id)

    def create_beside(self, draft: Draft) -> Node:
        self.made.append((node := self.create(draft)).id)
        return node

    def create(self, draft: Draft) -> Node:
        if draft.version:
            self.versions.require_sound(draft.version, None)
        parent = self._parent_for(draft)
        account, creator = self.session.account["id"], self.server.id_of(draft.user)
        inherited = access.passed_on(parent, creator)
        rights = draft.wish.on(inherited, inherited) if draft.wish else None
        is_staged = False
        if rights is not None and not access.same(inherited, rights):
            self.server.access.require_control(rights)
            is_staged = parent.rights is None or bool(access.beyond(inherited, rights) - {account})
        place = {"parent_id": parent.id, "name": draft.name}
        values = self._inherited(parent, draft)
        for id, own in draft.categories.items():
            values[id] = values.get(id, {}) | {k: v for k, v in own.items() if v is not None}
        first = place
        if is_staged:
            self.staging.require_safe_moves()
            first = {"parent_id": self.staging.folder(creator), "name": uuid4().hex}
        id = self._post(draft, first, values)
        self.steps.append(("DELETE", f"v2/nodes/{id}", None))
        node = self._restrict(self.nodes.require(id), rights)
        if is_staged:
            if draft.version:
                self.versions.finish(node, draft.version, 0)
            self._put(node, place)
            node = self._restrict(self.nodes.require(id), rights)
        return self._finish(node, draft, 0, values, parent.categories.keys() - values.keys())

    def update(self, node: Node, draft: Draft, previous: int = 0, *, moves: bool = True) -> Node:
        """`previous` is the number of the version that the draft's follows."""
        version, unwanted = draft.version, set[int]()
        if version:
            self.versions.require_sound(version, node)
        is_due = version and self.versions.lacks(node, previous, version)
        parent = self.folder(node["parent_id"])
        if moves and not self.is_bound(node):
            parent = self._parent_for(draft)
        rights = self.rights_for(node, draft, parent)
        node = self._restrict(node, rights)
        wanted = {"description": draft.description, "url": draft.origin.get("url")}
        if moves:
            wanted |= {"name": draft.name, MODIFIED: draft.origin.get(MODIFIED)}
        body = {k: v for k, v in wanted.items() if v is not None and v != (node[k] or "")}
        if parent.id != node["parent_id"]:
            self.move(node, parent, body)
        elif body:
            self._put(node, body)
        if version and is_due:
            number = self.versions.add(node, draft, version)
            self.steps.append(("DELETE", f"{node.url}/versions/{number}", None))
        if draft.physical:
            draft.notes.append(draft.physical.update(self.server, node.id))
        values = draft.categories
        if draft.is_exact:
            unwanted = node.categories.keys() - values.keys()
            values = {id: dict.fromkeys(node.categories.get(id, ())) | values[id] for id in values}
        if node["container"]:
            self.forget()
        # A move may have brought the folder's permissions.
        node = self._restrict(self.nodes.require(node.id), rights)
        return self._finish(node, draft, previous, values, unwanted)

    def move(self, node: Node, parent: Node, more: Json | None = None) -> None:
        passed = access.passed_on(parent, self.session.account["id"])
        if node["container"] or access.beyond(passed, node.rights or {}) - {self.server.id_of("")}:
            self.staging.require_safe_moves()
        self._put(node, (more or {}) | {"parent_id": parent.id})

    def is_bound(self, node: Node) -> bool:
        """Whether a compound document has taken it from the folder that its path names."""
        if not self.options["move_documents_to_compound"]:
            return False
        return self.folder(node["parent_id"])["type"] == nodes.COMPOUND

    def rights_for(self, node: Node, draft: Draft, parent: Node) -> Rights | None:
        return draft.wish.on(node.rights or {}, parent.rights or {}) if draft.wish else None

    def classifications_for(self, node: Node, draft: Draft) -> list[int]:
        """With those that it has from its folder."""
        if draft.classifications is None:
            return node.classifications
        passed = () if draft.is_exact else self.folder(node["parent_id"]).classifications
        return sorted({*draft.classifications, *(c for c in node.classifications if c in passed)})

    def take_back(self) -> None:
        while self.steps:
            method, path, body = self.steps.pop()
            self.session.send(method, path, body)
            self.made = [id for id in self.made if path != f"v2/nodes/{id}"]
        self.forget()

    def _parent_for(self, draft: Draft) -> Node:
        return self.folder(draft.parent) if draft.parent else self.folder_at(draft.folders, draft)

    def _inherited(self, parent: Node, draft: Draft) -> Categories:
        kind = "document" if draft.version else "folder"
        if draft.is_exact or not self.options[f"inherit_{kind}_categories"]:
            return {}
        excluded = {*self.options["exclude_folder_categories"]}
        return {
            id: values
            for id, values in parent.categories.items()
            if not ((each := self.server.categories.get(id)) and {each.name, each.label} & excluded)
        }

    def _post(self, draft: Draft, place: Json, values: Categories) -> int:
        body = place | draft.origin | {"type": draft.subtype}
        body |= {"description": draft.description} if draft.description else {}
        body |= {"roles": {"categories": categories.flat(values)}} if values else {}
        try:
            if draft.physical:
                body |= draft.physical.creation()
                return self.session.send("POST", "v1/nodes", body, user=draft.user)["id"]
            if version := draft.version:
                body["advanced_versioning"] = version.is_major is not None
                reply = self.server.uploads.send("v2/nodes", body, version.file, draft.user)
            else:
                reply = self.session.send("POST", "v2/nodes", body, user=draft.user)
        except Rejected as error:
            if draft.subtype == nodes.EMAIL and "subtype" in str(error).lower():
                raise ItemError(f"{error} Give the job the option `email_subtype: 144`.") from None
            raise _meaning(error) from None
        return reply["results"]["data"]["properties"]["id"]

    def _put(self, node: Node, body: Json) -> None:
        # A node that moves keeps its own categories.
        roles = {"roles": {"categories": {"inheritance": 0}}} if "parent_id" in body else {}
        try:
            self.session.send("PUT", node.url, body | roles)
        except Rejected as error:
            raise _meaning(error) from None

    def _restrict(self, node: Node, rights: Rights | None) -> Node:
        if rights is None or not self.server.access.set(node, rights):
            return node
        node = self.nodes.require(node.id)
        if node.rights is None or access.beyond(node.rights, rights):
            raise ItemError("Content Server has left it more open than it was asked to.")
        return node

    def _finish(
        self, node: Node, draft: Draft, previous: int, values: Categories, unwanted: set[int]
    ) -> Node:
        server, version = self.server, draft.version
        if version and self.versions.finish(node, version, previous):
            node = self.nodes.require(node.id)
        unwanted &= node.categories.keys()
        for id in unwanted:
            self.session.send("DELETE", f"{node.url}/categories/{id}")
        changes = [bool(unwanted), server.categories.set(node, values)]
        changes.append(records.classify(server, node, self.classifications_for(node, draft)))
        if version:
            renditions.put(server, node, version.renditions)
            draft.notes.append(self.versions.verify(node, version))
        if draft.physical:
            draft.physical.shelve(server, node.id)
        # Last, since a record may not be changed.
        changes.append(draft.record is not None and records.file(server, node, draft.record))
        return self.nodes.require(node.id) if any(changes) else node


def _meaning(error: Rejected) -> ItemError:
    return Conflict(str(error)) if "already exists" in str(error) else error
