"""A message on the server as an item."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

from connectors import values
from connectors.adapters.imap.fetching import Download, Downloads, Fetcher, Gone
from connectors.adapters.imap.folders import Folder, Place
from connectors.adapters.imap.session import Declined, Fields, Session
from connectors.adapters.imap.survey import cannot_open, flags_of
from connectors.adapters.mail import items, mime, names, threads
from connectors.adapters.mail.headers import instant
from connectors.adapters.mail.message import Message
from connectors.adapters.mail.vocabulary import ATTACHMENT, REPLIES_TO
from connectors.documents.vocabulary import FOLDER, referred
from connectors.errors import ItemError
from connectors.item import Item


def key_of(message: Message, fields: Fields) -> str:
    """What stays the same in any folder and under any UID."""
    facts = [message.facts.get(n) for n in ("message_id", "from_address", "sent", "subject")]
    return values.fingerprint([*facts, *outline(fields)])


def outline(fields: Fields) -> tuple[int, datetime | None]:
    """The size and the time of arrival, which a server knows without opening the message."""
    arrival = (fields.get(b"INTERNALDATE") or b"").decode(errors="replace")
    return int(fields.get(b"RFC822.SIZE") or 0), instant(arrival)


def name_of(message: Message, fields: Fields, unique: str) -> str:
    moment = message.facts.get("sent") or outline(fields)[1]
    return names.of_message(unique, moment, message.facts.get("subject", ""))


def scanned(
    place: Place, folder: Folder, message: Message, fields: Fields, name: str, flags: str
) -> Item:
    size, received = outline(fields)
    stamp = f"{key_of(message, fields)}:{values.fingerprint([name, flags])[:16]}"
    own = {"size": size, "received": received, "flags": flags.split()}
    return items.scanned(str(place), stamp, message, folder.item, name, **own)


def read(
    session: Session, folders: Mapping[str, Folder], asked: Sequence[Item]
) -> Iterator[Item | ItemError]:
    places = {item.id: place for item in asked if (place := Place.of(item.id))}
    found = _download(session, folders, set(places.values()))
    for item in asked:
        if item.type == FOLDER:
            gone = ItemError("The folder was deleted or renamed after the scan.")
            yield item if item.id in folders else gone
        elif isinstance(download := found[place := places[item.id]], ItemError):
            yield download
        else:
            yield _in_full(item, place, folders[place.folder], download)


def _download(
    session: Session, folders: Mapping[str, Folder], wanted: Iterable[Place]
) -> dict[Place, Download | ItemError]:
    downloads, found = Downloads(), dict[Place, Download | ItemError]()
    for (id, validity), group in groupby(sorted(wanted), lambda place: place[:2]):
        places = list(group)
        if id not in folders or not folders[id].name:
            found |= {place: Gone() for place in places}
            continue
        fetcher = Fetcher(session, folders[id], validity)
        try:
            for uid, download in downloads.fetch(fetcher, [place.uid for place in places]):
                found[Place(id, validity, uid)] = download
        except Declined as refusal:
            found |= {p: ItemError(cannot_open(id, refusal)) for p in places if p not in found}
    return found


def _in_full(item: Item, place: Place, folder: Folder, download: Download) -> Item | ItemError:
    message, fields = mime.parse(download.source), download.fields
    now = scanned(place, folder, message, fields, item.name, flags_of(fields))
    if item.type == ATTACHMENT:
        # Its stamp and name are the scan's, since nothing about it can change.
        for each in items.attached(now, message):
            if each.id == item.id:
                each.stamp, each.name, each.path = item.stamp, item.name, item.path
                return items.attachment_in_full(each, message)
        return ItemError("Its message no longer has this attachment.")
    if answered := referred(item, REPLIES_TO):
        threads.answer(now, answered)
    now.size = download.size
    return items.in_full(now, message, download.source)
