"""Edit an item's attributes or body by hand. The job keeps the edit for its later executions."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any

from django.utils import timezone

from connectors import browsing, sql, values
from connectors.bodies import check_syntax
from connectors.errors import Refused
from connectors.item import HIDDEN, Body, Item
from connectors.text import escape, unescape
from connectors.values import Value
from jobs.models import Correction, Execution, JobItem
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.transforming import transform
from jobs.workbench.changing import (
    audit_item,
    changing,
    changing_item,
    correct,
    require_status,
)

Status = JobItem.Status
# One that no route matches has no target attributes to edit.
UNWRITTEN = (*JobItem.WAITING, *JobItem.UNSETTLED)
# An edit belongs to the job, so can be forgotten whatever has become of the item.
_ANY = tuple(Status)


def scanned(item: JobItem) -> Item:
    stored: Any = JobItem.objects.filter(pk=item.pk).with_data().get()
    return Item.from_record(values.loads(stored.data))


def opened(item: JobItem) -> AbstractContextManager[Item]:
    """The item with its body and attachments, as the system that it is from has it now."""
    execution, job = item.execution, item.execution.spec
    if item.removal == JobItem.Removal.OWN and execution.target:
        return browsing.in_full(
            scanned(item), execution.target, execution.target_pin, job.target_options
        )
    return browsing.in_full(
        scanned(item), execution.source, execution.source_pin, job.source_options
    )


def edited_attributes(item: JobItem) -> dict[str, Value]:
    correction = _correction(item)
    return correction.edits if correction else {}


def edit_attributes(execution: Execution, edits: Mapping[int, Mapping[str, Value]]) -> None:
    """Set target attributes, by job item. The items then wait for validation."""
    with changing(execution, "edited"), closing(Run(execution.pk)) as run:
        for pks in sql.chunked(pk for pk, attributes in edits.items() if attributes):
            items = list(execution.items_between().filter(pk__in=pks))
            if len(items) < len(pks):
                raise Refused(f"Execution {execution.pk} does not have all of these items.")
            for item in items:
                item.execution = execution
                _require_unwritten(item)
                _store_edits(run, item, edits[item.pk])
            _transform_again(run, items)


def forget_edits(item: JobItem) -> None:
    """Let the rules give its attributes again. One that has arrived follows in the next run."""
    with changing_item(item, _ANY, "edited") as changes:
        if not (edits := edited_attributes(item)):
            raise Refused("Its attributes have not been edited.")
        changes |= {name: [values.encode(value), None] for name, value in edits.items()}
        _store(item, attributes="")
        if item.status in UNWRITTEN:
            with closing(Run(item.execution_id)) as run:
                _transform_again(run, [item])


def edited_body(item: JobItem) -> str | None:
    correction = _correction(item)
    return unescape(correction.body) if correction and correction.body else None


def body_of(item: JobItem) -> Body:
    """The body that the item would be written with."""
    body = _source_body(item)
    return Body(body.format, edited_body(item) or body.text)


def edit_body(item: JobItem, text: str) -> None:
    """Have the job write `text` in place of the source's body. The item is then `exported`."""
    original = _source_body(item)
    check_syntax(Body(original.format, text))
    with changing_item(item, UNWRITTEN, "edited") as changes:
        changes["body"] = [edited_body(item) or original.text, text]
        _store(item, body=escape(text), original=values.fingerprint(original.text))
        edited = JobItem.objects.filter(pk=item.pk)
        edited.restart()
        edited.update(status=Status.EXPORTED)


def restore_body(item: JobItem) -> None:
    with changing_item(item, _ANY, "edited") as changes:
        if (text := edited_body(item)) is None:
            raise Refused("Its body has not been edited.")
        changes["body"] = [text, None]
        _store(item, body="", original="")
        JobItem.objects.filter(pk=item.pk, status__in=UNWRITTEN).restart()


def way_to_edit_arrived(execution: Execution) -> str:
    run = f"motion run {shlex.quote(execution.job.name)} --until validate"
    return f"Start a new execution with `{run}`, and correct it there."


def _require_unwritten(item: JobItem) -> None:
    try:
        require_status(item, UNWRITTEN, "edited")
    except Refused as refusal:
        if item.status not in JobItem.ARRIVED:
            raise
        raise Refused(f"{refusal} {way_to_edit_arrived(item.execution)}") from None


def _correction(item: JobItem) -> Correction | None:
    of_job = Correction.objects.filter(job=item.execution.job_id)
    return of_job.filter(catalog_item=item.catalog_item_id).first()


def _store(item: JobItem, **fields: str) -> None:
    correction = correct(item, **fields)
    correction.edited_at = timezone.now() if correction.attributes or correction.body else None
    correction.save(update_fields=["edited_at"])


def _store_edits(run: Run, item: JobItem, edits: Mapping[str, Value]) -> None:
    result = item.result
    shown = result.attributes if result else scanned(item).attributes
    before = {name.casefold(): value for name, value in shown.items()}
    sensitive = run.sensitive.names(unescape(item.type))
    for name in edits:
        if not name.strip():
            raise Refused(f"{item.source_id}: An attribute needs a name.")
        if name.casefold() in sensitive or before.get(name.casefold()) == HIDDEN:
            raise Refused(
                f"{item.source_id}: {name} is sensitive, and an edit would be stored. "
                "Correct it at the source."
            )
    folded = {name.casefold() for name in edits}
    kept = {n: value for n, value in edited_attributes(item).items() if n.casefold() not in folded}
    _store(item, attributes=values.dumps(kept | dict(edits)))
    changes = {name: [before.get(name.casefold()), value] for name, value in edits.items()}
    audit_item(item, values.encode(changes))


def _transform_again(run: Run, items: Sequence[JobItem]) -> None:
    """What they held back, or collided with, gets another turn too."""
    everything = run.execution.items_between()
    places = [item.place for item in items if item.place and item.status == Status.CONFLICT]
    everything.filter(status=Status.CONFLICT, place__in=places).restart()
    everything.filter(status=Status.FAILED_BY_REFERENCE).restart()
    edited = everything.filter(pk__in=[item.pk for item in items])
    edited.restart()
    rows = job_rows.load(edited)
    transform(run, rows, validate=False)
    job_rows.save(run, rows)


def _source_body(item: JobItem) -> Body:
    with opened(item) as full:
        if full.body is None:
            raise Refused("This item has no body.")
        return full.body
