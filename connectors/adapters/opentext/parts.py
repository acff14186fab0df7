"""The nodes that count as part of another: a compound's master and shortcuts, and an email's
attachments. Their description says so, since others may work under Motion's account."""

from collections.abc import Mapping
from typing import Any

from connectors.adapters.opentext import nodes, renditions
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json

MARK = "Motion keeps this as a part of node "


def mark_of(whole: Node) -> str:
    return f"{MARK}{whole.id}."


def is_part(child: Json, whole: Node) -> bool:
    return child["description"] == mark_of(whole)


def cross_references(server: Server, email: Node, code: str) -> set[int]:
    listed = server.session.get(f"v1/nodes/{email.id}/xrefs")["data"]
    return {int(each["xref_id"]) for each in listed if each["xref_type"] == code}


class Parts:
    def __init__(self, server: Server, options: Mapping[str, Any]) -> None:
        self.server, self.options = server, options

    def of(self, whole: Node) -> list[Node]:
        server, options, ids = self.server, self.options, set[int]()
        if whole["type"] == nodes.COMPOUND:
            ids = {each["id"] for each in server.tree.listing(whole.id) if is_part(each, whole)}
        elif options["extract_email_attachments"] and whole["type"] == options["email_subtype"]:
            ids = cross_references(server, whole, options["cross_reference_code"])
        found = map(server.nodes.get, sorted(ids))
        return [each for each in found if each and is_part(each.properties, whole)]

    def facts(self, whole: Node) -> Json:
        """By id, what each is like. A version's content never changes, so its id stands for it."""
        return {
            str(part.id): {
                # Where a shortcut leads changes when its original is deleted.
                "state": part.state() | {"original_id": None},
                "versions": [each["version_id"] for each in part.versions],
                "renditions": renditions.sizes(self.server, part),
            }
            for part in self.of(whole)
        }
