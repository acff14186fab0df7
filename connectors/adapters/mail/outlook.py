"""An Outlook message, by [MS-OXMSG]. The file is held in memory."""

import base64
from collections.abc import Iterator
from datetime import datetime
from email.header import Header
from email.utils import format_datetime
from io import BytesIO
from urllib.parse import quote

from olefile import DEFECT_INCORRECT, OleFileIO
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from connectors.adapters.mail import decoding, headers
from connectors.adapters.mail.message import CUT_TEXT, LONGEST_TEXT, Message, Part
from connectors.errors import ItemError
from connectors.values import Value

MIME_TYPE = "application/vnd.ms-outlook"
_SUBJECT, _SUBMITTED, _DELIVERED, _HEADERS = 0x0037, 0x0039, 0x0E06, 0x007D
_TEXT, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_MESSAGE_ID, _IN_REPLY_TO, _REFERENCES = 0x1035, 0x1042, 0x1039
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
# Each the best first. Inside Exchange, the last address is a directory's name for the person.
_SENDER_NAME, _SENDER_ADDRESS = (0x0042, 0x0C1A), (0x5D02, 0x5D01, 0x0065, 0x0C1F)
_NAME, _ADDRESS, _FILE_NAME = (0x3001,), (0x39FE, 0x3003), (0x3707, 0x3704, 0x3001)
_ROLE, _DATA, _DATA_TYPE, _CONTENT_ID = 0x0C15, 0x3701, 0x370E, 0x3712
# By role: its number, and the property that shows all their names.
_ROLES = {"to": (1, 0x0E04), "cc": (2, 0x0E03), "bcc": (3, 0x0E02)}
_EMBEDDED = "__substg1.0_3701000D"
# Where the properties start in their stream.
_IN_FILE, _IN_EMBEDDED, _IN_OTHERS = 32, 24, 8


def parse(data: bytes) -> Message:
    try:
        # By default, a file that was cut short would give its attachments cut short.
        with OleFileIO(BytesIO(data), raise_defects=DEFECT_INCORRECT) as file:
            root = Storage.from_ole(file)
        return _message(_Object(root, _IN_FILE))
    # Neither library names what it raises for a damaged file.
    except Exception as error:
        raise ItemError(f"It is damaged, or is no Outlook message ({error}).") from None


class _Object:
    """A message, a recipient or an attachment. One bad character does not spoil its texts."""

    def __init__(self, storage: Storage, offset: int, charset: str = "") -> None:
        self.storage, self.properties = storage, Properties(storage, offset)
        self._streams = {each.name: each.bytes_ for each in storage.streams}
        page = self.number(_CODE_PAGE) or self.number(_INTERNET_CODE_PAGE)
        self.charset = encoding_from_codepage(page) if page else charset

    def number(self, id: int) -> int | None:
        return self.properties.int_prop_value(id)

    def moment(self, id: int) -> datetime | None:
        moment = self.properties.date_prop_value(id)
        return moment and headers.instant(moment.isoformat())

    def data(self, id: int, type: int = 0x0102) -> bytes | None:
        return self._streams.get(f"__substg1.0_{id:04X}{type:04X}")

    def text(self, *ids: int) -> str:
        for id in ids:
            wide = (self.data(id, 0x001F) or b"").decode("utf-16-le", "replace")
            text = wide or decoding.to_text(self.data(id, 0x001E) or b"", self.charset)
            if text := text.rstrip("\0"):
                return text
        return ""

    def each(self, storages: Iterator[Storage]) -> list["_Object"]:
        return [_Object(storage, _IN_OTHERS, self.charset) for storage in storages]


