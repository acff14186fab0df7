"""A node, with all that Motion writes to it, as the server gives it."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from connectors.adapters.opentext.ladder import PUBLIC
from connectors.adapters.opentext.session import Json, Session
from connectors.errors import ItemError
from connectors.http import Rejected
from connectors.item import Attachment

FOLDER, SHORTCUT, CATEGORY, COMPOUND, URL, DOCUMENT = 0, 1, 131, 136, 140, 144
EMAIL, EMAIL_FOLDER, PHYSICAL = 749, 751, (411, 412, 424)
# The dates that a client can set. The server's own are read-only.
CREATED, MODIFIED = "external_create_date", "external_modify_date"
_SECTIONS = ["properties", "versions", "categories", "permissions"]
_MISSING = re.compile(r"could not (be accessed|(get|locate) (a )?node)|does not exist", re.I)
_RECORD_NAMES = {"rmclassification_id": "class_id", "file_status": "status"}


class Who(NamedTuple):
    """Whom an entry is for: its kind, and the id of a user or group. Public access has id 0."""

    kind: str
    id: int


Rights = dict[Who, frozenset[str]]
# By category, its values under the server's keys. Empty ones are left out.
Categories = dict[int, Json]


@dataclass
class Node:
    properties: Json
    # Oldest first.
    versions: list[Json] = field(default_factory=list)
    # None where the account may not read them.
    rights: Rights | None = None
    categories: Categories = field(default_factory=dict)
    classifications: list[int] = field(default_factory=list)
    record: Json = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.properties.get(name)

    @property
    def id(self) -> int:
        return self["id"]

    @property
    def url(self) -> str:
        return f"v2/nodes/{self.id}"

    @property
    def numbers(self) -> list[int]:
        return [version["version_number"] for version in self.versions]

    @property
    def newest(self) -> int:
        return max(self.numbers, default=0)

    @property
    def is_advanced(self) -> bool:
        return bool(self["advanced_versioning"])

    def version(self, number: int) -> Json:
        return self.versions[self.numbers.index(number)]

    def is_minor(self, number: int) -> bool:
        return self.is_advanced and bool(self.version(number)["version_number_minor"])

    def state(self) -> Json:
        """What an update can change, apart from content. As `values` can store it."""
        rights = self.rights and sorted([*who, sorted(held)] for who, held in self.rights.items())
        return {
            **{key: self[key] for key in ("type", "name", "parent_id", "url", "original_id")},
            "description": self["description"] or "",
            "rights": rights,
            "categories": {str(id): values for id, values in self.categories.items()},
            "classifications": self.classifications,
            "record": self.record,
        }


class Nodes:
    def __init__(self, session: Session) -> None:
        self.session = session

    def get(self, id: int) -> Node | None:
        """None also for one that the account may not see: the server does not tell them apart."""
        if not (data := self._data(id, _SECTIONS)):
            return None
        versions = sorted(data.get("versions") or (), key=lambda each: each["version_number"])
        node = Node(data["properties"], versions, _rights(data.get("permissions")))
        node.categories = categories_in(data.get("categories") or ())
        settings = self.session.settings
        if settings["classification_root"] and node["type"] != SHORTCUT:
            found = self.session.get(f"v1/nodes/{id}/classifications")["data"] or ()
            node.classifications = sorted(each["id"] for each in found)
        if settings["records_management"] and node["type"] != SHORTCUT:
            node.record = self.record(id)[0]
        return node

    def require(self, id: int) -> Node:
        if node := self.get(id):
            return node
        raise ItemError(f"Node {id} is gone, or the account may not see it.")

    def properties(self, id: int) -> Json | None:
        return self._data(id, ["properties"]).get("properties")

    def record(self, id: int) -> tuple[Json, str]:
        """Its records management details, and the token that a change of them needs."""
        reply = self.session.get(f"v1/nodes/{id}/rmclassifications")
        details: Json = next(iter(reply.get("data") or ()), {})
        named = {_RECORD_NAMES.get(k, k): v for k, v in details.items() if v not in (None, "")}
        return named if named.get("class_id") else {}, reply.get("rm_metadataToken", "")

    def content(self, node: Node, number: int, name: str = "content") -> Attachment:
        """By number, since the node's own content is only its newest published version."""
        path = f"{node.url}/versions/{number}/content"
        size = node.version(number)["file_size"]
        return Attachment(name, lambda: self.session.download(path), size)

    def _data(self, id: int, sections: list[str]) -> Json:
        try:
            return self.session.get(f"v2/nodes/{id}", fields=sections)["results"]["data"]
        except Rejected as error:
            # A missing node is never a 404.
            if error.status in (400, 500) and _MISSING.search(str(error)):
                return {}
            raise


def categories_in(listed: Any) -> Categories:
    found: Categories = {}
    for key, value in (pair for each in listed for pair in each.items()):
        category, _, attribute = key.partition("_")
        values = found.setdefault(int(category), {})
        if isinstance(value, list):
            value = [each for each in value if each not in (None, "")]
        # Attribute 1 is the category itself.
        if attribute not in ("", "1") and value not in (None, "", []):
            values[key] = value
    return found


def _rights(entries: list[Json] | None) -> Rights | None:
    if entries is None:
        return None
    return {
        Who(e["type"], 0 if e["type"] == PUBLIC else e["right_id"]): frozenset(e["permissions"])
        for e in entries
        if e["permissions"] and (e["right_id"] or e["type"] == PUBLIC)
    }
