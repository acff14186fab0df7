"""Content Server as a source: all that lies below the root folder."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from connectors.adapter import Adapter
from connectors.adapters.opentext import vocabulary
from connectors.adapters.opentext.categories import Category
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.settings import Options, Settings
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry, Stop
from connectors.http import Rejected
from connectors.item import Item, Unseen

_MAYBE_HIDDEN = (
    "It is deleted, or hidden from the account. Give the account System Administration rights, "
    "so that Motion can tell."
)


class OpenTextSource(Adapter):
    Settings = Settings
    Options = Options

    @cached_property
    def server(self) -> Server:
        return Server(self.settings)

    @cached_property
    def items(self) -> Items:
        return Items(self.server, self.options, is_source=self.transfer is None)

    def check(self) -> str:
        try:
            account, root = self.server.session.account, self._root()
        except Retry as error:
            raise Stop(str(error)) from None
        return f"Content Server, folder {root['name']!r}, as {account['name']}"

    def categories(self) -> list[Category]:
        try:
            return self.server.categories.all()
        except Rejected as error:
            raise Stop(f"Cannot read the categories. {error} Set `category_root`.") from None

    def describe(self) -> Description:
        types = vocabulary.item_types(self.categories())
        return Description(types, vocabulary.REFERENCE_TYPES, {"system": vocabulary.SYSTEM})

    def store(self) -> Store:
        root = self._root()
        location = f"{self.settings['url']}/api/v2/nodes/{root['id']}"
        return Store(location, root["create_date"], str(self.server.session.account["id"]))

    def scan(self) -> Iterator[Item | Unseen]:
        self.server.tree.forget()
        open_folders = [self.server.tree.children(self._root()["id"])]
        while open_folders:
            try:
                child = next(open_folders[-1], None)
            except Rejected as error:
                # Ids do not tell what lies in a folder, so nothing may pass for deleted.
                yield Unseen("", f"A folder cannot be listed. {error}", prefix=True)
                child = None
            if child is None:
                open_folders.pop()
                continue
            id, is_container = child
            yield from self._scanned(id)
            if is_container:
                open_folders.append(self.server.tree.children(id))

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        self.server.tree.forget()
        sees_all = self.server.session.account.get("privilege_system_admin_rights")
        for node, asked in groupby(ids, lambda id: split_id(id)[0]):
            yield from (found := self._scanned(node))
            if not sees_all:
                answered = {each.id for each in found}
                yield from (Unseen(id, _MAYBE_HIDDEN) for id in asked if id not in answered)

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        self.server.tree.forget()
        for item in items:
            try:
                yield self.items.in_full(item.id)[1]
            except ItemError as error:
                yield error

    def close(self) -> None:
        if "server" in vars(self):
            self.server.session.close()

    def _scanned(self, id: int) -> list[Item | Unseen]:
        try:
            if not (node := self.items.node_of(str(id))):
                return []
            if node.rights is None:
                raise ItemError("The account may see its name, and nothing else.")
            return [self.items.of(node, number) for number in (*node.numbers[:-1], None)]
        except Retry:
            raise
        except ItemError as error:
            return [Unseen(str(id), str(error)), Unseen(f"{id}@", str(error), prefix=True)]

    def _root(self) -> Json:
        try:
            root = self.server.nodes.properties(self.settings["root"])
        except Rejected as error:
            raise Stop(f"{error} Check `url` and `root`.") from None
        if not (root and root["container"]):
            raise Stop(
                f"The account sees no folder with the id {self.settings['root']}. Check `root`."
            )
        return root
