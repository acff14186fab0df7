"""Add and remove versions. A check-out that a killed process has left is taken back first."""

from contextlib import suppress

from connectors.adapters.cmis import forms, items
from connectors.adapters.cmis.browser import NUXEO, Json
from connectors.adapters.cmis.tree import OBJECT_ID, Node, is_working_copy
from connectors.errors import Conflict, ItemError, Unsure
from connectors.values import Value


def release(node: Node) -> Node:
    """Cancel the account's check-out if that loses nothing. Raises Conflict for any other."""
    tree, own = node.tree, node.properties
    if not own.get("cmis:isVersionSeriesCheckedOut"):
        return node
    if is_working_copy(own):
        # Nuxeo's is the document itself, and any edit checks it out. It can stay so.
        last = node.history[-1]
        if (
            last is own
            or _metadata(node, own) != _metadata(node, last)
            or own["cmis:name"] != last["cmis:name"]
        ):
            return node
    else:
        holder = own.get("cmis:versionSeriesCheckedOutBy")
        if not tree.browser.is_account(holder):
            raise Conflict(f"It is checked out by {holder or 'somebody'}.")
        copy = tree.require(own["cmis:versionSeriesCheckedOutId"]).properties
        sums = {items.checksum_of(items.stream_of(node, each)) for each in (own, copy)}
        if len(sums) > 1 or _metadata(node, own) != _metadata(node, copy):
            raise Conflict(f"It is checked out by {holder}, with changes. Check it in, or cancel.")
    tree.browser.post("cancelCheckOut", own["cmis:versionSeriesCheckedOutId"])
    return tree.require(node.id)


def _metadata(node: Node, properties: Json) -> dict[str, Value]:
    held = node.tree.schema.values_of(properties, settable=True)
    # Alfresco gives a working copy an aspect of its own.
    return {id: value for id, value in held.items() if not id.startswith("cm:workingCopy")}


def check_in(node: Node, fields: forms.Fields, upload: forms.Upload | None) -> None:
    browser, own = node.tree.browser, node.properties
    if is_working_copy(own):
        if node.history[-1] is own:
            # Its content is in no version yet, and is not to be lost.
            browser.post("checkIn", node.object_id, {"major": "false"})
            browser.post("checkOut", node.object_id)
        browser.post("checkIn", node.object_id, fields, upload)
        return
    copy = browser.post("checkOut", node.object_id)["succinctProperties"][OBJECT_ID]
    try:
        # A check-in takes no change token. From here on, nobody else can add a version.
        if len(node.tree.require(node.id).history) != len(node.history):
            raise Conflict("It has just got another version on the target.")
        browser.post("checkIn", copy, fields, upload)
    except Unsure:
        raise
    except ItemError:
        with suppress(ItemError):
            browser.post("cancelCheckOut", copy)
        raise


def trim(node: Node, count: int) -> Node:
    """Remove the versions after the first `count`, newest first."""
    browser, later = node.tree.browser, node.history[count:]
    if not later:
        return node
    is_nuxeo = browser.product == NUXEO
    if is_nuxeo and not is_working_copy(node.properties):
        # Its document has content of its own, which only a cancelled check-out takes back.
        browser.post("checkOut", node.id)
    for version in reversed(later):
        if not (is_nuxeo and version[OBJECT_ID] == node.id):
            browser.post("delete", version[OBJECT_ID], {"allVersions": "false"})
    if is_nuxeo:
        browser.post("cancelCheckOut", node.id)
    return node.tree.require(node.id)
