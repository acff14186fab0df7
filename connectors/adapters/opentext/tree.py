"""Names and paths below one node. What it remembers holds for one batch."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing

from connectors.adapters.opentext.nodes import Nodes
from connectors.adapters.opentext.session import Json
from connectors.errors import ItemError
from connectors.spool import open_spool

# How the names of `staging`'s folders start.
STAGING = ".motion-staging-"
LONGEST_NAME = 248
_MOST_REMEMBERED = 10_000


class Tree:
    def __init__(self, nodes: Nodes, root: int) -> None:
        self.nodes, self.session, self.root = nodes, nodes.session, root
        self._ids: dict[tuple[int, str], int] = {}
        self._names: dict[int, list[str] | None] = {}

    def forget(self) -> None:
        self._ids.clear()
        self._names.clear()

    def child(self, parent: int, name: str) -> int | None:
        """What has that name, as the server compares names."""
        form = {"parent_id": parent, "names": [name]}
        taken = self.session.send("POST", "v1/validation/nodes/names", form, repeatable=True)
        return next((each["id"] for each in taken["results"] if each.get("id")), None)

    def walk(self, names: Sequence[str]) -> tuple[int, Sequence[str]]:
        """The deepest node on the path that exists, and the names that are missing below it."""
        id = self.root
        for depth, name in enumerate(names):
            if not (found := self._ids.get((id, name)) or self.child(id, name)):
                return id, names[depth:]
            self._ids[id, name] = found
            id = found
        return id, ()

    def at(self, names: Sequence[str]) -> int | None:
        id, missing = self.walk(names)
        return None if missing else id

    def names_of(self, id: int) -> list[str] | None:
        """From the root down to the node. None if it lies elsewhere."""
        if id == self.root:
            return []
        if id not in self._names:
            if len(self._names) > _MOST_REMEMBERED:
                self.forget()
            found = self.nodes.properties(id) if id > 0 else None
            self._names[id] = self.locate(found) if found else None
        return self._names[id]

    def locate(self, properties: Json) -> list[str] | None:
        above = self.names_of(properties["parent_id"])
        if above is None or properties["name"].startswith(STAGING):
            return None
        return [*above, properties["name"]]

    def listing(self, id: int, **filters: str) -> Iterator[Json]:
        """One pass over the children, which misses some if others leave meanwhile."""
        query = {"show_hidden": "true", "sort": "asc_name", "fields": "properties"} | filters
        return (each["properties"] for each in self.session.pages(f"v2/nodes/{id}/nodes", **query))

    def children(self, id: int) -> Iterator[tuple[int, bool]]:
        """Each child's id once, and whether it is a container. Listed until no new one shows."""
        with closing(open_spool("CREATE TABLE child (id INTEGER PRIMARY KEY, holds)")) as spool:
            known = -1
            while known < spool.total_changes:
                known, requests = spool.total_changes, self.session.pages_read
                listed = (c for c in self.listing(id) if not c["name"].startswith(STAGING))
                rows = ((each["id"], each["container"]) for each in listed)
                spool.executemany("INSERT OR IGNORE INTO child VALUES (?, ?)", rows)
                if self.session.pages_read == requests + 1:
                    break
            yield from spool.execute("SELECT id, holds FROM child")


def spell(names: Sequence[str]) -> str:
    return "".join("/" + re.sub("%(?=(25)*2F)", "%25", n).replace("/", "%2F") for n in names)


def split(path: str) -> list[str]:
    """A slash in a name is `%2F`, and those three characters themselves are `%252F`."""
    return [unescape(name) for name in path.split("/") if name]


def unescape(name: str) -> str:
    return re.sub("%(2F|25(?=(25)*2F))", lambda found: "/" if found[1] == "2F" else "%", name)


def checked(name: str) -> str:
    """As the server will keep it."""
    if ":" in name:
        raise ItemError(f"Content Server allows no colon in a name: {name!r}. Give it a rule.")
    if not 0 < len(name.strip()) <= LONGEST_NAME:
        raise ItemError(f"A name has 1 to {LONGEST_NAME} characters, and {name!r} does not.")
    try:
        name.encode()
    except UnicodeError:
        raise ItemError(f"The name {name!r} is not valid Unicode. Give it a rule.") from None
    return name.strip()
