"""Keep a node that is already there from being more open than its source."""

from collections.abc import Iterable
from contextlib import suppress

from connectors.adapters.opentext import access, ladder
from connectors.adapters.opentext.draft import Draft
from connectors.adapters.opentext.members import Unknown
from connectors.adapters.opentext.nodes import Node, Rights
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.writer import Writer
from connectors.documents import narrowing
from connectors.documents.permissions import EVERYONE, Entry
from connectors.documents.vocabulary import version_id
from connectors.errors import ItemError, Retry
from connectors.writing import Change


def narrow(server: Server, node: Node, ceiling: Iterable[Entry]) -> str:
    """Take away what the entries do not allow, and add nothing. Gives a sentence if it had to."""
    try:
        rights = _left(server, node, ceiling)
        if not server.access.set(node, rights):
            return ""
        if not access.beyond(server.nodes.require(node.id).rights or {}, rights):
            return narrowing.NARROWED
    except Retry:
        raise
    except ItemError as error:
        return f"{narrowing.STILL_OPEN} {error}"
    return narrowing.STILL_OPEN


def exceeds(server: Server, node: Node, ceiling: Iterable[Entry]) -> bool:
    """True also where the account cannot read the node's permissions."""
    return node.rights is None or bool(access.beyond(node.rights, _left(server, node, ceiling)))


def _left(server: Server, node: Node, ceiling: Iterable[Entry]) -> Rights:
    # The account keeps what it has, to complete the update later.
    allowed = {server.session.account["id"]: ladder.ALL}
    for entry in ceiling:
        with suppress(Unknown):
            id = 0 if entry.kind == EVERYONE else server.members.id_of(entry.name, entry.kind)
            allowed.setdefault(id, ladder.permissions_for(entry)[0])
    return access.within(node.rights or {}, allowed)


def require_open_versions(writer: Writer, node: Node, draft: Draft, change: Change) -> None:
    """A node's permissions go for all its versions. Only the minor ones are kept from readers."""
    if not (change.open_versions and draft.version and draft.wish and draft.wish.form == "list"):
        return
    held = _readers(node.rights or {})
    coming = _readers(draft.wish.rights) - held - {writer.session.account["id"]}
    if coming and 0 not in held:
        fit = change.open_versions()
        narrowing.require_none_closed(
            [
                node.version(number)["version_number_name"]
                for number in node.numbers
                if not (node.is_minor(number) or version_id(str(node.id), number) in fit)
                and not writer.versions.holds(node, number, draft.version)
            ]
        )


def _readers(rights: Rights) -> set[int]:
    """Public access has id 0."""
    return {who.id for who, given in rights.items() if "see_contents" in given}
