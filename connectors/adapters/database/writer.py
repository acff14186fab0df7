"""Write drafts in bulk, read them back, and keep each failure to its own row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from connectors.adapters.database import content, ids, loading, parents
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.drafts import Draft, Drafter
from connectors.adapters.database.fitting import shown
from connectors.adapters.database.holdings import Holdings
from connectors.adapters.database.keys import references_of
from connectors.adapters.database.schema import Table
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.text import escape
from connectors.values import fingerprint
from connectors.writing import Written

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

Outcomes = dict[Draft, Written | ItemError]


class Writer:
    def __init__(self, database: "Database", drafter: Drafter, holdings: Holdings) -> None:
        self.database = database
        self.drafter = drafter
        self.holdings = holdings

    def write(self, drafts: Sequence[Draft]) -> Outcomes:
        outcomes: Outcomes = {}
        for group in _by_table(drafts).values():
            outcomes |= self._isolating(sorted(group, key=_occurrence))
        return outcomes

    def write_cycle(self, drafts: Sequence[Draft]) -> Outcomes:
        """Raises Rejected, and leaves nothing, unless all can be written."""
        with self.database.savepoint():
            outcomes = self._attempt(drafts, cycle=drafts)
            for draft, outcome in outcomes.items():
                if isinstance(outcome, ItemError):
                    raise Rejected(f"{draft.change.item.id}: {outcome}") from outcome
            return outcomes

    def as_move(self, draft: Draft) -> Draft:
        """An update of the former row. The draft itself stays as it is, in case that fails."""
        change = replace(draft.change, existing=draft.change.former)
        return replace(draft, change=change, values=dict(draft.values), unresolved=[])

    def _isolating(self, drafts: Sequence[Draft]) -> Outcomes:
        """Write all at once. If that is rejected, halve until the rows at fault stand alone."""
        try:
            with self.database.savepoint():
                return self._attempt(drafts)
        except Rejected as error:
            if len(drafts) == 1:
                return {drafts[0]: self._diagnose(drafts[0], error)}
        half = len(drafts) // 2
        return self._isolating(drafts[:half]) | self._isolating(drafts[half:])

    def _diagnose(self, draft: Draft, error: Rejected) -> ItemError:
        if draft.key and not draft.change.existing:
            id = ids.row_id(draft.table, draft.key)
            if self.holdings.find(draft.table, [id]):
                return Conflict(f"{id} is already on the target.")
        return ItemError(f"Table {draft.table.name} refused the row: {error}")

    def _attempt(self, drafts: Sequence[Draft], cycle: Sequence[Draft] = ()) -> Outcomes:
        database, groups = self.database, _by_table(drafts)
        outcomes: Outcomes = {}
        before: dict[Draft, Item] = {}
        for table, group in groups.items():
            outcomes |= parents.settle(database, table, group, cycle)
            outcomes |= self._guard(table, group, before)
        if cycle and outcomes:
            return outcomes
        groups = _by_table(draft for draft in drafts if draft not in outcomes)
        stored: dict[Draft, Item] = {}
        with database.checking_constraints(list(groups), updates=bool(before)):
            if cycle:
                self._insert_linked([d for d in cycle if d.key and d not in before])
            for table, group in groups.items():
                keyed = [draft for draft in group if draft.key]
                if not cycle:
                    database.insert(table, [d.writable for d in keyed if d not in before])
                self._update(table, [draft for draft in keyed if draft in before], before)
                stored |= self._append(table, [draft for draft in group if not draft.key], before)
        for table, group in groups.items():
            stored |= self._read_back(table, [draft for draft in group if draft.key])
        self._write_sides(stored, before)
        for table, group in groups.items():
            self.holdings.complete(table, {stored[draft].id: stored[draft] for draft in group})
        return outcomes | {draft: self._written(draft, item) for draft, item in stored.items()}

    def _insert_linked(self, drafts: Sequence[Draft]) -> None:
        """A chain goes in its order, so that a trigger finds the rows that a new one refers to."""
        places = {draft.change.item.id: place for place, draft in enumerate(drafts)}
        ends = ((n, to) for n, d in enumerate(drafts) for _, to in references_of(d.change))
        rows = [(draft.table, draft.writable) for draft in drafts]
        if any(places.get(to, 0) > place for place, to in ends):
            return self.database.insert_together(rows)
        for (table, _), alike in groupby(rows, lambda row: (row[0], list(row[1]))):
            self.database.insert(table, [values for _, values in alike])
        return None

    def _guard(self, table: Table, drafts: Sequence[Draft], before: dict[Draft, Item]) -> Outcomes:
        """Lock the rows to update and put them in `before`. One that has changed is a Conflict."""
        known = {draft: draft.change.existing for draft in drafts if draft.change.existing}
        conflicts: Outcomes = {}
        found = self.holdings.find(table, [item.id for item in known.values()], full=True)
        for draft, item in known.items():
            if item.id in found and found[item.id].stamp == item.stamp:
                before[draft] = found.pop(item.id)
            else:
                conflicts[draft] = Conflict(f"{item.id} was changed on the target meanwhile.")
        placed = {
            draft: id
            for draft in drafts
            if draft not in known and (id := draft.change.target_id) and ids.split_copy(id)
        }
        taken = self.holdings.find(table, list(placed.values()))
        for draft, id in placed.items():
            if id in taken:
                conflicts[draft] = Conflict(f"{id} is already on the target.")
        return conflicts

    def _update(self, table: Table, drafts: Sequence[Draft], before: Mapping[Draft, Item]) -> None:
        updates = []
        for draft in drafts:
            # 1.0 and 1.00 are equal, and still a change to pass on.
            held, expected = before[draft].attributes, self.drafter.expected(draft)
            changed = {
                name: value
                for name, value in draft.writable.items()
                if expected[name] != held[name] or repr(expected[name]) != repr(held[name])
            }
            if changed:
                if not (key := ids.key_of(table, before[draft].id)):
                    raise Rejected(f"{before[draft].id} has no key to update it by.")
                updates.append((key, changed))
        self.database.update(table, updates)

    def _append(
        self, table: Table, drafts: Sequence[Draft], before: Mapping[Draft, Item]
    ) -> dict[Draft, Item]:
        """Write rows that have no key, or get theirs from a default. An update replaces the row."""
        stored, new = {}, []
        for draft in drafts:
            old = before.get(draft)
            if old and draft.is_row and not any(self.drafter.differences(draft, old)):
                stored[draft] = old
                continue
            if old and not ids.split_copy(old.id):
                raise Rejected(f"The item has no value for the key of {old.id}.")
            if old and (draft.reshaped or draft.change.unshaped):
                self.drafter.carry_over(draft, old)
            if old:
                self.holdings.census(table).remove(old.id)
            new.append(draft)
        if not new:
            return stored
        added = self.holdings.census(table).add(
            lambda: self.database.insert(table, [draft.writable for draft in new])
        )
        if len(added) != len(new):
            raise _not_kept()
        names = list(new[0].writable)
        alike = defaultdict(list)
        for item in reversed(added):
            alike[fingerprint([item.attributes[name] for name in names])].append(item)
        for draft in new:
            expected = self.drafter.expected(draft)
            matches = added if len(new) == 1 else alike[fingerprint([*map(expected.get, names)])]
            if not matches:
                raise _not_kept()
            stored[draft] = item = matches.pop()
            placed = None if draft in before else draft.change.target_id
            if placed and placed != item.id and placed.startswith(item.id.rpartition(",")[0] + ","):
                raise Rejected(
                    "Identical rows are written in order, and an earlier one is missing."
                )
        return stored

    def _read_back(self, table: Table, drafts: Sequence[Draft]) -> dict[Draft, Item]:
        keys = {draft: key for draft in drafts if (key := draft.key)}
        found = self.holdings.rows[table].by_key(list(keys.values()), full=True)
        if len(keys) == len(found) == 1:
            # The database may spell a key its own way.
            return dict(zip(keys, found.values(), strict=True))
        try:
            return {draft: found.pop(ids.row_id(table, key)) for draft, key in keys.items()}
        except KeyError:
            raise _not_kept() from None

    def _write_sides(self, stored: Mapping[Draft, Item], before: Mapping[Draft, Item]) -> None:
        if not (stored := {draft: item for draft, item in stored.items() if not draft.is_row}):
            return
        sides = self.holdings.sides
        # Also for new rows: someone may have deleted a row and left its side rows.
        stale = {
            item.id for item in [*stored.values(), *(before[d] for d in stored if d in before)]
        }
        sides.clear(list(stale))
        arrived = {draft.change.item.id: item.id for draft, item in stored.items()}
        wanted = {
            r.to for d in stored for r in d.change.item.references if r.to not in d.change.links
        }
        arrived |= self._by_systemid(wanted - arrived.keys())
        references, attachments = {}, {}
        for draft, item in stored.items():
            change = draft.change
            links = {
                to: link
                for _, to in change.item.references
                if (link := change.links.get(to) or arrived.get(to))
            }
            draft.unresolved = [r for r in change.item.references if r.to not in links]
            references[item.id] = content.reference_rows(change.item.references, links)
            attachments[item.id] = [(escape(name), data) for name, data in draft.attachments]
        sides.insert(content.REFERENCES, references)
        sides.insert(content.ATTACHMENTS, attachments)

    def _by_systemid(self, wanted: Iterable[str]) -> dict[str, str]:
        """The target ids of items that are here without a link. Their ids do not tell the table."""
        database, layout = self.database, self.drafter.layout
        names = {escape(id): id for id in wanted}
        found = {}
        for name in layout.types if names else ():
            table = layout.match(name)
            if not table or table.spell(["systemid"]) != table.key or not table.key:
                continue
            if table.columns[table.key[0]].kind != "text":
                continue
            head = f"SELECT t.{database.quote(table.key[0])} FROM {database.relation(table)} t"
            for where, parameters in database.matching(table.key, [(id,) for id in names]):
                for key in database.run(f"{head} WHERE {where}", parameters):
                    if key[0] in names:
                        found[names[key[0]]] = ids.row_id(table, key)
        return found

    def _written(self, draft: Draft, item: Item) -> Written:
        altered = []
        for name, wanted, held in self.drafter.differences(draft, item):
            column = draft.table.columns[name]
            sentence = f"{draft.table.name}.{name} holds {shown(held)} instead of {shown(wanted)}."
            # A type that Motion does not know may have its own spelling for the same value.
            respelt = column.kind == "any" and not column.affinity and "(" not in column.declared
            if not (draft.table.triggers or column.computed or respelt):
                raise Rejected(f"The value would be changed: {sentence}")
            altered.append(sentence)
        digest = self.holdings.digest(draft.table, item)
        written = Written(item.id, digest, item.stamp, draft.unresolved, altered)
        if draft.is_row and (
            self.drafter.keys.new or draft.translated or draft.unresolved or altered
        ):
            slim = item.attributes if item.whole else loading.slim(item.attributes)
            return replace(written, attributes=slim)
        return written


def _by_table(drafts: Iterable[Draft]) -> dict[Table, list[Draft]]:
    groups = defaultdict(list)
    for draft in drafts:
        groups[draft.table].append(draft)
    return groups


def _occurrence(draft: Draft) -> int:
    copy = ids.split_copy(draft.change.target_id or "")
    return copy[1] if copy else 0


def _not_kept() -> Rejected:
    return Rejected("It is not there after the write: a trigger or rule dropped or moved it.")
