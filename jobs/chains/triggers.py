"""Start the job that an execution triggers."""

from jobs.models import Execution


def chain_of(execution: Execution) -> list[Execution]:
    """The first execution of its chain and all that it triggered, in order, as they now stand."""
    first = Execution.objects.get(pk=execution.pk)
    while first.triggered_by:
        first = first.triggered_by
    return [first, *triggered_by(first)]


def triggered_by(execution: Execution) -> list[Execution]:
    """Directly or through others, in order."""
    found = list(execution.triggered.all())
    for each in found:
        found += each.triggered.all()
    return sorted(found, key=lambda each: each.pk)
