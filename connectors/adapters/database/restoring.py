"""Save a target's own rows, and write them back with no key or value translated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from connectors.adapters.database import content, ids
from connectors.adapters.database.drafts import Draft
from connectors.adapters.database.fitting import Fitter
from connectors.adapters.database.holdings import Holdings
from connectors.adapters.database.schema import Table
from connectors.adapters.database.writer import Writer
from connectors.errors import ItemError
from connectors.item import Attachment, Item
from connectors.writing import Change


def originals(holdings: Holdings, table: Table, wanted: Sequence[str]) -> dict[str, Item]:
    found = holdings.find(table, wanted, full=True)
    with_files = {
        id: item for id, item in found.items() if _side_rows(item, table, content.ATTACHMENTS)
    }
    for id, name, data in holdings.sides.attachments(with_files):
        found[id].attachments.append(Attachment(name, [bytes(data)].copy))
    return found


class Restorer(Writer):
    def draft(self, change: Change) -> Draft:
        item, zone = change.item, self.drafter.zone
        if not (table := self.database.tables.get(item.type)):
            raise ItemError(f"The target no longer has the table {item.type!r}.")
        # What has since been put into a column that is not Motion's stays.
        own = self.holdings.own_columns(table) if change.existing else None
        fitter, draft = Fitter(zone, zone), Draft(change, table)
        for name, value in item.attributes.items():
            if column := table.columns.get(name):
                if not column.computed and (own is None or name in own):
                    draft.values[name] = fitter.fit(value, column, table.name)
            elif value is not None and name not in (content.REFERENCES, content.ATTACHMENTS):
                raise ItemError(f"Table {table.name} no longer has the column {name!r}.")
        if ids.split_copy(item.id):
            # Which of identical rows it becomes depends on how many there are by then.
            draft.change = replace(change, target_id=None)
        megabytes = self.drafter.settings["max_attachment_mb"]
        draft.attachments = [(a.name, content.hold(a, megabytes)) for a in item.attachments]
        return draft

    def as_move(self, draft: Draft) -> Draft:
        return self.draft(replace(draft.change, existing=draft.change.former))

    def _write_sides(self, stored: Mapping[Draft, Item], before: Mapping[Draft, Item]) -> None:
        row_tables, sides = self.holdings.layout.row_tables, self.holdings.sides
        drafts = {item.id: d for d, item in stored.items() if d.table.name not in row_tables}
        sides.clear([*drafts, *(before[d].id for d in drafts.values() if d in before)])
        references = {
            id: _side_rows(d.change.item, d.table, content.REFERENCES) for id, d in drafts.items()
        }
        sides.insert(content.REFERENCES, references)
        sides.insert(content.ATTACHMENTS, {id: d.attachments for id, d in drafts.items()})


def _side_rows(item: Item, table: Table, side: str) -> list[list[object]]:
    return [] if side in table.columns else item.attributes.get(side, [])
