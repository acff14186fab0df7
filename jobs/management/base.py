"""What the commands that make or continue an execution share."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, printable
from audit.errors import Refused, did_you_mean
from audit.progress import Progress
from connectors.text import unescape
from jobs.models import Execution, JobItem, Phase
from jobs.models.task import BATCHED
from jobs.progress import done_in
from jobs.run import foreground
from jobs.run.runner import Observer, set_status
from jobs.steps import PAUSES

Status = JobItem.Status
_MOST_SHOWN = 10
_TO_RESUME = (
    *(Execution.Status.ABORTED, Execution.Status.FAILED),
    *(Execution.Status.TRANSFORMED, Execution.Status.VALIDATED),
)
_LABELS = {
    Phase.SCAN: "Scanning",
    Phase.COMPUTE: "Computing",
    Phase.CHECKSUM: "Reading content",
    Phase.TRANSFORM: "Transforming",
    Phase.VALIDATE: "Validating",
    Phase.DECIDE: "Looking at the target",
    Phase.WRITE: "Writing",
    Phase.STAGE: "Writing in one transaction",
    Phase.DELETE: "Deleting",
    Phase.COMPARE: "Comparing",
    Phase.PROCESS: "Processing",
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


def described(execution: Execution) -> dict[str, Any]:
    # Imported here, since the REST framework takes a quarter of a command's start-up.
    from jobs.serializers import ExecutionSerializer

    return ExecutionSerializer(execution).data


def add_until(parser: Any, *, without: Collection[str] = ()) -> None:
    steps = [step for step in PAUSES if step not in without]
    parser.add_argument("--until", choices=steps, help="pause after this step")


def statuses_in(options: list[str]) -> list[str]:
    """Each option may have several, separated by commas."""
    statuses = [name.strip() for names in options for name in names.split(",")]
    for name in set(statuses) - set(Status.values):
        raise Refused(f"Unknown status {name!r}. {did_you_mean(name, Status.values)}")
    return statuses


def name_and_value(text: str) -> tuple[str, str]:
    name, found, value = text.partition("=")
    if not (found and name.strip()):
        raise Refused(f"{text!r} needs the form NAME=VALUE.")
    return name.strip(), value


def table_lines(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Streams, so the first rows set the widths."""
    texts = ([printable(_cell(cell)) for cell in row] for row in rows)
    first = [[name.upper() for name in header], *islice(texts, 1000)]
    widths = [min(max(map(len, column)), 60) for column in zip(*first, strict=True)]
    for row in chain(first, texts):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _cell(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list) else str("" if value is None else value)


class _Display(Observer):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.was_stopped = False

    def scanned(self, items: int) -> None:
        self.progress.show(_LABELS[Phase.SCAN], items)

    def starting(self, execution: Execution, phase: str) -> None:
        if phase in BATCHED:
            self.progress.show(_LABELS[Phase(phase)], done_in(execution, phase), execution.total)
        elif phase in _LABELS:
            self.progress.show(_LABELS[Phase(phase)])

    def stopping(self) -> None:
        self.was_stopped = True
        # From a signal handler, so past any buffer that the interrupted code may hold.
        os.write(2, b"\nStopping after this batch. Ctrl-C now quits at once.\n")

    def away(self, message: str) -> None:
        self.progress.show(f"Waiting. {printable(message)}")

    def waiting(self, execution: Execution, behind: Execution | None) -> None:
        if behind:
            self.progress.show(f"Waiting for execution {behind.pk}, which has the same target")


class ExecutionCommand(MotionCommand):
    was_stopped = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        parser.add_argument("--queue", action="store_true", help="leave it to the workers")

    def carry_out(self, execution: Execution) -> Execution:
        if not execution.background:
            if self.was_stopped:
                # The signal came as the one before it ended, too late to abort that.
                set_status(execution.pk, Execution.Status.ABORTED)
            with Progress() as progress:
                foreground.run(execution, display := _Display(progress))
            self.was_stopped |= display.was_stopped
        if execution.refused:
            raise Refused(unescape(execution.error))
        return execution

    def finish(self, execution: Execution, *, json: bool) -> None:
        """Carry it out, report it, and exit with the status that it calls for."""
        self.report(self.carry_out(execution), json=json)
        if execution.needs_attention and execution.status not in Execution.ACTIVE:
            raise SystemExit(ATTENTION)

    def report(self, execution: Execution, *, json: bool = False) -> None:
        if json:
            self.print_json(described(execution))
        else:
            counts = _listed(execution.counts) or ("" if execution.background else "no items")
            self.say(
                f"Execution {execution.pk} ({execution.name}) {_words(execution.status)}"
                + f": {counts}" * bool(counts)
            )
            if actions := execution.due if execution.is_decided else execution.actions:
                self.say(f"{'To do' if execution.is_decided else 'Done'}: {_listed(actions)}")
        notes = [*execution.all_notes[:_MOST_SHOWN], *execution.closing_notes[:_MOST_SHOWN]]
        for line in dict.fromkeys([*notes, execution.error]):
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
        if execution.counts.get(Status.CONFLICT) and execution.type in Execution.CHANGING:
            self.remark(f"Settle them with: motion resolve {execution.pk} --keep source|target")
        if troubled.exclude(faults="").exists():
            self.remark(f"Correct them with: motion errors {execution.pk} --output errors.xlsx")
        if execution.status in _TO_RESUME:
            self.remark(f"Continue with: motion resume {execution.pk}")


class FollowUpCommand(ExecutionCommand):
    """Applies an operation to an execution, and carries out the execution that results."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")
        super().add_arguments(parser)


class WorkbenchCommand(MotionCommand):
    """Changes an idle execution's items by hand."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")

    def say_what_is_next(self, execution: Execution) -> None:
        execution.refresh_from_db()
        if any(execution.counts.get(status) for status in JobItem.WAITING):
            self.remark(f"Validate and import with: motion resume {execution.pk}")
        elif execution.counts.get(Status.FAILED_BY_REFERENCE):
            self.remark(f"Take up what was held back with: motion retry {execution.pk}")


def _words(status: str) -> str:
    return status.replace("_", " ")


def _listed(numbers: dict[str, int]) -> str:
    names = (name for name in (*Status.values, *JobItem.Action.values) if name in numbers)
    return ", ".join(f"{numbers[name]} {_words(name)}" for name in names)
