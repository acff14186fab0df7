"""The target side of the adapter, for one transfer."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from connectors.adapters.database import content, ids, restoring
from connectors.adapters.database.deletion import Deletion
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.drafts import Draft, Drafter
from connectors.adapters.database.generations import generations
from connectors.adapters.database.holdings import Holdings
from connectors.adapters.database.keys import references_of
from connectors.adapters.database.layout import Layout
from connectors.adapters.database.loading import summary
from connectors.adapters.database.moving import movable
from connectors.adapters.database.schema import Table
from connectors.adapters.database.writer import Outcomes, Writer
from connectors.description import Description, Store
from connectors.errors import Conflict, ItemError, Retry, Stop
from connectors.item import Item
from connectors.text import escape
from connectors.writing import Change, Transfer, Written

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

_Fetch = Callable[[Holdings, Table, Sequence[str]], Mapping[str, Item]]
# More than a batch looks for. A plan looks for all items, and never writes.
_MOST_ABSENT = 20_000


class Destination:
    def __init__(self, database: "Database", transfer: Transfer | None) -> None:
        self.database = database
        self.transfer = transfer or Transfer("0", datetime.now(UTC), Description(), Store(""))
        database.mark = self.transfer.mark
        # What the open transaction holds.
        self.staged: list[str] = []
        self.touched: set[Table] = set()
        # What was looked for in vain before that transaction began.
        self._absent: deque[str] = deque(maxlen=_MOST_ABSENT)
        self._survey()

    def _survey(self) -> None:
        self.layout = Layout(self.database, self.transfer.source, self.transfer.unshaped)
        self.holdings = Holdings(self.database, self.layout, self.transfer.scripted)
        self.drafter = Drafter(self.layout, self.holdings.rows)
        self.writer = Writer(self.database, self.drafter, self.holdings)

    def _resurvey(self) -> None:
        self.holdings.forget()
        self.database.forget_tables()
        self._survey()

    def _catch_up(self) -> None:
        """Another runner may have created the tables since they were looked for."""
        if self.layout.planned and not self.database.writing:
            self._resurvey()

    # Looking.

    def find(self, wanted: Sequence[str]) -> dict[str, Item | ItemError]:
        self.database.note_predecessor()
        found = self._fetch(wanted, Holdings.find)
        if not self.database.writing:
            self._absent.extend(id for id in wanted if id not in found)
        return found

    def _look_again(self, changes: Sequence[Change]) -> None:
        """A runner that had lost its lease may have committed since the look. Its rows would be
        made twice where they get new keys. An item that has never had a link cannot be among them,
        so a first copy makes no query here."""
        absent = set(self._absent).difference(c.target_id for c in changes if not c.linked)
        self._absent.clear()
        found = self._fetch(list(absent), Holdings.find)
        if any(isinstance(each, Item) for each in found.values()):
            self.rollback()
            raise Retry("Rows have arrived since Motion looked for them, so it looks again.")

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        found = self._fetch([item.id for item in items], restoring.originals)
        return [found.get(item.id) or ItemError("The row is no longer there.") for item in items]

    def _fetch(self, wanted: Sequence[str], fetch: _Fetch) -> dict[str, Item | ItemError]:
        self._catch_up()
        found: dict[str, Item | ItemError] = {}
        if groups := self.holdings.rows.by_table(wanted):
            with self.database.looking():
                for table, group in groups.items():
                    try:
                        with self.database.savepoint():
                            found |= fetch(self.holdings, table, group)
                    except Rejected as error:
                        found |= dict.fromkeys(group, ItemError(f"Table {table.name}: {error}"))
        return found

    def digest(self, wanted: Sequence[str]) -> dict[str, str | ItemError]:
        if not (found := self.find(wanted)):
            return {}
        tables, digest = self.database.tables, self.holdings.digest
        with self.database.looking():
            return {
                id: item if isinstance(item, ItemError) else digest(tables[item.type], item)
                for id, item in found.items()
            }

    def compare(self, change: Change) -> list[str]:
        existing = change.existing
        if existing is None:
            return ["existence"]
        if self.layout.table(change.item.type).name != existing.type:
            return ["type"]
        links = _with_links(change, {change.item.id: existing.id})
        draft = self.drafter.draft(replace(change, target_id=existing.id, links=links))
        if not existing.whole:
            with self.database.looking():
                found = self.holdings.find(draft.table, [existing.id], full=True)
            existing = found.get(existing.id, existing)
        names = [name for name, _, _ in self.drafter.differences(draft, existing)]
        names += [name for r in draft.unlinked for name in draft.references[r] if name not in names]
        return names if draft.is_row else names + _side_differences(draft, existing)

    # Writing.

    def begin(self) -> None:
        if not self.database.may_create():
            return
        self._resurvey()
        if self.database.exists() and not self.layout.planned:
            return
        self.database.create_store()
        self.database.start_writing()
        try:
            self._resurvey()
            self.database.create(list(self.layout.planned.values()))
            self.database.commit()
        except Rejected as error:
            raise Stop(f"The tables cannot be created: {error}") from None
        finally:
            self.database.rollback()
        self._resurvey()

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        drafts = self._drafts(changes, cycle=False)
        outcomes = self._write(self.writer, [d for d in drafts if isinstance(d, Draft)])
        return [outcomes[draft] if isinstance(draft, Draft) else draft for draft in drafts]

    def _write(self, writer: Writer, drafts: Sequence[Draft]) -> Outcomes:
        moves = {draft: writer.as_move(draft) for draft in movable(self.holdings.rows, drafts)}
        tried = writer.write(list(moves.values()))
        outcomes: Outcomes = {
            d: tried[m] for d, m in moves.items() if isinstance(tried[m], Written)
        }
        outcomes |= writer.write([draft for draft in drafts if draft not in outcomes])
        self._stage(outcomes)
        return outcomes

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        self._catch_up()
        self.database.start_writing()
        self._absent.clear()
        restorer = restoring.Restorer(self.database, self.drafter, self.holdings)
        results: dict[str, Written | ItemError] = {}
        drafts = {}
        for change in changes:
            try:
                drafts[change.item.id] = restorer.draft(change)
            except ItemError as error:
                results[change.item.id] = error
        needs = {id: {to for _, to in d.change.item.references} for id, d in drafts.items()}
        for units in generations(needs):
            outcomes = self._write(restorer, [drafts[unit[0]] for unit in units if len(unit) == 1])
            for cycle in ([drafts[id] for id in unit] for unit in units if len(unit) > 1):
                outcomes |= self._write_cycle(restorer, cycle)
            results |= {draft.change.item.id: outcome for draft, outcome in outcomes.items()}
        return [results[change.item.id] for change in changes]

    def write_cycle(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        attempts = self._drafts(changes, cycle=True)
        drafts = [draft for draft in attempts if isinstance(draft, Draft)]
        for change, attempt in zip(changes, attempts, strict=True):
            if isinstance(attempt, ItemError):
                kind = Retry if isinstance(attempt, Retry) else ItemError
                shared = kind(f"Its cycle cannot be written. {change.item.id}: {attempt}")
                return [shared if isinstance(other, Draft) else other for other in attempts]
        outcomes = self._write_cycle(self.writer, drafts)
        return [outcomes[draft] for draft in drafts]

    def _write_cycle(self, writer: Writer, drafts: Sequence[Draft]) -> Outcomes:
        try:
            outcomes = writer.write_cycle(drafts)
        except Rejected as error:
            verdict = Conflict if isinstance(error.__cause__, Conflict) else ItemError
            return {draft: verdict(f"Its cycle cannot be written. {error}") for draft in drafts}
        self._stage(outcomes)
        return outcomes

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        self._catch_up()
        if not self.layout.existing:
            return [None] * len(items)
        self.database.start_writing()
        outcomes = Deletion(self.database, self.holdings).delete(items)
        self.staged += [item.id for item, error in zip(items, outcomes, strict=True) if not error]
        return outcomes

    def commit(self) -> dict[str, ItemError]:
        staged, touched = self.staged, self.touched
        self.staged, self.touched = [], set()
        self._absent.clear()
        try:
            # Before the commit, so that no crash leaves a sequence behind its table.
            for table in touched:
                self.database.advance_sequences(table)
        except Rejected as error:
            self.rollback()
            raise Stop(f"A sequence cannot be moved past the keys written: {error}") from None
        try:
            self.database.commit()
        except Rejected as error:
            self.rollback()
            return dict.fromkeys(staged, ItemError(f"The database refused the batch: {error}"))
        return {}

    def rollback(self) -> None:
        self.staged, self.touched = [], set()
        self.holdings.forget()
        self.database.rollback()

    def _stage(self, outcomes: Mapping[Draft, Written | ItemError]) -> None:
        for draft, outcome in outcomes.items():
            if isinstance(outcome, Written):
                self.staged.append(outcome.id)
                self.touched.add(draft.table)

    def _drafts(self, changes: Sequence[Change], cycle: bool) -> list[Draft | ItemError]:
        self._catch_up()
        if self.layout.planned:
            raise Stop("The target's tables are gone. Run the job again to create them.")
        self.database.start_writing()
        keyed = self._with_new_keys(changes, cycle) if self.drafter.keys.may_change else changes
        # After the keys are chosen: a commit that comes later still collides with them.
        self._look_again(changes)
        drafts: list[Draft | ItemError] = []
        for change in keyed:
            try:
                drafts.append(change if isinstance(change, ItemError) else self._draft(change))
            except ItemError as error:
                drafts.append(error)
        return drafts

    def _draft(self, change: Change) -> Draft:
        draft = self.drafter.draft(change)
        table = draft.table
        for name in change.retired:
            if (column := table.columns.match(name)) and column.nullable and not column.computed:
                draft.values.setdefault(column.name, None)
        # An item that brings no key leaves the one that the target gave it.
        if change.existing and (key := ids.key_of(table, change.existing.id)):
            draft.values = dict(zip(table.key, key, strict=True)) | draft.values
        return draft

    def _with_new_keys(self, changes: Sequence[Change], cycle: bool) -> list[Change | ItemError]:
        """Give each change its target id, and links to itself and to the rest of its cycle."""
        own = {change.item.id: change.target_id for change in changes if change.target_id}
        waiting = defaultdict(list)
        for change in changes:
            if not change.target_id and self.drafter.keys.generated(change):
                waiting[self.layout.table(change.item.type)].append(change.item.id)
        errors: dict[str, ItemError] = {}
        for table, group in waiting.items():
            try:
                with self.database.savepoint():
                    keys = self.database.new_keys(table, len(group))
                own |= {id: ids.row_id(table, [key]) for id, key in zip(group, keys, strict=True)}
            except Rejected as error:
                errors |= dict.fromkeys(
                    group, ItemError(f"Table {table.name} gave no key: {error}")
                )

        def linked(change: Change) -> Change:
            id = change.item.id
            inside = own if cycle else {id: own[id]} if id in own else {}
            return replace(change, target_id=own.get(id), links=_with_links(change, inside))

        # A member whose key is made of references has an id only once those are known.
        for change in changes if cycle else ():
            if change.item.id not in own:
                with suppress(ItemError):
                    if placed := self.drafter.place(linked(change)):
                        own[change.item.id] = placed
        return [errors.get(change.item.id) or linked(change) for change in changes]


def _with_links(change: Change, more: Mapping[str, str]) -> dict[str, str]:
    links = ((to, more.get(to) or change.links.get(to)) for _, to in references_of(change))
    return {to: link for to, link in links if link}


def _side_differences(draft: Draft, existing: Item) -> list[str]:
    wanted = content.reference_rows(draft.change.item.references, draft.change.links)
    held = existing.attributes.get(content.REFERENCES, [])
    # A reference without a link is compared by its source id alone.
    same = len(wanted) == len(held) and all(
        ours[:2] == theirs[:2] and ours[2] in (None, theirs[2])
        for ours, theirs in zip(wanted, held, strict=True)
    )
    names = [] if same else ["references"]
    checksums = [[escape(n), summary(data)] for n, data in draft.attachments]
    if checksums != existing.attributes.get(content.ATTACHMENTS, []):
        names.append("attachments")
    return names
