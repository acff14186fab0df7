"""Reports wait here until they have arrived.

One is stored in the transaction that ends its run, and sent after that. So a kill or a server
that is down loses none, though a kill just after sending repeats one, under the same id.
"""

import logging
from collections.abc import Iterator
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit.commands import printable
from audit.errors import Refused
from connectors.text import escape
from jobs.chains import outcomes
from jobs.models import Delivery, Execution, Job
from jobs.reporting import summaries
from jobs.reporting.errors import Unreachable
from jobs.run.log import Log

logger = logging.getLogger(__name__)
# After each attempt but the last. They add up to two days.
WAITS = [timedelta(minutes=n) for n in (2, 5, 15, 30, 60, 120, 240, 480, 720, 1200)]
_KEPT = timedelta(days=30)


def report_stop(execution: Execution, **signal: Any) -> None:
    """A job's report covers the jobs that it triggers, and so waits for the last of them."""
    if execution.until or not outcomes.is_run(execution):
        return
    chain = [execution]
    while chain[0].triggered_by:
        chain.insert(0, chain[0].triggered_by)
    reported = any(member.job.report for member in chain)
    if not reported or execution.triggered.filter(status__in=Execution.ACTIVE).exists():
        return
    # Somebody whom several of its jobs name gets one report.
    deliveries: dict[str, Delivery] = {}
    for position, member in enumerate(chain):
        if member.job.report:
            summary = summaries.of_chain(member.job, chain[position:])
            for delivery in _deliveries(member.job, summary, execution):
                deliveries.setdefault(str(delivery), delivery)
    if Delivery.objects.bulk_create(deliveries.values()):
        transaction.on_commit(enqueue if execution.background else send_due, robust=True)


def report_refusal(job: Job, reason: str) -> None:
    Delivery.objects.bulk_create(_deliveries(job, summaries.of_refusal(job, reason)))


def send_test(job: Job) -> dict[str, str]:
    """Send a test report at once, past the outbox. Gives each receiver's error, empty if none."""
    if not job.report:
        raise Refused(f"Job {job.name!r} has no `report`. Give it addresses or a webhook.")
    down: dict[str, str] = {}
    return {str(each): _try(each, down) for each in _deliveries(job, summaries.of_test(job))}


def enqueue() -> None:
    """Have a worker send what is due."""
    if _due().exists():
        # Imported here, since most commands never queue anything.
        from django_q.tasks import async_task

        async_task(f"{__name__}.send_due")


def send_due() -> int:
    Delivery.objects.filter(due_at=None, created_at__lt=timezone.now() - _KEPT).delete()
    return send(_due())


def send(deliveries: QuerySet[Delivery]) -> int:
    """Try each once, due or not. Returns how many arrived."""
    down: dict[str, str] = {}
    arrived = 0
    for pk in list(deliveries.values_list("pk", flat=True)):
        if delivery := _claim(deliveries.filter(pk=pk)):
            delivery.error = _try(delivery, down)
            _record(delivery)
            arrived += not delivery.error
    return arrived


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now())


def _deliveries(
    job: Job, summary: summaries.Summary, execution: Execution | None = None
) -> Iterator[Delivery]:
    outcome = summary["outcome"]
    if outcome == summaries.TEST or outcome in job.report.get("when", [outcome]):
        shared = {"job": job, "summary": summary, "execution": execution}
        for address in dict.fromkeys(job.report.get("mail", ())):
            yield Delivery(medium=Delivery.Medium.MAIL, receiver=address, **shared)
        if name := job.report.get("webhook"):
            yield Delivery(medium=Delivery.Medium.WEBHOOK, receiver=name, **shared)


@transaction.atomic
def _claim(this: QuerySet[Delivery]) -> Delivery | None:
    """The next attempt is set before this one. That keeps others off, and outlasts a kill."""
    if delivery := this.select_for_update().first():
        delivery.due_at = timezone.now() + WAITS[min(delivery.attempts, len(WAITS) - 1)]
        delivery.attempts += 1
        delivery.save(update_fields=["attempts", "due_at"])
    return delivery


def _try(delivery: Delivery, down: dict[str, str]) -> str:
    """Gives the error. `down` has the servers that failed, so that none is waited for twice."""
    server = str(delivery) if delivery.medium == Delivery.Medium.WEBHOOK else delivery.medium
    if server in down:
        return down[server]
    try:
        # On first use, since SMTP and HTTP clients are slow to load.
        import_module(f"jobs.reporting.{delivery.medium}").send(delivery)
    except Unreachable as fault:
        return down.setdefault(server, printable(str(fault)))
    except Refused as fault:
        return printable(str(fault))
    except Exception as error:
        logger.exception("The report to %s could not be sent.", delivery)
        return f"{type(error).__name__}. The standard error of Motion has the details."
    return ""


@transaction.atomic
def _record(delivery: Delivery) -> None:
    this, subject = Delivery.objects.filter(pk=delivery.pk), f"The report to {delivery} "
    execution = Execution.objects.select_for_update().filter(pk=delivery.execution_id or 0).first()
    if delivery.error:
        given_up = delivery.attempts > len(WAITS)
        this.update(error=escape(delivery.error), due_at=None if given_up else delivery.due_at)
        line = f"{subject}{'was given up' if given_up else 'is not sent yet'}. {delivery.error}"
    else:
        this.delete()
        line = f"{subject}was sent."
    if execution:
        notes = [note for note in execution.notes if not note.startswith(subject)]
        notes += [escape(line)] if delivery.error else []
        Execution.objects.filter(pk=execution.pk).update(notes=notes)
        log = Log(execution)
        log.write(logging.WARNING if delivery.error else logging.INFO, line, always=True)
        transaction.on_commit(log.flush, robust=True)
    elif delivery.error:
        logger.warning(line)
