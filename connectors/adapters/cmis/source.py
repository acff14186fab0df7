"""A CMIS repository as a source."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.cmis import changelog, listing
from connectors.adapters.cmis.browser import Browser, Fault
from connectors.adapters.cmis.items import as_source, attachments_of
from connectors.adapters.cmis.schema import TYPE
from connectors.adapters.cmis.settings import CmisSettings
from connectors.adapters.cmis.tree import Node, Tree
from connectors.description import Description, Store
from connectors.documents.vocabulary import split_version
from connectors.errors import ItemError, Stop
from connectors.http import Rejected
from connectors.item import Item, Unseen


class CmisSource(Adapter):
    Settings = CmisSettings

    @cached_property
    def browser(self) -> Browser:
        return Browser(self.settings)

    @cached_property
    def tree(self) -> Tree:
        try:
            return Tree(self.browser)
        except (Fault, Rejected) as fault:
            raise Stop(f"Cannot read the repository's types. {fault}") from None

    @cached_property
    def _left_out(self) -> Counter[str]:
        return Counter()

    def _root(self, *, needed: bool = True) -> Node | None:
        """As it is now."""
        self.tree.forget()
        try:
            root = self.tree.root
        except (Fault, Rejected) as fault:
            raise Stop(f"root: Cannot read {self.settings['root']}. {fault}") from None
        if (needed and not root) or (root and not root.is_folder):
            raise Stop(f"root: The repository has no folder {self.settings['root']}.")
        return root

    def check(self) -> str:
        try:
            self._root(needed=self.transfer is None)
        except ItemError as fault:
            raise Stop(str(fault)) from None
        info = self.browser.info
        product = f"{info.get('productName')} {info.get('productVersion')}"
        return f"{product}, repository {info['repositoryId']}, as {self.settings['username']}."

    def describe(self) -> Description:
        return self.tree.schema.describe()

    def store(self) -> Store:
        root, settings = self._root(needed=False), self.settings
        return Store(
            f"{settings['url']}#{self.browser.info['repositoryId']}{settings['root']}",
            root.id if root else "",
            settings["username"].casefold(),
        )

    def scan(self) -> Iterator[Item | Unseen]:
        self._left_out.clear()
        if root := self._root(needed=self.transfer is None):
            yield from listing.walk(
                self.tree, root, lambda n: self._left_out.update([n.properties[TYPE]])
            )

    def remarks(self) -> list[str]:
        return [
            f"Objects of type {type} are neither folders nor documents, and are left out: {count}."
            for type, count in self._left_out.items()
        ]

    def position(self) -> str:
        if not self._root(needed=False) or not (position := changelog.position(self.tree)):
            return ""
        # Other settings give other items, with no event to tell of it.
        settings = [self.settings[name] for name in ("renditions", "groups", "change_log")]
        return f"{values.fingerprint(settings)} {position}"

    def changed(self, since: str, until: str) -> Collection[str] | None:
        (before, start), (now, end) = since.split(" ", 1), until.split(" ", 1)
        return changelog.changed(self.tree, start, end) if before == now else None

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        self._root(needed=self.transfer is None)
        for id, _ in groupby(split_version(id)[0] for id in ids):
            yield from listing.look_up(self.tree, id)

    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        self.tree.forget()
        for item in items:
            try:
                if not (found := self._locate(item.id)):
                    raise ItemError("It is no longer in the repository, or not below `root`.")
                full = as_source(*found)
                full.attachments = attachments_of(*found)
                yield full
            except ItemError as fault:
                yield fault

    def _locate(self, id: str) -> tuple[Node, int | None] | None:
        """The node, and which of its versions the id names."""
        document, number = split_version(id)
        node = self.tree.fetch(document)
        if not (node and node.is_content and node.path):
            return None
        if number is None:
            return node, None
        return (node, ordinal) if (ordinal := node.ordinal_of(id)) else None

    def close(self) -> None:
        self.browser.http.close()
