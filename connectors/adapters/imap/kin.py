"""Threads in a delta. The other messages are not at hand then, so the server is asked for them."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from connectors.adapters.imap.fetching import Fetcher
from connectors.adapters.imap.folders import Place
from connectors.adapters.imap.session import Declined, Session
from connectors.adapters.imap.survey import Survey
from connectors.adapters.mail import items, mime, threads
from connectors.errors import ItemError
from connectors.item import Item, Unseen

_OWN, _ANSWERED = ["Message-ID"], ["In-Reply-To", "References"]
# A search reads a whole folder. Beyond so many, to fetch the fields of all messages costs less.
_MOST_SOUGHT = 500
# These keep a command within the 8,000 bytes that servers take.
_PER_SEARCH, _SEARCHABLE = 25, re.compile(r"[ !#-\[\]-~]{1,100}")


class Kin:
    def __init__(self, session: Session, survey: Survey) -> None:
        self.session, self.survey = session, survey

    def threaded(self, listing: Iterable[Item | Unseen]) -> Iterator[Item | Unseen]:
        """Give some messages the references that a whole scan would."""
        found = threads.threaded(self._with_ancestors(listing))
        return (each for each in found if isinstance(each, Unseen) or each.stamp)

    def _with_ancestors(self, listing: Iterable[Item | Unseen]) -> Iterator[Item | Unseen]:
        given, sought = set(), set()
        for each in listing:
            if isinstance(each, Item):
                given.add(each.id)
                sought.update(threads.ancestors(each))
            yield each
        yield from (each for each in self._search(_OWN, sought) if each.id not in given)

    def replies(self, places: Iterable[Place]) -> Iterator[str]:
        """The ids of the messages that may answer these, which are new or have moved."""
        keys = set()
        for (id, validity), group in groupby(sorted(places), lambda place: place[:2]):
            if folder := self.survey.folders.get(id):
                fetcher = Fetcher(self.session, folder, validity)
                found = _stubs(fetcher, (place.uid for place in group), _OWN)
                keys |= {key for each in found if (key := each.attributes.get("message_id"))}
        found = self._search(_ANSWERED, keys)
        return (each.id for each in found if keys.intersection(threads.ancestors(each)))

    def _search(self, fields: list[str], keys: Collection[str]) -> Iterator[Item]:
        """At least the messages that have one of the keys in one of the fields."""
        for id, contents in self.survey.contents.items():
            if keys and contents.uids:
                fetcher = Fetcher(self.session, self.survey.folders[id], contents.validity)
                matches = _matches(fetcher, fields, sorted(keys))
                uids = (uid for uid, _ in contents if matches is None or uid in matches)
                yield from _stubs(fetcher, uids, fields)


def _matches(fetcher: Fetcher, fields: list[str], keys: list[str]) -> set[int] | None:
    """None where any message may match."""
    if len(keys) > _MOST_SOUGHT:
        return None
    # A search is for part of a field, so what would need quoting or a charset can be left out.
    parts = [max(_SEARCHABLE.findall(key), key=len, default="") for key in keys]
    matches: set[int] = set()
    for start in range(0, len(parts), _PER_SEARCH):
        some = parts[start : start + _PER_SEARCH]
        terms = [f'HEADER {field} "{part}"' for part in some for field in fields]
        try:
            matches.update(fetcher.search("OR " * (len(terms) - 1) + " ".join(terms)))
        except Declined:
            return None
    return matches


def _stubs(fetcher: Fetcher, uids: Iterable[int], fields: list[str]) -> Iterator[Item]:
    """Items of just these headers, and without a stamp."""
    # The listing reports a folder that cannot be opened.
    with suppress(Declined):
        for uid, found in fetcher.each(uids, f"[HEADER.FIELDS ({' '.join(fields)})]"):
            if not isinstance(found, ItemError):
                id = str(Place(fetcher.folder.id, fetcher.validity, uid))
                message = mime.parse_head(found[b"BODY"])
                yield items.scanned(id, "", message, fetcher.folder.item, size=0)
