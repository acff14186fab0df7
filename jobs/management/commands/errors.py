from shlex import quote
from typing import Any

from django.core.management.base import CommandParser

from audit import outputs
from audit.errors import Refused
from connectors.text import escape, unescape
from jobs.management.base import WorkbenchCommand, numbered
from jobs.models import JobItem
from jobs.workbench.choosing import counted


class Command(WorkbenchCommand):
    help = "List an execution's errors, or export them to a workbook for correction."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        outputs.add_output(parser, "write the workbook, FILE.xlsx")
        outputs.add_overwrite(parser)
        parser.add_argument("--match", metavar="TEXT", help="only items with this in their id")

    def handle(self, *, output: str | None, match: str | None, **options: Any) -> None:
        execution = numbered(options["execution"])
        items = execution.items.filter(status__in=JobItem.ATTENTION)
        if match:
            items = items.filter(source_id__icontains=escape(match))
        if output is None:
            for item in items.iterator():
                faults = [f"{name}: {fault}" for name, fault in item.fault_by_attribute.items()]
                for fault in faults or [unescape(item.error)]:
                    self.say(f"{unescape(item.source_id)}: {fault}")
            return
        if not output.lower().endswith(".xlsx"):
            raise Refused(f"The errors go into a workbook. Name it {output}.xlsx.")
        # Imported here, since loading openpyxl would slow `motion --help`.
        from jobs.workbench.workbook.export import write_errors

        with outputs.opened(output, overwrite=options["overwrite"]) as file:
            written = write_errors(execution, file, items)
        self.say(f"{output} has {counted(written.rows)} to correct.")
        if written.left:
            self.remark(f"There is no room for {written.left:,} more. Export them afterwards.")
        self.remark(
            f"When it is corrected: motion correct {execution.pk} --workbook {quote(output)}"
        )
