"""The facts and the attachments of an email, from Outlook's MSG or from MIME."""

import email
import email.policy
import mimetypes
from dataclasses import dataclass, field
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

from connectors.adapters.opentext.uploads import File
from connectors.documents.vocabulary import CONTENT
from connectors.errors import ItemError
from connectors.item import Attachment
from connectors.values import Value

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
# By property of an MSG file, the header that it stands for.
_DISPLAYED = {0x0E04: "To", 0x0E03: "Cc", 0x0E02: "Bcc"}


@dataclass
class Email:
    # Subject, From, To, Cc, Bcc, SentDate and Body.
    facts: dict[str, Value]
    files: list[File] = field(default_factory=list)
    # The names of attachments that are no file, such as a message inside an MSG.
    embedded: list[str] = field(default_factory=list)


def parse(content: Attachment) -> Email:
    """Both parsers hold the whole message in memory."""
    data = b"".join(content.chunks())
    try:
        return _from_msg(data) if data.startswith(_COMPOUND_FILE) else _from_mime(data)
    # Neither names what it raises for a damaged file.
    except Exception as error:
        raise ItemError(f"It cannot be read as an email, in MSG or MIME: {error}") from None


def _from_msg(data: bytes) -> Email:
    from oxmsg import Message

    message = Message.load(data)
    headers = {name.title(): value for name, value in message.message_headers.items()}
    people = {
        n: headers.get(n) or message.properties.str_prop_value(p) for p, n in _DISPLAYED.items()
    }
    facts = {"Subject": message.subject, "From": message.sender, "SentDate": message.sent_date}
    found = Email(facts | people | {"Body": message.body})
    for each in message.attachments:
        if each.file_bytes is None:
            found.embedded.append(each.file_name or "a message")
        else:
            found.files.append(_file(each.file_bytes, each.file_name, each.mime_type or ""))
    return found


def _from_mime(data: bytes) -> Email:
    message: Any = email.message_from_bytes(data, policy=email.policy.default)
    facts = {name: str(message[name] or "") for name in ("Subject", "From", "To", "Cc", "Bcc")}
    if not any(facts.values()):
        raise ValueError("it has no subject, sender or recipient.")
    body = message.get_body(("plain", "html"))
    sent = parsedate_to_datetime(message["Date"]) if message["Date"] else None
    found = Email(facts | {"SentDate": sent, "Body": body.get_content() if body else ""})
    parts = [message]
    while parts:
        part = parts.pop(0)
        if part.get_content_maintype() == "multipart":
            parts[:0] = part.iter_parts()
        elif part.get_filename() or part.is_attachment() or part.get_content_maintype() != "text":
            found.files.append(_file(_bytes_of(part), part.get_filename(), part.get_content_type()))
    return found


def _bytes_of(part: Any) -> bytes:
    inner = part.get_payload(0) if part.is_multipart() else None
    return inner.as_bytes() if isinstance(inner, Message) else part.get_payload(decode=True)


def _file(data: bytes, name: str | None, mime_type: str) -> File:
    name = name or f"attachment{mimetypes.guess_extension(mime_type) or ''}"
    return File(Attachment(CONTENT, lambda: [data], len(data)), name, mime_type)