def _message(own: _Object) -> Message:
    message = Message(_facts(own), mime_type=MIME_TYPE)
    page = own.number(_INTERNET_CODE_PAGE)
    markup = decoding.to_text(own.data(_HTML) or b"", encoding_from_codepage(page or 1252))
    text = own.text(_TEXT) or decoding.text_of_html(markup or own.text(_HTML))
    message.text, message.parts = text[:LONGEST_TEXT].replace("\r\n", "\n"), []
    if len(text) > LONGEST_TEXT:
        message.faults.append(CUT_TEXT)
    if not text and own.data(_RTF):
        message.faults.append("Its text is only in RTF, which `text` does not have.")
    for each in own.each(own.storage.iter_attachment_storages()):
        name, kind, data = each.text(*_FILE_NAME), each.text(_DATA_TYPE), each.data(_DATA)
        inner = next((s for s in each.storage.storages if s.name == _EMBEDDED), None)
        if inner and any(stream.name == "__properties_version1.0" for stream in inner.streams):
            embedded = _message(_Object(inner, _IN_EMBEDDED, own.charset))
            message.faults += embedded.faults
            name = embedded.facts.get("subject", name)
            kind, data = "message/rfc822", _as_mime(embedded)
        if data is None:
            message.faults.append(f"Its attachment {name!r} is no file, and stays in it.")
            continue
        id = each.text(_CONTENT_ID)
        # Outlook gives an id to other files as well.
        inline = bool(id) and f"cid:{id}" in (markup or own.text(_HTML) or text)
        kind = kind or "application/octet-stream"
        message.parts.append(Part(name, kind, [data].copy, len(data), inline, id))
    return message


def _facts(own: _Object) -> dict[str, Value]:
    """Only a message that came from the Internet has headers. They win, but for the subject."""
    facts: dict[str, Value] = {
        "from_name": own.text(*_SENDER_NAME),
        "from_address": own.text(*_SENDER_ADDRESS),
        "sent": own.moment(_SUBMITTED),
        **headers.lineage(own.text(_MESSAGE_ID), own.text(_IN_REPLY_TO), own.text(_REFERENCES)),
    }
    recipients = own.each(own.storage.iter_recipient_storages())
    for role, (number, shown) in _ROLES.items():
        chosen = [each for each in recipients if (each.number(_ROLE) or 1) & 0xF == number]
        people = [(each.text(*_NAME), each.text(*_ADDRESS)) for each in chosen]
        names = filter(None, map(str.strip, own.text(shown).split(";")))
        facts |= headers.listed(role, people or [(name, "") for name in names])
    facts |= headers.Headers(own.text(_HEADERS).encode()).facts()
    latest = {"subject": own.text(_SUBJECT), "received": own.moment(_DELIVERED)}
    return headers.known(facts | headers.known(latest))


def _as_mime(message: Message) -> bytes:
    """A message inside another is no file, so it is written out as one, the same each time."""
    facts = message.facts
    fields = {
        "From": _person(facts.get("from_name", ""), facts.get("from_address", "")),
        "Subject": _encoded(facts.get("subject", "")),
        "Date": format_datetime(facts["sent"]) if "sent" in facts else "",
        "Message-ID": f"<{_plain(facts['message_id'])}>" if "message_id" in facts else "",
    }
    for role in _ROLES:
        people = map(_person, facts.get(f"{role}_names", ()), facts.get(f"{role}_addresses", ()))
        fields[role.title()] = ",\n ".join(people)
    bodies = [("Content-Type: text/plain; charset=utf-8", message.text.encode())]
    for part in message.parts or ():
        name = part.name + ".eml" * (part.mime_type == "message/rfc822")
        head = f"Content-Disposition: attachment; filename*=utf-8''{quote(name, safe='')}"
        bodies.append((f"Content-Type: application/octet-stream\n{head}", b"".join(part.source())))
    text = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    # Base64 has no hyphen, so no part can hold the boundary.
    text += "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=part\n"
    for head, data in bodies:
        text += f"\n--part\n{head}\nContent-Transfer-Encoding: base64\n\n"
        text += base64.encodebytes(data).decode()
    return f"{text}\n--part--\n".replace("\n", "\r\n").encode()


def _person(name: str, address: str) -> str:
    return f"{_encoded(name)} <{_plain(address)}>".lstrip() if name or address else ""


def _encoded(text: str) -> str:
    return Header(" ".join(text.split()), "utf-8").encode() if text else ""


def _plain(text: str) -> str:
    return " ".join(text.replace("<", "").replace(">", "").split())
