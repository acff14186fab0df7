"""Put a node's parts back. Their earlier content is in their own versions, or in the bin."""

from contextlib import suppress

from connectors.adapters.opentext.access import Wish
from connectors.adapters.opentext.draft import Draft
from connectors.adapters.opentext.nodes import Node, Who
from connectors.adapters.opentext.parts import Parts
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.writer import Writer
from connectors.http import Rejected


def restore(writer: Writer, parts: Parts, whole: Node, saved: Json) -> list[str]:
    """`saved` is what `Parts.facts` gave. Says what could not be put back."""
    held, faults = parts.facts(whole), []
    for id in held.keys() - saved.keys():
        writer.session.send("DELETE", f"v2/nodes/{id}")
    for id, facts in saved.items():
        if id not in held:
            with suppress(Rejected):
                body = {"ids": [int(id)]}
                writer.session.send("POST", "v2/volumes/recyclebin/nodes/restore", body)
        if held.get(id) != facts and (fault := _put_back(writer, int(id), facts)):
            faults.append(f"Its part {facts['state']['name']!r} is not restored. {fault}")
    return faults


def _put_back(writer: Writer, id: int, facts: Json) -> str:
    if not (part := writer.nodes.get(id)):
        return "It has left the recycle bin."
    if not {*facts["versions"]} <= {each["version_id"] for each in part.versions}:
        return "One of its versions is gone."
    for version in reversed(part.versions):
        if version["version_id"] not in facts["versions"]:
            try:
                writer.session.send("DELETE", f"{part.url}/versions/{version['version_number']}")
            except Rejected as error:
                # Its former permissions must not open the version that stays.
                return str(error)
    state = facts["state"]
    draft = Draft(state["type"], state["name"], parent=state["parent_id"], is_exact=True)
    rights = {Who(kind, id): frozenset(held) for kind, id, held in state["rights"] or ()}
    draft.wish, draft.description = Wish(rights, "exact"), state["description"]
    draft.categories = {int(id): held for id, held in state["categories"].items()}
    writer.update(writer.nodes.require(id), draft)
    return ""
