"""For how long originals are kept."""

from datetime import timedelta

from django.utils import timezone

from jobs.models import Execution, Journal
from jobs.undo import packs


def extend(execution: Execution) -> None:
    """It is about to save some. The days count from the last time that it does."""
    until = timezone.now() + timedelta(days=execution.spec.keep_originals)
    Journal.objects.bulk_create(
        [Journal(execution=execution, kept_until=until)],
        update_conflicts=True,
        unique_fields=["execution"],
        update_fields=["kept_until"],
    )


def purge_expired() -> int:
    """Returns the number of executions whose originals it has deleted."""
    expired = Journal.objects.filter(kept_until__lt=timezone.now())
    idle = expired.exclude(execution__runners__isnull=False)
    due = list(idle.exclude(execution__undos__status__in=Execution.ACTIVE))
    for journal in due:
        journal.execution.originals.update(pack="")
        packs.deleter(journal.execution)()
        # Last, so that a purge that is cut short comes up again.
        expired.filter(pk=journal.pk).update(kept_until=None)
    return len(due)
