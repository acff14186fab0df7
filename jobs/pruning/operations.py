"""Prune on request, or once a day."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Sum

from audit.errors import Refused
from connectors import clock, sql
from connectors.locks import exclusive
from connectors.models import Catalog
from jobs.models import Execution, Pruning
from jobs.pruning import choosing, deleting
from jobs.undo import retention

MOST_DAYS = 36500
_LOCK = "pruning"


@dataclass
class Pruned:
    """What goes, or has gone."""

    executions: int
    job_items: int
    scans: int
    # The executions whose originals have expired.
    originals: int
    # Known only afterwards.
    catalog_revisions: int | None = None

    def lines(self) -> list[str]:
        revisions = self.catalog_revisions
        return [
            f"Executions, with their logs: {self.executions:,}",
            f"Job items: {self.job_items:,}",
            f"Executions' expired originals: {self.originals:,}",
            f"Records of scans: {self.scans:,}",
            "Catalog revisions: " + ("those unused" if revisions is None else f"{revisions:,}"),
        ]


def kept_away() -> AbstractContextManager[None]:
    """Nothing is pruned during this block."""
    return exclusive(_LOCK)


def plan(days: int | None = None) -> Pruned:
    """`days` takes the place of MOTION_KEEP_DAYS."""
    days = days_to_keep(days)
    return _counted(choosing.executions(days), days)


def prune(days: int | None = None) -> Pruned:
    days = days_to_keep(days)
    with exclusive(_LOCK, patience=0, busy="A backup or a pruning is under way. Try again later."):
        due = choosing.executions(days)
        pruned = _counted(due, days)
        deleting.delete_executions(due, days)
        retention.purge_expired()
        sql.delete(choosing.scans(days))
        pruned.catalog_revisions = sum(map(deleting.delete_revisions, Catalog.objects.all()))
        Pruning.objects.update_or_create(pk=1, defaults={"day": clock.now().date()})
    return pruned


def prune_if_due() -> None:
    """For the workers' routine, and before each run in the foreground."""
    due = settings.MOTION_KEEP_DAYS and not Pruning.objects.filter(day=clock.now().date())
    with suppress(Refused):
        if due and choosing.old_executions(days_to_keep()).exists():
            prune()
        elif retention.expired().exists():
            with exclusive(_LOCK, patience=0):
                retention.purge_expired()


def days_to_keep(days: int | None = None) -> int:
    if days is None and not settings.MOTION_KEEP_DAYS:
        raise Refused("MOTION_KEEP_DAYS is 0, so all is kept. Say how many days to keep this time.")
    days = settings.MOTION_KEEP_DAYS if days is None else days
    if not 1 <= days <= MOST_DAYS:
        raise Refused(f"The days to keep must be from 1 to {MOST_DAYS}.")
    return days


def _counted(due: set[int], days: int) -> Pruned:
    chunks = (Execution.objects.filter(pk__in=chunk) for chunk in sql.chunked(due))
    items = sum(chunk.aggregate(items=Sum("total"))["items"] or 0 for chunk in chunks)
    return Pruned(len(due), items, choosing.scans(days).count(), retention.expired().count())
