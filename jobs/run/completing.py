"""Make an item just what the target gets: read in full, reshaped, scripted and translated."""

from collections.abc import Sequence

from connectors import values
from connectors.errors import ItemError
from connectors.item import Body, Item
from connectors.text import unescape
from connectors.writing import Change
from jobs.models import JobItem
from jobs.rules.reshaped import MARKED, Reshaped
from jobs.run import transforming
from jobs.run.context import Run
from jobs.run.reading import fetch
from jobs.run.rows import Row

_MOVED = "Its place on the target is not what the scan led to. Retry the execution."
_HIDDEN_ID = "Its id on the target would hold a sensitive value. Use Hash or Pseudonym."


def complete(run: Run, rows: Sequence[Row]) -> list[Row]:
    """Put the full item into each row's change. Returns the rows that have not failed."""
    done = []
    for row in fetch(run, rows):
        if row.result is None:
            row.item = row.change.item = row.source
        else:
            _complete_reshaped(run, row, row.result)
            if row.status not in JobItem.WAITING and row.error:
                continue
        done.append(row)
    if done and run.translator:
        return run.translator.translate(done)
    return done


def _complete_reshaped(run: Run, row: Row, result: Reshaped) -> None:
    source, item, step = row.source, row.item, "read"
    try:
        if result.partial or row.newer_than_scan:
            step = "transform"
            outcome = transforming.reshape(run, row, source)
            if outcome.faults:
                return transforming.fail(row, outcome.step, outcome.faults)
            if not row.newer_than_scan:
                # The next run sees only as much of the item as this mark was made from.
                outcome.result.mark = result.mark
            result, row.hidden = outcome.result, outcome.hidden
            item = result.apply(source)
            if not _same_place(run, row, row.item, item):
                raise ItemError(_HIDDEN_ID if row.hidden and not row.newer_than_scan else _MOVED)
        elif run.script:
            item = result.apply(source)
        step = "read"
        result.fill(item, source)
        _correct_body(row, item)
        if run.script:
            step = "script"
            item = _scripted(run, row, item, result)
    except ItemError as error:
        return row.fail(step, error)
    row.item, row.change.item, row.change.unshaped = item, item, source
    return None


def _same_place(run: Run, row: Row, before: Item, after: Item) -> bool:
    def place(item: Item) -> str | None:
        return run.target.place(Change(item, links=row.change.links, unshaped=row.source))

    return run.target.capabilities.chooses_ids or place(before) in (None, place(after))


def _correct_body(row: Row, item: Item) -> None:
    if row.correction and row.correction.body:
        if item.body is None or values.fingerprint(item.body.text) != row.correction.original:
            raise ItemError(
                "Its body has changed at the source since it was edited here. "
                "Edit it again, or restore the source's."
            )
        item.body = Body(item.body.format, unescape(row.correction.body))
    if row.repair and row.repair.body:
        item.body = row.repair.body


def _scripted(run: Run, row: Row, item: Item, result: Reshaped) -> Item:
    assert run.script is not None
    with run.scripting(row.source):
        edited = run.script.migrate(item, run.execution.source_pin)
    edited.stamp = row.source.stamp + MARKED + result.mark
    if edited.attributes != item.attributes:
        if not _same_place(run, row, item, edited):
            raise ItemError("The script changes its id on the target. Set that with a rule.")
        if faults := run.reshaper.faults_of(edited, row.hidden):
            row.faults = values.dumps(faults)
            sentences = " ".join(f"{name}: {fault}" for name, fault in faults.items())
            raise ItemError(f"After the script it is not valid. {sentences}")
        if not run.sensitive.names(row.source.type):
            row.target_attributes = values.dumps(edited.attributes)
    return edited
