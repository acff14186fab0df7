"""Where an item belongs, and how to find it again when the reply to its creation is lost."""

import json
from collections.abc import Sequence

from connectors import values
from connectors.adapters.opentext import tree
from connectors.adapters.opentext.given import SAVED, Given, names_of
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.nodes import Node
from connectors.documents.vocabulary import PREVIOUS_VERSION, ordinal_of, referred, version_id
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.writing import Change


def previous_in(change: Change, node: Node) -> int:
    """The number that the version before the item has in this node, or 0."""
    id, number = split_id(_previous(change))
    return number or 0 if id == node.id else 0


def _previous(change: Change) -> str:
    id = referred(change.unshaped or change.item, PREVIOUS_VERSION) or ""
    return id if SAVED in change.item.attributes else change.links.get(id, "")


class Places:
    def __init__(self, items: Items, from_opentext: bool) -> None:
        self.items, self.server, self.tree = items, items.server, items.server.tree
        self.from_opentext = from_opentext

    def document_of(self, change: Change) -> Node | None:
        """The node that the item's other versions have gone into."""
        for id in (change.links.get(change.item.version_of or ""), _previous(change)):
            if id and (node := self.items.node_of(str(split_id(id)[0]))) and node.versions:
                return node
        return None

    def place(self, change: Change) -> str:
        item, source = change.item, change.unshaped or change.item
        names, ordinal = self._names(change), ordinal_of(source)
        free = f"new:{tree.spell(names)}" + f"@{item.id.rpartition('@')[2]}" * bool(item.version_of)
        if node := self.document_of(change):
            previous = previous_in(change, node)
            later = [number for number in node.numbers if number > previous]
            if not later or (ordinal > 1 and not previous):
                return free
            # What Motion wrote as the document itself is now the version before it.
            number = later[-1] if item.version_of in change.links else later[0]
            return version_id(str(node.id), number) if item.version_of else str(node.id)
        if not (id := self.tree.at(names)):
            return free
        if not (item.version_of or ordinal > 1) or not (numbers := self._numbers(id)):
            return str(id)
        # The first version has its turn first, and finds out whose document this is.
        if ordinal > len(numbers):
            return free
        return version_id(str(id), numbers[ordinal - 1]) if item.version_of else str(id)

    def clue(self, change: Change) -> str:
        """A node, the hashes of the names below it, and the version that the write follows."""
        try:
            item = change.item
            if SAVED in item.attributes and self.items.node_of(str(split_id(item.id)[0])):
                # An original's own node is there, so nothing is made that could be recognised.
                return ""
            creator = self.server.id_of(Given(change.item.attributes).one("ImpersonateUser"))
            if node := self.document_of(change):
                start, names, after = node.id, [], node.newest
            else:
                *folders, name = self._names(change)
                start, missing = self.tree.walk(folders)
                names, after = [*missing, name], 0
        except Retry:
            raise
        except ItemError:
            # Its write will fail in the same way.
            return ""
        hashes = [_hashed(name) for name in names]
        return json.dumps([start, hashes, after, creator, bool(change.item.version_of)])

    def recognise(self, clues: Sequence[str]) -> list[list[Item]]:
        self.tree.forget()
        parsed = [json.loads(clue or "[0, [], 0, 0, false]") for clue in clues]
        wanted, children = {h for _, hashes, *_ in parsed for h in hashes}, {}
        found = []
        for id, hashes, after, creator, is_version in parsed:
            for name in hashes:
                if id and id not in children:
                    children[id] = self._children(id, wanted)
                id = id and children[id].get(name, 0)
            found.append(self._made(id, after, creator, is_version))
        return found

    def _made(self, id: int, after: int, creator: int, is_version: bool) -> list[Item]:
        if not (node := self.items.node_of(str(id))):
            return []
        own = [v["version_number"] for v in node.versions if v["owner_id"] == creator]
        if after and not (own and own[-1] > after):
            return []
        if not after and node["create_user_id"] != creator:
            return []
        return [self.items.of(node, own[-1] if is_version and own else None)]

    def _children(self, id: int, wanted: set[str]) -> dict[str, int]:
        if (folder := self.server.nodes.properties(id)) and folder["container"]:
            named = ((_hashed(each["name"]), each["id"]) for each in self.tree.listing(id))
            return {name: child for name, child in named if name in wanted}
        return {}

    def _names(self, change: Change) -> list[str]:
        return list(map(tree.checked, names_of(change, self.from_opentext)))

    def _numbers(self, id: int) -> list[int]:
        return self.server.nodes.require(id).numbers


def creators_in(clues: Sequence[str]) -> set[int]:
    return {json.loads(clue)[3] for clue in clues if clue}


def _hashed(name: str) -> str:
    return values.fingerprint(name)[:16]
