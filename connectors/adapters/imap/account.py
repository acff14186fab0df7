"""One connection to an account, and what is asked of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from connectors.adapters.imap import folders, messages, survey
from connectors.adapters.imap.folders import Place
from connectors.adapters.imap.kin import Kin
from connectors.adapters.imap.listing import Listing
from connectors.adapters.imap.session import Session
from connectors.adapters.mail import threads, vocabulary
from connectors.description import Description
from connectors.errors import ItemError, Stop
from connectors.item import Item, Unseen

# The ids of a delta are held in memory. With more, everything is listed.
MOST_CHANGES = 50_000


class Account:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, self.session = settings, Session(settings)
        self.attachment_items: bool = settings["attachment_items"]
        # The listing that follows a position goes by the same survey. Otherwise a message that
        # came during that scan and left before the next would be in neither position.
        self._surveyed: survey.Survey | None = None
        # As `shared_folders` last told them, for the scope of the scan that follows.
        self._shared: list[str] = []

    def shared_folders(self) -> list[str]:
        self._shared = folders.shared(self.session, self.settings)
        return self._shared

    def _survey(self) -> survey.Survey:
        taken = survey.take(self.session, self.settings)
        if lost := next((id for id in self._shared if id not in taken.folders), None):
            raise Stop(f"The folder {lost} is no longer shared, since the scan began. Scan again.")
        return taken

    def count_folders(self) -> int:
        return sum(bool(each.name) for each in folders.select(self.session, self.settings).values())

    def describe(self) -> Description:
        deferred = ["text"] if self.attachment_items else vocabulary.OF_THE_BODY
        return vocabulary.describe("imap", deferred, attachment_items=self.attachment_items)

    def position(self) -> str:
        self._surveyed = self._survey()
        return self._surveyed.position()

    def changed(self, since: str, until: str) -> set[str] | None:
        changes = dict(islice(survey.differences(since, until), MOST_CHANGES + 1))
        if len(changes) > MOST_CHANGES:
            return None
        places = {id: place for id in changes if (place := Place.of(id))}
        kin = Kin(self.session, self._surveyed or self._survey())
        replies = kin.replies(place for id, place in places.items() if changes[id])
        attached = (f"{id}/" for id in places if self.attachment_items)
        return {*changes, *replies, *attached}

    def scan(self) -> Iterator[Item | Unseen]:
        yield from threads.threaded(self._listing().everything())

    def rescan(self, ids: Iterator[str]) -> Iterator[Item | Unseen]:
        if (first := next(ids, None)) is None:
            self._surveyed = None
            return
        listing = self._listing()
        yield from Kin(self.session, listing.survey).threaded(listing.only(chain([first], ids)))

    def _listing(self) -> Listing:
        surveyed, self._surveyed = self._surveyed or self._survey(), None
        return Listing(self.session, surveyed, attachment_items=self.attachment_items)

    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        return messages.read(self.session, folders.select(self.session, self.settings), items)
