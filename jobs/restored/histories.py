"""Link the versions that lost executions have added to documents which the backup knows.

A run takes those for edits on the target. It would wait for ever, or add them a second time.
"""

from collections.abc import Sequence
from contextlib import suppress

from connectors.documents.vocabulary import PREVIOUS_VERSION, referred, split_version
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import unescape
from jobs.models import JobItem
from jobs.restored.finding import Finder
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import LinkState
from jobs.run.rows import Row


class Histories(Finder):
    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        super().__init__(run, rows)
        # By source id, the target's versions of a document that has changed there, oldest first.
        self.held: dict[str, list[str]] = {}

    def link(self, lease: Lease) -> None:
        for row in self.rows:
            if document := row.source.version_of:
                row.change = self._change(row)
                if document not in self.held:
                    self.held[document] = self._versions(row, self.links.referred.get(document))
                self._find_version(row, self.held[document])
        # A version is written only into a document that is as its link has it.
        linked = (row for row in self.rows if row.link and not row.source.version_of)
        self.decide(documents := [r for r in linked if r.source.type not in self.run.containers])
        for row in documents:
            is_same = row.link and row.status == JobItem.Status.VALIDATED and not row.action
            if is_same and row.change.existing:
                self._take(row, row.change.existing)
        self._store(lease)

    def _versions(self, row: Row, document: LinkState | None) -> list[str]:
        if document is None:
            return []
        now = self.target.find([id := unescape(document.target_id)]).get(id)
        if now is None and not self.target.capabilities.chooses_ids:
            # A lost execution may have moved it.
            with suppress(ItemError):
                id = split_version(self.target.place(row.change) or id)[0]
                now = self.target.find([id]).get(id)
        if not isinstance(now, Item) or now.stamp == document.target_stamp:
            return []
        return [each.id for each in self.target.versions(id) if each.id != id]

    def _find_version(self, row: Row, held: list[str]) -> None:
        """The first of the same content that follows the version before it."""
        if not held or (row.link and _is_in(held[0], row.link)):
            return None
        previous = referred(row.source, PREVIOUS_VERSION)
        if previous and previous not in self.links.arrived:
            return None
        if previous and (before := self.links.arrived[previous]) in held:
            held = held[held.index(before) + 1 :]
        linked = self.links.at(map(self.run.place_of, held))
        free = [id for id in held if self.run.place_of(id) not in linked]
        for id in free if free and complete(self.run, [row]) else ():
            if copy := self._as_copy(row, id):
                return self._take(row, copy)
        return None

    def _is_own(self, row: Row, copy: Item) -> bool:
        document = self.links.referred.get(row.source.version_of or "", row.link)
        return bool(document and document.created and _is_in(copy.id, document))


def _is_in(id: str, link: LinkState) -> bool:
    """Whether both are of one document on the target."""
    return split_version(id)[0] == split_version(unescape(link.target_id))[0]
