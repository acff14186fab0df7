"""The folders and documents below the root. What takes a further request is fetched when needed."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

from connectors.adapters.cmis.acls import Acl, Acls
from connectors.adapters.cmis.browser import DENIED, NOT_FOUND, NUXEO, Browser, Fault, Json
from connectors.adapters.cmis.schema import BASES, NAME, Schema
from connectors.documents.vocabulary import FOLDER, number_for, version_id
from connectors.errors import ItemError, Retry
from connectors.item import Reference

OBJECT_ID, LABEL, LENGTH = "cmis:objectId", "cmis:versionLabel", "cmis:contentStreamLength"
PAGE = 500


class Superseded(Retry):
    """Unlike other causes for a Retry, this one concerns a single document."""


def id_of(properties: Json) -> str:
    """Each version has an id of its own, so a document goes by that of its series."""
    return properties.get("cmis:versionSeriesId") or properties[OBJECT_ID]


def is_working_copy(properties: Json) -> bool:
    named = properties[OBJECT_ID] == properties.get("cmis:versionSeriesCheckedOutId")
    return named or bool(properties.get("cmis:isPrivateWorkingCopy"))


def content_mark(properties: Json) -> list[Json]:
    return [properties.get(f"cmis:contentStream{each}") for each in ("Length", "Id", "Hash")]


class Node:
    """A folder, or a document as it is now."""

    def __init__(self, tree: "Tree", data: Json) -> None:
        self.tree, self.data = tree, data
        self.properties = properties = data["succinctProperties"]
        self.id, self.object_id = id_of(properties), properties[OBJECT_ID]
        self.name: str = properties.get(NAME) or ""
        self.is_folder = properties["cmis:baseTypeId"] == BASES[FOLDER]
        self.is_content = properties["cmis:baseTypeId"] in BASES.values()

    @cached_property
    def history(self) -> list[Json]:
        """The properties of each version, oldest first."""
        if self.is_folder:
            return []
        own = self.properties
        if not self.is_versionable:
            return [own]
        listed = (each["succinctProperties"] for each in self.tree.browser.get("versions", self.id))
        found = [each for each in listed if not is_working_copy(each)][::-1]
        if not found or (is_working_copy(own) and content_mark(own) != content_mark(found[-1])):
            # Nuxeo files the working copy, so what it holds is what people see.
            return [*found, own]
        if not is_working_copy(own) and own.get(LABEL) != found[-1].get(LABEL):
            raise Superseded("It got a new version while it was read.")
        return found

    @cached_property
    def version_ids(self) -> list[str]:
        """As `history`. They go by each version's own object, since positions shift."""
        return [version_id(self.id, number_for(each[OBJECT_ID])) for each in self.history]

    def ordinal_of(self, id: str | None) -> int:
        """Where that version is in `history`, from 1. It is 0 for one that is not there."""
        return self.version_ids.index(id) + 1 if id in self.version_ids else 0

    @property
    def is_versionable(self) -> bool:
        kind = self.tree.schema.types.get(self.properties["cmis:objectTypeId"], {})
        return bool(kind.get("versionable", not self.is_folder))

    @cached_property
    def acl(self) -> Acl | None:
        return self.tree.acls.of(self.id)

    @cached_property
    def parent_ids(self) -> list[str]:
        if self.is_folder:
            return list(filter(None, [self.properties.get("cmis:parentId")]))
        parents = self.tree.browser.get("parents", self.id, filter=OBJECT_ID)
        return [each["object"]["succinctProperties"][OBJECT_ID] for each in parents]

    @cached_property
    def folders(self) -> list["Node"]:
        """Those that it is in, of the root and below. Its path goes through the first."""
        if not self.tree.root or self.id == self.tree.root.id:
            return []
        found = filter(None, map(self.tree.folder, self.parent_ids))
        return sorted((each for each in found if each.path is not None), key=lambda f: f.path or "")

    @cached_property
    def path(self) -> str | None:
        """Empty for the root, and None outside it."""
        if self.tree.root and self.id == self.tree.root.id:
            return ""
        return f"{self.folders[0].path}/{self.name.replace('/', '%2F')}" if self.folders else None

    @cached_property
    def outgoing(self) -> dict[str, Reference]:
        """By the relationship's id."""
        return self._related("cmis:sourceId", "cmis:targetId")

    @cached_property
    def incoming(self) -> dict[str, Reference]:
        return self._related("cmis:targetId", "cmis:sourceId")

    def _related(self, near: str, far: str) -> dict[str, Reference]:
        listed = [each["succinctProperties"] for each in self.data.get("relationships") or ()]
        own = {self.id, self.object_id, *(v[OBJECT_ID] for v in (self.history if listed else ()))}
        return {
            each[OBJECT_ID]: Reference(each["cmis:objectTypeId"], self.tree.series_of(each[far]))
            for each in listed
            if each[near] in own
        }


