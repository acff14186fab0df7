"""What a report says. A mail shows it as text, and a webhook gets it as JSON.

The outbox keeps no item text, since an attribute may be marked sensitive while a report waits.
`filled_in` reads that from the job items, which hold no sensitive value.
"""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.urls import reverse

from connectors.text import unescape
from jobs.chains.definitions import FINDINGS
from jobs.models import Execution, Job, JobItem

SUCCESS, FAILURE, TEST = "success", "failure", "test"
_MOST_ERRORS, _LONGEST_TEXT = 10, 500
Summary = dict[str, Any]


def of_chain(job: Job, chain: Sequence[Execution]) -> Summary:
    *earlier, last = chain
    # Differences that a comparison has handed on are the next job's to settle.
    troubles = set(JobItem.ATTENTION) - set(FINDINGS)
    troubled = any(each.counts.get(status) for each in earlier for status in troubles)
    failed = troubled or last.status != Execution.Status.COMPLETED or last.error
    outcome = FAILURE if failed else SUCCESS
    return _summary(job, outcome, executions=[_of_execution(each) for each in chain])


def of_refusal(job: Job, reason: str) -> Summary:
    return _summary(job, FAILURE, error=f"Its schedule could not launch it. {reason}")


def of_test(job: Job) -> Summary:
    return _summary(job, TEST)


def _summary(job: Job, outcome: str, **more: Any) -> Summary:
    return {"job": job.name, "outcome": outcome, "error": "", "executions": []} | more


def _of_execution(execution: Execution) -> Summary:
    ended = execution.finished_at
    return {
        "execution": execution.pk,
        "job": execution.name,
        "type": execution.type,
        "status": str(execution.status),
        "counts": execution.counts,
        "actions": execution.actions,
        "error": unescape(execution.error),
        "unseen": len(execution.unseen),
        "launched_by": execution.launched_by,
        "created_at": execution.created_at.isoformat(timespec="seconds"),
        "finished_at": ended and ended.isoformat(timespec="seconds"),
    }


def filled_in(summary: Summary) -> Summary:
    executions = [
        each | {"first_errors": _first_errors(each["execution"]), "url": _url(each["execution"])}
        for each in summary["executions"]
    ]
    return summary | {"executions": executions}


def _first_errors(execution_id: int) -> list[dict[str, str]]:
    # Causes, and not what they held back.
    statuses = set(JobItem.ATTENTION) - {JobItem.Status.FAILED_BY_REFERENCE}
    items = JobItem.objects.filter(execution=execution_id, status__in=statuses)
    return [
        {"id": _short(id), "status": status, "error": _short(error)}
        for id, status, error in items.values_list("source_id", "status", "error")[:_MOST_ERRORS]
    ]


def _short(stored: str) -> str:
    text = unescape(stored)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _url(execution_id: int) -> str | None:
    if not settings.MOTION_SITE_URL:
        return None
    return settings.MOTION_SITE_URL + reverse("admin:jobs_execution_change", args=[execution_id])
