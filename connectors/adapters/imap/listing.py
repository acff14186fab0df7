"""The folders and messages of a survey as items: all of them, or those that are asked for."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import islice

from connectors import values
from connectors.adapters.imap import messages
from connectors.adapters.imap.fetching import BATCH, Downloads, Fetcher, Gone
from connectors.adapters.imap.folders import Place
from connectors.adapters.imap.session import Declined, Fields, Session
from connectors.adapters.imap.survey import WINDOW, Contents, Survey, cannot_open
from connectors.adapters.mail import items, mime
from connectors.adapters.mail.message import Message
from connectors.errors import ItemError
from connectors.item import Item, Unseen
from connectors.spool import open_spool

_SCHEMA = "CREATE TABLE seen (key PRIMARY KEY, copies) WITHOUT ROWID"
_COPIES = "SELECT coalesce(max(copies), 0) FROM seen WHERE key = ?"
_ADD = "REPLACE INTO seen VALUES (?, ?)"


class Listing:
    def __init__(self, session: Session, survey: Survey, *, attachment_items: bool) -> None:
        self.session, self.survey, self.attachment_items = session, survey, attachment_items

    def everything(self) -> Iterator[Item | Unseen]:
        for id, folder in self.survey.folders.items():
            if folder.item:
                yield folder.item
            yield from self._messages(id, None)

    def only(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        folders, contents = self.survey.folders, self.survey.contents
        wanted: dict[str, set[int]] = {}
        for id in ids:
            if id in folders and (item := folders[id].item):
                yield item
            elif (place := Place.of(id)) and place.folder in contents:
                there = contents[place.folder]
                if there.fault or there.validity == place.validity:
                    wanted.setdefault(place.folder, set()).add(place.uid)
        for id, uids in wanted.items():
            yield from self._messages(id, uids.intersection(uid for uid, _ in contents[id]))

    def _messages(self, id: str, wanted: Collection[int] | None) -> Iterator[Item | Unseen]:
        contents = self.survey.contents[id]
        fetcher, fault = Fetcher(self.session, self.survey.folders[id], contents.validity), ""
        try:
            if wanted is None or wanted:
                yield from self._from(fetcher, contents, wanted)
        except Declined as refusal:
            fault = cannot_open(id, refusal)
        if fault := fault or contents.fault:
            yield Unseen(f"{id};", fault, prefix=True)

    def _from(
        self, fetcher: Fetcher, contents: Contents, wanted: Collection[int] | None
    ) -> Iterator[Item | Unseen]:
        # A copy's name depends on those before it, so they are listed with it.
        needed = None if wanted is None else _with_lookalikes(fetcher, contents, wanted)
        rest = ((uid, flags) for uid, flags in contents if needed is None or uid in needed)
        with closing(open_spool(_SCHEMA)) as seen:
            # The flags are the survey's, so that the next one tells if they have changed.
            while flags := dict(islice(rest, BATCH)):
                for uid, found in self._parsed(fetcher, flags):
                    place = Place(fetcher.folder.id, contents.validity, uid)
                    if isinstance(found, ItemError):
                        yield from _in_place_of(place, fetcher, found)
                        continue
                    key = messages.key_of(*found)
                    # The name does without the UID, and so outlasts a new UIDVALIDITY.
                    [(earlier,)] = seen.execute(_COPIES, [key])
                    seen.execute(_ADD, [key, earlier + 1])
                    name = messages.name_of(*found, f"{key}.{earlier}" if earlier else key)
                    item = messages.scanned(place, fetcher.folder, *found, name, flags[uid])
                    yield item
                    for number, each in enumerate(items.attached(item, found[0]), 1):
                        each.stamp = f"{key}/{number}:{values.fingerprint(name)[:16]}"
                        yield each

    def _parsed(
        self, fetcher: Fetcher, uids: Iterable[int]
    ) -> Iterator[tuple[int, tuple[Message, Fields] | ItemError]]:
        if self.attachment_items:
            for uid, whole in Downloads().fetch(fetcher, uids):
                if isinstance(whole, ItemError):
                    yield uid, whole
                else:
                    yield uid, (mime.parse(whole.source), whole.fields)
            return
        for uid, head in fetcher.each(uids, "[HEADER]"):
            if isinstance(head, ItemError):
                yield uid, head
            else:
                yield uid, (mime.parse_head(head[b"BODY"]), head)


def _with_lookalikes(fetcher: Fetcher, contents: Contents, wanted: Collection[int]) -> set[int]:
    """Those too of which a wanted message may be a copy. Newest first, so one pass finds them."""
    needed, outlines, last = set(wanted), set(), max(wanted)
    uids = array("L", (uid for uid, _ in contents if uid <= last))
    for start in reversed(range(0, len(uids), WINDOW)):
        window = uids[start : start + WINDOW]
        found = fetcher.fetch(f"{window[0]}:{window[-1]}", "INTERNALDATE RFC822.SIZE")
        for uid in sorted(found, reverse=True):
            # As the server spells them, which saves parsing a date for each message.
            outline = found[uid].get(b"INTERNALDATE"), found[uid].get(b"RFC822.SIZE")
            if uid in wanted or outline in outlines:
                needed.add(uid)
                outlines.add(outline)
    return needed


def _in_place_of(place: Place, fetcher: Fetcher, fault: ItemError) -> Iterator[Item | Unseen]:
    if isinstance(fault, Gone):
        # It may have moved to where the survey does not have it. The next scan sees both ends.
        item = items.scanned(str(place), "gone", Message({}), fetcher.folder.item, size=0)
        item.sketch = True
        yield item
    else:
        reason = f"{place}: {fault}"
        yield from (Unseen(str(place), reason), Unseen(f"{place}/", reason, prefix=True))
