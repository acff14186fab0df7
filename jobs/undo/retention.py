"""For how long originals are kept."""

from datetime import timedelta

from django.db.models import QuerySet

from connectors import clock
from jobs.models import Execution, Journal
from jobs.undo import packs


def extend(execution: Execution) -> None:
    """It is about to save some. The days count from the last time that it does."""
    until = clock.now() + timedelta(days=execution.spec.keep_originals)
    Journal.objects.bulk_create(
        [Journal(execution=execution, kept_until=until)],
        update_conflicts=True,
        unique_fields=["execution"],
        update_fields=["kept_until"],
    )


def expired() -> QuerySet[Journal]:
    """But for those that are in use."""
    over = Journal.objects.filter(kept_until__lt=clock.now())
    idle = over.exclude(execution__runners__isnull=False)
    return idle.exclude(execution__undos__status__in=Execution.ACTIVE)


def purge_expired() -> int:
    """Returns the number of executions whose originals it has deleted."""
    due = list(expired())
    for journal in due:
        journal.execution.originals.update(pack="")
        packs.deleter(journal.execution)()
        # Last, so that a purge that is cut short comes up again.
        Journal.objects.filter(pk=journal.pk, kept_until=journal.kept_until).update(kept_until=None)
    return len(due)
