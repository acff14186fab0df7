"""The types, attributes and references of mail, wherever it is kept."""

from collections.abc import Collection
from dataclasses import replace

from connectors.description import Attribute, Description, ItemType, ReferenceType
from connectors.documents import permissions
from connectors.documents.vocabulary import CHILD, FILE_NAME, FOLDER, MIME_TYPE, PARENT

MESSAGE, ATTACHMENT = "message", "attachment"
REPLIES_TO, REPLY = "replies_to", "reply"
ATTACHED_TO, ATTACHED = "attached_to", "attached"
# The headers that name several people, and how their attributes start.
RECIPIENTS = {"to": "to", "cc": "cc", "bcc": "bcc", "reply-to": "reply_to"}
# The attributes that the headers do not tell.
OF_THE_BODY = ("text", "attachment_names", "faults")


def _texts(*names: str, multiple: bool = False) -> list[Attribute]:
    return [Attribute(name, "text", multiple) for name in names]


_PEOPLE = [f"{role}_{part}" for role in RECIPIENTS.values() for part in ("addresses", "names")]
_SHARED = [
    *_texts("subject", "from_address", "message_id", MIME_TYPE),
    Attribute("sent", "datetime"),
    permissions.ATTRIBUTE,
]
_MESSAGE = [
    *_SHARED,
    *_texts("from_name", "in_reply_to", "thread", "text"),
    *_texts(*_PEOPLE, "ancestors", "headers", "flags", "labels", multiple=True),
    *_texts("attachment_names", "faults", multiple=True),
    Attribute("received", "datetime"),
    Attribute("size", "integer"),
]
_ATTACHMENT = [*_SHARED, *_texts(FILE_NAME, "content_id"), Attribute("inline", "boolean")]


def describe(system: str, deferred: Collection[str], *, attachment_items: bool) -> Description:
    """`deferred` are those attributes of a message that the source's scans leave out."""
    message = [replace(each, deferred=each.name in deferred) for each in _MESSAGE]
    types = [ItemType(FOLDER, [permissions.ATTRIBUTE], container=True), ItemType(MESSAGE, message)]
    references = [
        ReferenceType(PARENT, strong=True),
        ReferenceType(CHILD, reverse_of=PARENT),
        ReferenceType(REPLIES_TO),
        ReferenceType(REPLY, reverse_of=REPLIES_TO),
    ]
    if attachment_items:
        types.append(ItemType(ATTACHMENT, _ATTACHMENT))
        references += [ReferenceType(ATTACHED_TO), ReferenceType(ATTACHED, reverse_of=ATTACHED_TO)]
    # `private` asks that a root which is made for them be closed too: their names tell subjects.
    return Description(types, references, {"system": system, "private": True})
