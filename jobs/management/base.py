"""What the commands that make or continue an execution share."""

import os
from collections.abc import Callable
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand
from audit.errors import Refused
from audit.progress import Progress
from connectors.text import unescape
from jobs.models import Execution, JobItem, Phase
from jobs.progress import done_in
from jobs.run import foreground
from jobs.run.runner import Observer
from jobs.serializers import ExecutionSerializer

Status = JobItem.Status
_MOST_SHOWN = 10
_LABELS = {
    Phase.SCAN: "Scanning",
    Phase.COMPUTE: "Computing",
    Phase.DECIDE: "Looking at the target",
    Phase.WRITE: "Writing",
    Phase.FINISH: "Finishing",
    Phase.VERIFY: "Verifying",
}


def numbered(text: str) -> Execution:
    if (
        text.isascii()
        and text.isdigit()
        and (found := Execution.objects.filter(pk=text[:19]).first())
    ):
        return found
    latest = Execution.objects.first()
    hint = f"The latest is {latest.pk}." if latest else "There are none yet."
    raise Refused(f"Unknown execution {text!r}. {hint}")


class _Display(Observer):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def scanned(self, items: int) -> None:
        self.progress.show(_LABELS[Phase.SCAN], items)

    def starting(self, execution: Execution, phase: str) -> None:
        if phase in (Phase.DECIDE, Phase.WRITE, Phase.VERIFY):
            self.progress.show(_LABELS[Phase(phase)], done_in(execution, phase), execution.total)
        elif phase in _LABELS:
            self.progress.show(_LABELS[Phase(phase)])

    def stopping(self) -> None:
        # From a signal handler, so past any buffer that the interrupted code may hold.
        os.write(2, b"\nStopping after this batch. Press Ctrl-C again to quit at once.\n")

    def waiting(self, execution: Execution, behind: Execution | None) -> None:
        if behind:
            self.progress.show(f"Waiting for execution {behind.pk}, which has the same target")


class ExecutionCommand(MotionCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--queue", action="store_true", help="leave it to the workers")

    def carry_out(self, execution: Execution) -> Execution:
        if not execution.background:
            with Progress() as progress:
                foreground.run(execution, _Display(progress))
        if execution.refused:
            raise Refused(unescape(execution.error))
        return execution

    def finish(self, execution: Execution, *, json: bool) -> None:
        """Carry it out, report it, and exit with the status that it calls for."""
        self.report(self.carry_out(execution), json=json)
        if execution.needs_attention and execution.status not in Execution.ACTIVE:
            raise SystemExit(ATTENTION)

    def report(self, execution: Execution, *, json: bool = False) -> None:
        data = ExecutionSerializer(execution).data
        if json:
            self.print_json(data)
        else:
            counts = _listed(data["counts"]) or ("" if execution.background else "no items")
            self.say(
                f"Execution {execution.pk} ({data['job']}) {_words(execution.status)}"
                + f": {counts}" * bool(counts)
            )
            if data["actions"]:
                verb = "To do" if execution.status == Execution.Status.PLANNED else "Done"
                self.say(f"{verb}: {_listed(data['actions'])}")
        for line in (*data["notes"][:_MOST_SHOWN], execution.error):
            if line:
                self.remark(unescape(line))
        troubled = execution.items.filter(status__in=JobItem.ATTENTION)
        # The causes come before what they held back.
        for item in troubled.exclude(status=Status.FAILED_BY_REFERENCE)[:_MOST_SHOWN]:
            self.remark(unescape(f"{item.source_id}: {_words(item.status)}. {item.error}"))
        if statuses := [status for status in JobItem.ATTENTION if execution.counts.get(status)]:
            self.remark(
                f"List them with: motion items {execution.pk} --status {','.join(statuses)}"
            )
        if execution.status in (Execution.Status.ABORTED, Execution.Status.FAILED):
            self.remark(f"Continue with: motion resume {execution.pk}")


class FollowUpCommand(ExecutionCommand):
    """Applies an operation to an execution, and carries out the execution that results."""

    operation: Callable[..., Execution]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")
        super().add_arguments(parser)

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        self.finish(self.operation(numbered(execution), background=queue), json=json)


def _words(status: str) -> str:
    return status.replace("_", " ")


def _listed(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number} {_words(name)}" for name, number in numbers.items())
