from itertools import islice
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, named
from audit.errors import Refused
from jobs import operations
from jobs.management.base import ExecutionCommand, numbered
from jobs.models import Execution, Job
from jobs.proving import reports
from jobs.proving.listing import lines
from jobs.proving.operations import reconcile
from jobs.proving.serializers import SummarySerializer
from jobs.proving.summary import Summary
from jobs.serializers import ExecutionSerializer

_MOST_SHOWN = 3


class Command(ExecutionCommand):
    help = "Read the target back against an execution, or reconcile a whole job and report it."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("execution", metavar="ID", nargs="?", help="check what it wrote")
        what.add_argument("--job", help="read both sides again, and account for every item")
        what.add_argument("--report", metavar="ID", help="write a reconciliation's report again")
        parser.add_argument(
            "--output",
            action="append",
            default=[],
            metavar="PATH",
            help="an .html file, an .xlsx file, or a folder for both; can be repeated",
        )
        super().add_arguments(parser)

    def handle(self, *, output: list[str], queue: bool, json: bool, **options: Any) -> None:
        if output and (queue or options["execution"] is not None):
            raise Refused("--output goes with --job or --report, and not with --queue.")
        if options["execution"] is not None:
            written = numbered(options["execution"])
            return self.finish(operations.verify(written, background=queue), json=json)
        reports.check_outputs(output)
        if options["job"] is None:
            execution = numbered(options["report"])
        else:
            execution = self.carry_out(reconcile(named(Job, options["job"]), background=queue))
            if queue or execution.status not in Execution.ENDED:
                self.report(execution, json=json)
                raise SystemExit(0 if queue else ATTENTION)
        summary = Summary(execution)
        files = list(map(str, reports.save(execution, output)))
        if json:
            more = {"proof": SummarySerializer(summary).data, "files": files}
            self.print_json({**ExecutionSerializer(execution).data, **more})
        else:
            self._tell(summary, files)
        if summary.totals.exceptions:
            raise SystemExit(ATTENTION)
        return None

    def _tell(self, summary: Summary, files: list[str]) -> None:
        execution, totals = summary.execution, summary.totals
        self.say(f"Execution {execution.pk} ({summary.job}). {totals.verdict}")
        for total in filter(lambda total: total.items, totals.all):
            self.say(f"{total.items:>10,}  {total.label}" + " (exception)" * total.is_exception)
        for file in files:
            self.say(f"Report: {file}")
        for note in summary.notes:
            self.remark(note)
        for total in filter(lambda total: total.is_exception, totals.all):
            for line in islice(lines(execution, total.kind), _MOST_SHOWN):
                self.remark(f"{line.source_id or line.target_id}: {line.kind}. {line.remark}")
