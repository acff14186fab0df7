"""Closed folders, in which a node gets its permissions before anybody can come upon it.

A new node starts with its folder's permissions, and REST cannot create it with others.
"""

from contextlib import suppress
from uuid import uuid4

from connectors.adapters.opentext import ladder, nodes
from connectors.adapters.opentext.ladder import CUSTOM, OWNER
from connectors.adapters.opentext.nodes import Node, Rights, Who
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.tree import STAGING
from connectors.errors import ItemError
from connectors.http import Rejected

# Enough to create a node, and not enough to read it.
_ADDING = frozenset({"see", "modify", "add_items"})


class Staging:
    def __init__(self, server: Server, mark: str, *, is_strict: bool = True) -> None:
        """It is not strict where the job says `permissions: target`."""
        self.is_strict = is_strict
        self.server, self.session, self.prefix = server, server.session, f"{STAGING}{mark}-"
        # By the id of the user who creates nodes in it.
        self.folders: dict[int, int] = {}
        self.is_used = False
        self._moves_keep: bool | None = None

    def folder(self, user: int) -> int:
        if not self.folders:
            self.sweep()
        if user not in self.folders:
            self.is_used = True
            rights = {Who(CUSTOM, user): _ADDING} | self._own()
            self.folders[user] = self._make(self.server.tree.root, rights).id
        return self.folders[user]

    def require_safe_moves(self) -> None:
        """A server can be set to give whatever is moved the permissions of its new folder."""
        if not self.is_strict:
            return
        if self._moves_keep is None:
            account, root = self.session.account["id"], self.server.tree.root
            rights = self._own() | {Who(OWNER, account): frozenset({"see"})}
            probe = self._make(self.folder(account), rights)
            self.session.send("PUT", probe.url, {"parent_id": root})
            self._moves_keep = self.server.nodes.require(probe.id).rights == probe.rights
            self.remove(probe.id)
        if not self._moves_keep:
            raise ItemError(
                "This server gives whatever is moved the permissions of its new folder, so the "
                "item would be more open for a moment. Have an administrator turn that off, or "
                "give the job `permissions: target`."
            )

    def sweep(self) -> None:
        """Remove this transfer's folders, with what an interrupted write has left in them."""
        self.folders.clear()
        listed = self.server.tree.listing(self.server.tree.root, where_name=self.prefix)
        for id in [each["id"] for each in listed if each["name"].startswith(self.prefix)]:
            self.remove(id)
        self.is_used = False

    def remove(self, id: int) -> None:
        """For good: it never was anybody's."""
        self.session.send("DELETE", f"v2/nodes/{id}")
        # The server may have no recycle bin, or keep the account from emptying it.
        with suppress(Rejected):
            self.session.send("POST", "v2/volumes/recyclebin/nodes/purge", {"ids": [id]})

    def _own(self) -> Rights:
        return {Who(CUSTOM, self.session.account["id"]): ladder.ALL}

    def _make(self, parent: int, rights: Rights) -> Node:
        body = {"type": nodes.FOLDER, "parent_id": parent, "name": self.prefix + uuid4().hex[:12]}
        made = self.session.send("POST", "v2/nodes", body)["results"]["data"]["properties"]["id"]
        self.server.access.set(node := self.server.nodes.require(made), rights)
        # Its nodes would inherit them, and may lack values that they require.
        for category in node.categories:
            self.session.send("DELETE", f"{node.url}/categories/{category}")
        return self.server.nodes.require(made)
