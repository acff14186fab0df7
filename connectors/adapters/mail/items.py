"""Folders, messages and their attachments as items.

Each has an empty `acl`, which lets nobody in: mail is private, whatever the mode of its file.
"""

from collections.abc import Iterator
from dataclasses import replace

from connectors.adapters.mail import names
from connectors.adapters.mail.headers import known
from connectors.adapters.mail.message import Message, Source
from connectors.adapters.mail.vocabulary import (
    ATTACHED_TO,
    ATTACHMENT,
    MESSAGE,
    OF_THE_BODY,
)
from connectors.documents.permissions import ACL
from connectors.documents.vocabulary import CONTENT, FILE_NAME, FOLDER, MIME_TYPE, PARENT
from connectors.enclosed import INSIDE
from connectors.errors import ItemError
from connectors.item import Attachment, Item, Reference
from connectors.values import Value

_INHERITED = ("subject", "from_address", "message_id", "sent")


def folder(id: str, path: str, parent: Item | None) -> Item:
    """`path` starts with a slash."""
    references = [Reference(PARENT, parent.id)] if parent else []
    name = path.rpartition("/")[2]
    return Item(id, FOLDER, name, FOLDER, path, attributes={ACL: []}, references=references)


def scanned(
    id: str, stamp: str, message: Message, parent: Item | None, name: str = "", **own: Value
) -> Item:
    """A message as a scan gives it, but for its thread.

    `own` is what the store knows: `size`, and any of `flags`, `labels` and `received`. Without a
    `name` it gets one that is the same for as long as its id is.
    """
    facts = message.facts | known(own) | {MIME_TYPE: message.mime_type, ACL: []}
    if message.parts is not None:
        facts |= _of_the_body(message)
    moment = facts.get("sent") or facts.get("received")
    name = name or names.of_message(id, moment, facts.get("subject", ""))
    return Item(
        id,
        MESSAGE,
        name,
        stamp,
        path=f"{parent.path if parent else ''}/{name}",
        modified=moment,
        created=moment,
        creator=facts.get("from_address"),
        attributes=facts,
        references=[Reference(PARENT, parent.id)] if parent else [],
        size=facts["size"],
        deferred=list(OF_THE_BODY) if message.parts is None else ["text"],
    )


def _of_the_body(message: Message) -> dict[str, Value]:
    listed = names.of_parts(message.parts or ())
    return known({"attachment_names": listed, "faults": message.faults})


def in_full(item: Item, message: Message, original: Source) -> Item:
    """A scanned message with its text, its original bytes and the files that are in them."""
    parts = message.parts or []
    inside = zip(names.of_parts(parts), parts, strict=True)
    return replace(
        item,
        attributes=item.attributes | _of_the_body(message) | known({"text": message.text}),
        attachments=[
            Attachment(CONTENT, original, item.size),
            *(Attachment(INSIDE + name, part.source) for name, part in inside),
        ],
    )


def attached(item: Item, message: Message) -> Iterator[Item]:
    """The attachments of a scanned message as items of their own, in the message's folder."""
    parts = message.parts or []
    facts = {name: item.attributes.get(name) for name in _INHERITED}
    folders = [reference for reference in item.references if reference.type == PARENT]
    for number, (own, part) in enumerate(zip(names.of_parts(parts), parts, strict=True), 1):
        name = names.beside(item.name, own)
        more = {FILE_NAME: own, MIME_TYPE: part.mime_type, "content_id": part.content_id}
        yield replace(
            item,
            id=f"{item.id}/{number}",
            type=ATTACHMENT,
            name=name,
            path=f"{(item.path or '').rpartition('/')[0]}/{name}",
            attributes=known(facts | more) | {"inline": part.inline, ACL: []},
            references=[*folders, Reference(ATTACHED_TO, item.id)],
            size=part.size,
            deferred=None,
        )


def message_id_of(item: Item) -> str:
    """The id of the message's item, for that item or one from `attached`."""
    return item.id.rpartition("/")[0] if item.type == ATTACHMENT else item.id


def attachment_in_full(item: Item, message: Message) -> Item:
    parts, number = message.parts or [], int(item.id.rpartition("/")[2])
    if number > len(parts):
        raise ItemError("Its message no longer has this attachment.")
    return replace(item, attachments=[Attachment(CONTENT, parts[number - 1].source)])