class Tree:
    def __init__(self, browser: Browser) -> None:
        self.browser, self.schema, self.acls = browser, Schema(browser), Acls(browser)
        self._parts: dict[str, Any] = {}
        if self.schema.relationships:
            self._parts["includeRelationships"] = "both"
        if browser.can("Renditions") and (wanted := browser.settings["renditions"]):
            self._parts["renditionFilter"] = wanted.replace(" ", "")
        self.folder = lru_cache(1000)(self._folder)
        self._folder_at = lru_cache(1000)(self._by_names)

    def forget(self) -> None:
        """Folders are kept for the length of one batch, or until Motion changes one."""
        self.folder.cache_clear()
        self._folder_at.cache_clear()
        self.__dict__.pop("root", None)

    @cached_property
    def root(self) -> Node | None:
        return self.at(self.browser.settings["root"])

    def at(self, path: str) -> Node | None:
        """`path` starts at the top of the repository."""
        try:
            return Node(self, self.browser.at(path, **self._parts))
        except Fault as fault:
            if fault.exception == NOT_FOUND:
                return None
            raise

    def fetch(self, id: str) -> Node | None:
        try:
            return Node(self, self.browser.get("object", id, **self._parts))
        except Fault as fault:
            if fault.exception == NOT_FOUND:
                return None
            raise

    def require(self, id: str) -> Node:
        if node := self.fetch(id):
            return node
        raise ItemError(f"The repository does not give {id}. It may have just been deleted.")

    def series_of(self, id: str) -> str:
        try:
            return id_of(self.browser.get("object", id)["succinctProperties"])
        except Fault as fault:
            if fault.exception in (NOT_FOUND, DENIED):
                return id
            raise

    def _folder(self, id: str) -> Node | None:
        if self.root and id == self.root.id:
            return self.root
        try:
            return self.fetch(id)
        except Fault as fault:
            if fault.exception == DENIED:
                return None
            raise

    def folder_at(self, names: Sequence[str]) -> Node | None:
        """Whatever has these names below the root, which may be a document."""
        return self._folder_at(tuple(names))

    def _by_names(self, names: tuple[str, ...]) -> Node | None:
        if not names:
            return self.root
        above = self.folder_at(names[:-1])
        return self.child(above, names[-1]) if above and above.is_folder else None

    def child(self, folder: Node, name: str) -> Node | None:
        found = self.at(f"{self._address(folder).rstrip('/')}/{name}")
        is_doubtful = self.browser.product == NUXEO
        # There, what was renamed still answers to its first name, and hides what has that now.
        if found and is_doubtful and (found.name != name or found.parent_ids != [folder.id]):
            return next((each for each in self.children(folder.id) if each.name == name), None)
        return found

    def _address(self, folder: Node) -> str:
        """Nuxeo takes a path of its own segments or one of names, but no mixture."""
        if self.browser.product != NUXEO:
            return folder.properties["cmis:path"]
        above = self.folder(folder.parent_ids[0]) if folder.parent_ids else None
        if folder.parent_ids and not above:
            raise ItemError("The account must be able to read the folders above `root`.")
        return f"{self._address(above)}/{folder.name}" if above else ""

    def children(self, folder: str) -> Iterator[Node]:
        for page in self.pages(folder):
            yield from page

    def pages(self, folder: str) -> Iterator[list[Node]]:
        skip = 0
        while True:
            reply = self.browser.get(
                "children", folder, maxItems=PAGE, skipCount=skip, **self._parts
            )
            entries = reply.get("objects") or ()
            yield [Node(self, each["object"]) for each in entries]
            if not reply.get("hasMoreItems"):
                return
            if skip > (reply.get("numItems") or float("inf")):
                raise ItemError("The repository's list of the folder does not end.")
            # A server caps its pages, and Alfresco leaves out of one what it hides.
            skip += len(entries) or 1
