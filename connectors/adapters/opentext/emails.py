"""The facts and the attachments of an email, as Content Server's categories name them."""

from dataclasses import dataclass

from connectors.adapters.mail import formats, names
from connectors.adapters.opentext.uploads import File
from connectors.documents.vocabulary import CONTENT
from connectors.item import Attachment
from connectors.values import Value


@dataclass
class Email:
    # Subject, From, To, Cc, Bcc, SentDate and Body.
    facts: dict[str, Value]
    files: list[File]
    faults: list[str]


def parse(content: Attachment) -> Email:
    """Holds the message in memory, since each attachment would fetch it from the source again."""
    message = formats.parse(list(content.chunks()).copy)
    own, parts = message.facts, message.parts or []
    facts = {"Subject": own.get("subject", ""), "SentDate": own.get("sent"), "Body": message.text}
    facts["From"] = _person(own.get("from_name", ""), own.get("from_address", ""))
    for role in ("to", "cc", "bcc"):
        people = map(_person, own.get(f"{role}_names", ()), own.get(f"{role}_addresses", ()))
        facts[role.title()] = ", ".join(people)
    files = [
        File(Attachment(CONTENT, part.source), name, part.mime_type)
        for name, part in zip(names.of_parts(parts), parts, strict=True)
    ]
    return Email(facts, files, message.faults)


def _person(name: str, address: str) -> str:
    if name in ("", address) or not address:
        return address or name
    return f'"{name}" <{address}>' if "," in name else f"{name} <{address}>"
