"""One connector's way to its server: the session, and what is looked up through it."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from connectors.adapters.opentext.access import Access
from connectors.adapters.opentext.categories import Definitions
from connectors.adapters.opentext.members import Members, Unknown
from connectors.adapters.opentext.nodes import Nodes
from connectors.adapters.opentext.session import Session
from connectors.adapters.opentext.tree import Tree
from connectors.adapters.opentext.uploads import Uploads
from connectors.documents.permissions import USER


class Server:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self.zone: ZoneInfo = settings["timezone"]
        self.session = Session(settings)
        self.nodes = Nodes(self.session)
        self.tree = Tree(self.nodes, settings["root"])
        self.classifications = Tree(self.nodes, settings["classification_root"] or 0)
        self.members = Members(self.session)
        self.access = Access(self.members)
        self.categories = Definitions(self.tree, self.members)
        self.uploads = Uploads(self.session)
        # The ids of the users in whose name Motion has written.
        self.impersonated: set[int] = set()

    def id_of(self, user: str) -> int:
        """Of a user who is impersonated, or for none, of the account."""
        if not user:
            return self.session.account["id"]
        try:
            return self.members.id_of(user, USER)
        except Unknown:
            # It may end in its partition.
            return self.members.id_of(user.rpartition("@")[0] or user, USER)
