import json
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from audit import exports, outputs
from audit.commands import MotionCommand, named
from jobs.linking.report import Line, Report
from jobs.management.base import table_lines
from jobs.management.listing import add_listing, chosen_format
from jobs.models import Job


class Command(MotionCommand):
    help = "List the links in a job's items that are not resolved."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", metavar="JOB")
        parser.add_argument(
            "--reason", action="append", default=[], help="only these, separated by commas"
        )
        add_listing(parser)

    def handle(self, *, job: str, reason: list[str], output: str | None, **options: Any) -> None:
        reasons = [name.strip() for names in reason for name in names.split(",")]
        report = Report.of_job(named(Job, job), reasons)
        format = chosen_format(options["format"], output)
        with outputs.opened(output, overwrite=True) as file:
            if format == "xlsx":
                exports.write_workbook(file, Line._fields, report)
            else:
                file.writelines(line.encode() for line in _lines(report, format))
            file.flush()
        for total in report.totals:
            self.remark(f"{total.links:,} {total.reason}: {total.why} {total.remedy}")
        if not report.totals:
            self.remark("All links are resolved.")


def _lines(report: Report, format: str) -> Iterator[str]:
    if format == "csv":
        return exports.csv_lines(Line._fields, report)
    if format == "jsonl":
        return (json.dumps(line._asdict()) + "\n" for line in report)
    names = ("id", "name", "target_id", "where", "reason", "to", "link")
    rows = ([getattr(line, name) for name in names] for line in report)
    return (line + "\n" for line in table_lines(names, rows))
