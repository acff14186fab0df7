"""Which message a reply answers, found across folders in flat memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from connectors import values
from connectors.adapters.mail.vocabulary import MESSAGE, REPLIES_TO
from connectors.documents.vocabulary import PARENT, referred
from connectors.item import Item, Reference, Unseen
from connectors.spool import open_spool

# Before the part of a stamp that stands for the answered message.
_ANSWERS = "|re:"
_SCHEMA = """
CREATE TABLE message (key, folder, id, PRIMARY KEY (key, folder, id)) WITHOUT ROWID;
CREATE TABLE reply (record);
"""
_IN_FOLDER = "SELECT id FROM message WHERE key = ? AND folder = ? ORDER BY id LIMIT 1"
_ANYWHERE = "SELECT id FROM message WHERE key = ? ORDER BY folder, id LIMIT 1"


def threaded(listing: Iterable[Item | Unseen]) -> Iterator[Item | Unseen]:
    """Pass a whole scan on. Replies come last, each with a reference to its nearest ancestor that
    is there, and a stamp that tells which. Of several copies, the one in its own folder counts."""
    with closing(open_spool(_SCHEMA)) as spool:
        for item in listing:
            if isinstance(item, Item) and item.type == MESSAGE:
                if key := item.attributes.get("message_id"):
                    row = map(values.dumps, (key, referred(item, PARENT), item.id))
                    spool.execute("INSERT INTO message VALUES (?, ?, ?)", list(row))
                if ancestors(item):
                    spool.execute("INSERT INTO reply VALUES (?)", [values.dumps(item.record())])
                    continue
            yield item
        for (record,) in spool.execute("SELECT record FROM reply"):
            reply = Item.from_record(values.loads(record))
            folder = values.dumps(referred(reply, PARENT))
            for key in map(values.dumps, ancestors(reply)):
                found = spool.execute(_IN_FOLDER, [key, folder]).fetchone()
                if found := found or spool.execute(_ANYWHERE, [key]).fetchone():
                    answer(reply, values.loads(found[0]))
                    break
            yield reply


def ancestors(item: Item) -> list[str]:
    """The Message-IDs that it may answer, the nearest first."""
    facts = item.attributes
    named = [facts.get("in_reply_to"), *reversed(facts.get("ancestors", ()))]
    return [key for key in named if key and key != facts.get("message_id")]


def answer(reply: Item, id: str) -> None:
    reply.references.append(Reference(REPLIES_TO, id))
    reply.stamp += _ANSWERS + values.fingerprint(id)[:16]


def own_stamp(item: Item) -> str:
    """As the source gave it."""
    return item.stamp.partition(_ANSWERS)[0]
