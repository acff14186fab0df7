"""The nodes that go with an item: shortcuts, a compound's parts, and an email's attachments."""

from dataclasses import replace

from connectors.adapters.opentext import nodes, parts, tree
from connectors.adapters.opentext.access import Wish
from connectors.adapters.opentext.draft import Draft, Version
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.writer import Writer
from connectors.errors import Conflict, ItemError, Retry


def write(writer: Writer, node: Node, draft: Draft) -> None:
    for names in draft.shortcuts:
        try:
            _shortcut(writer, node, writer.folder_at(names), bool(draft.wish))
        except Retry:
            raise
        except ItemError as error:
            fault = f"Its shortcut in {tree.spell(names) or '/'} cannot be made. {error}"
            # Others need a folder, so it stays.
            if draft.subtype != nodes.FOLDER:
                raise ItemError(fault) from None
            draft.altered.append(fault)
    if draft.attachments:
        _attach(writer, node, draft)
    if draft.children is not None:
        _compose(writer, node, draft)


def _shortcut(
    writer: Writer, original: Node, folder: Node, is_closed: bool, *, is_part: bool = False
) -> int:
    """It shows the original's name, so it gets the original's permissions."""
    wish = Wish(original.rights or {}, "exact") if is_closed else None
    origin = {"original_id": original.id}
    draft = Draft(nodes.SHORTCUT, original["name"], parent=folder.id, origin=origin, wish=wish)
    if not (taken := writer.tree.child(folder.id, draft.name)):
        if is_part:
            return writer.create(replace(draft, description=parts.mark_of(folder))).id
        return writer.create_beside(draft).id
    held = writer.nodes.require(taken)
    if (held["type"], held["original_id"]) != (nodes.SHORTCUT, original.id):
        raise Conflict(f"Something else there has the name {draft.name!r}.")
    return writer.update(held, draft).id


def _attach(writer: Writer, email: Node, draft: Draft) -> None:
    path, code = f"v1/nodes/{email.id}/xrefs", writer.options["cross_reference_code"]
    known = parts.cross_references(writer.server, email, code)
    for file in draft.attachments:
        # Many emails have an image001.png, and their attachments share a folder.
        end = f" - {file.name}"
        name = draft.name[: tree.LONGEST_NAME - len(end)] + end
        version = Version(file, origin=draft.origin)
        part = _part_of(draft, email["parent_id"], name, version)
        part.categories = draft.categories
        id = _put(writer, email, part, writer.tree.child(email["parent_id"], name))
        if id not in known:
            query = {"xref_type": code, "xref_id": id, "comment": file.name}
            writer.session.request("POST", path, params=query)


def _compose(writer: Writer, compound: Node, draft: Draft) -> None:
    order = {}
    own = [each for each in writer.tree.listing(compound.id) if parts.is_part(each, compound)]
    if draft.master:
        master = _part_of(draft, compound.id, draft.name, draft.master)
        held = next((each["id"] for each in own if each["type"] != nodes.SHORTCUT), None)
        held = held or writer.tree.child(compound.id, draft.name)
        order[_put(writer, compound, master, held)] = 0
    for position, id in enumerate(dict.fromkeys(draft.children or ()), 1):
        order[_include(writer, compound, writer.nodes.require(id))] = position
    for other in [each for each in writer.tree.listing(compound.id) if each["id"] not in order]:
        if other["type"] == nodes.SHORTCUT and parts.is_part(other, compound):
            writer.session.send("DELETE", f"v2/nodes/{other['id']}")
        else:
            order[other["id"]] = len(order) + 1
    if order:
        listed = [{"id": id, "order": position} for id, position in order.items()]
        writer.session.send("PUT", f"{compound.url}/order", {"order": listed})


def _include(writer: Writer, compound: Node, child: Node) -> int:
    if child["parent_id"] == compound.id:
        return child.id
    if not writer.options["move_documents_to_compound"] or writer.is_bound(child):
        return _shortcut(writer, child, compound, is_closed=True, is_part=True)
    # If this write is taken back, the compound must not take the child along.
    writer.steps.append(("PUT", child.url, {"parent_id": child["parent_id"]}))
    writer.move(child, compound)
    writer.has_bound = True
    return child.id


def _put(writer: Writer, whole: Node, part: Draft, taken: int | None) -> int:
    """Somebody else's document can stand for the part if it is the same, and is left as it is."""
    part.description = parts.mark_of(whole)
    if not taken:
        return writer.create(part).id
    if parts.is_part((held := writer.nodes.require(taken)).properties, whole):
        return writer.update(held, part).id
    if held.versions and part.version and writer.versions.holds(held, held.newest, part.version):
        return held.id
    raise Conflict(f"Something else has the name of its part {part.name!r}.")


def _part_of(draft: Draft, parent: int, name: str, version: Version) -> Draft:
    part = Draft(nodes.DOCUMENT, name, parent=parent, version=version, wish=draft.wish)
    return replace(part, origin=draft.origin, user=draft.user)
