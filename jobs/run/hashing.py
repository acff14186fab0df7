"""Read the items' content, so that duplicates show."""

import logging
import time

from django.db.models import F

from connectors import sql, values
from connectors.enclosed import outer
from connectors.errors import ItemError
from connectors.item import Item
from jobs.models import Execution, JobItem
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.reading import fetch
from jobs.run.rows import Work
from jobs.run.writing import keep_to_rate


def hash_batch(run: Run, lease: Lease) -> Work:
    started = time.monotonic()
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    rows = job_rows.load(batch.filter(content_hash=""))
    hashes = dict.fromkeys((row.pk for row in rows), JobItem.NO_CONTENT)
    for row in fetch(run, rows):
        try:
            # A newer item is not the one that an exclusion would record.
            if not row.newer_than_scan:
                hashes[row.pk] = _hash_of(row.source)
        except ItemError as error:
            row.error = str(error)
    for row in rows:
        if row.error:
            run.log.write(logging.WARNING, f"{row.source.id} has no checksum. {row.error}")
    with lease.holding():
        _store(run.execution, hashes)
    keep_to_rate(run, len(rows), started)
    return Work(len(rows), sum(bool(row.error) for row in rows))


def _store(execution: Execution, hashes: dict[int, str]) -> None:
    sql.update(JobItem, ["content_hash"], [(text, pk) for pk, text in hashes.items()])
    # This also locks the row, so that of two batches with one content the later sees the other's.
    Execution.objects.filter(pk=execution.pk).update(hashed=F("hashed") + len(hashes))
    for chunk in sql.chunked({*hashes.values()} - {JobItem.NO_CONTENT}):
        listed = execution.shared_contents.filter(content_hash__in=chunk)
        new = {*chunk}.difference(listed.values_list("content_hash", flat=True))
        if new:
            execution.list_shared(execution.hashed_items().filter(content_hash__in=new))


def _hash_of(item: Item) -> str:
    """Empty files are not each other's copies."""
    checksums = {each.name: each.checksum() for each in outer(item)}
    if not any(each.size for each in item.attachments) and not (item.body and item.body.text):
        return JobItem.NO_CONTENT
    if len(checksums) == 1 and not item.body:
        return item.attachments[0].checksum()
    return values.fingerprint([checksums, item.body])
