"""Originals: saving them, and putting them back from the recycle bin or by writing them anew."""

from contextlib import suppress

from connectors import values
from connectors.adapters.opentext import access, nodes, part_originals, renditions, tree
from connectors.adapters.opentext.access import Wish
from connectors.adapters.opentext.draft import Draft, Version
from connectors.adapters.opentext.drafting import origin
from connectors.adapters.opentext.given import SAVED
from connectors.adapters.opentext.importing import Importer
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.nodes import Node, Who
from connectors.adapters.opentext.placing import previous_in
from connectors.adapters.opentext.uploads import File
from connectors.adapters.opentext.vocabulary import ORIGINAL, RECORD_DETAILS
from connectors.documents import narrowing
from connectors.documents import vocabulary as shared
from connectors.errors import Conflict, ItemError
from connectors.http import Rejected
from connectors.item import Item
from connectors.writing import Change, Written


def original(items: Items, id: str) -> Item:
    node, item = items.in_full(id)
    number = split_id(id)[1] or node.newest
    version = node.version(number) if number else {}
    facts = {
        "version_id": version.get("version_id"),
        "parts": items.parts.facts(node),
    }
    item.attributes[SAVED] = {"state": node.state()} | facts
    return item


def restore(importer: Importer, change: Change) -> Written:
    item, writer = change.item, importer.writer
    id, number = split_id(item.id)
    draft = _draft_of(importer, item)
    if change.existing:
        node = importer.as_found(change.existing)
        if number:
            return importer.result(node, number, draft, is_written=False)
        node = writer.update(_rewound(importer, node, change, draft), draft)
        _restore_extras(importer, node, item, draft)
        return importer.result(node, None, draft)
    if not importer.items.node_of(str(id)):
        # It brings back what REST cannot write: the id, the audit trail, all versions.
        with suppress(Rejected):
            writer.session.send("POST", "v2/volumes/recyclebin/nodes/restore", {"ids": [id]})
        writer.forget()
    if held := importer.items.node_of(str(id)):
        _require_original(importer, held, item, draft)
        if not number:
            _restore_extras(importer, held, item, draft)
        return importer.result(held, number, draft, is_written=False)
    return _recreated(importer, change, draft)


def _restore_extras(importer: Importer, node: Node, item: Item, draft: Draft) -> None:
    writer, saved = importer.writer, item.attributes[SAVED]["parts"]
    draft.altered += part_originals.restore(writer, importer.items.parts, node, saved)
    own = {each.name for each in shared.renditions_of(item)}
    left = renditions.sizes(writer.server, node).keys() - own
    draft.altered += [f"The rendition {kind} was added since, and stays." for kind in sorted(left)]


def _rewound(importer: Importer, node: Node, change: Change, draft: Draft) -> Node:
    """Without the versions that came after the original."""
    writer, session = importer.writer, importer.writer.session
    id = change.item.attributes[SAVED]["version_id"]
    own = [each["version_number"] for each in node.versions if each["version_id"] == id]
    # A document that was written anew has other ids.
    previous = previous_in(change, node)
    if previous or not shared.referred(change.item, shared.PREVIOUS_VERSION):
        own += [number for number in node.numbers if number > previous]
    if not (own and draft.version and writer.versions.holds(node, own[0], draft.version)):
        _keep_closed(node, draft)
        return node
    for number in reversed([each for each in node.numbers if each > own[0]]):
        try:
            session.send("DELETE", f"{node.url}/versions/{number}")
        except Rejected as error:
            draft.altered.append(f"Version {number} is left, and the original follows it. {error}")
            _keep_closed(node, draft)
            break
    return writer.nodes.require(node.id)


def _keep_closed(node: Node, draft: Draft) -> None:
    """The versions that stay must not get the original's readers."""
    if node.versions and draft.wish:
        rights = access.within(draft.wish.rights, access.by_id(node.rights or {}))
        draft.altered += [narrowing.KEPT_CLOSED] * (rights != draft.wish.rights)
        draft.wish = Wish(rights, "exact")


def _require_original(importer: Importer, node: Node, item: Item, draft: Draft) -> None:
    saved, number = item.attributes[SAVED], split_id(item.id)[1]
    if number and number not in node.numbers:
        raise ItemError("REST cannot put a version back among its document's others.")
    version = draft.version
    is_same = bool(number) or values.fingerprint(node.state()) == values.fingerprint(saved["state"])
    if not is_same or (
        version and not importer.writer.versions.holds(node, number or node.newest, version)
    ):
        raise Conflict("Something else is at its place.")


def _recreated(importer: Importer, change: Change, draft: Draft) -> Written:
    item, writer = change.item, importer.writer
    if draft.subtype in nodes.PHYSICAL:
        raise ItemError(
            "It has left the recycle bin, and REST does not show a physical item's details."
        )
    if node := importer.places.document_of(change):
        node = writer.update(node, draft, previous_in(change, node))
    else:
        node = writer.create(draft)
        if shared.referred(item, shared.PREVIOUS_VERSION):
            draft.altered.append("Its earlier versions have left the recycle bin, and are lost.")
    if item.attributes[SAVED]["parts"] and not item.version_of:
        draft.altered.append("Its parts are not restored. Run the job again for them.")
    draft.notes.append("It was not in the recycle bin, so its audit trail starts anew.")
    return importer.result(node, node.newest if item.version_of else None, draft)


def _draft_of(importer: Importer, item: Item) -> Draft:
    server, attributes = importer.writer.server, item.attributes
    state = attributes[SAVED]["state"]
    *folders, _ = tree.split(item.path or "")
    draft = Draft(state["type"], state["name"], folders, is_exact=True)
    if (parent := shared.referred(item, shared.PARENT)) and importer.items.node_of(parent):
        draft.parent = int(parent)
    draft.description = state["description"]
    draft.origin = origin(server, item.created, item.modified, item.creator)
    if draft.subtype == nodes.URL:
        draft.origin["url"] = state["url"]
    if target := shared.referred(item, ORIGINAL):
        draft.origin["original_id"] = int(target)
    rights = {Who(kind, id): frozenset(held) for kind, id, held in state["rights"] or ()}
    draft.wish = Wish(rights, "exact")
    draft.categories = {int(id): held for id, held in state["categories"].items()}
    draft.classifications = state["classifications"]
    if server.settings["records_management"] and not item.version_of:
        details = {k: v for k, v in state["record"].items() if k in RECORD_DETAILS.values()}
        draft.record = details or {"class_id": None}
    if content := shared.content_of(item):
        name = attributes[shared.FILE_NAME]
        draft.version = Version(
            File(content, name, attributes[shared.MIME_TYPE]),
            attributes[shared.VERSION_COMMENT],
            origin(server, None, item.modified, None),
            attributes.get(shared.VERSION_MAJOR),
            renditions={
                each.name: File(each, f"{name}.{each.name}", "application/octet-stream")
                for each in shared.renditions_of(item)
            },
        )
    return draft
