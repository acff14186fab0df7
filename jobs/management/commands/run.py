from typing import Any

from django.core.management.base import CommandParser

from audit.commands import named
from jobs import operations
from jobs.management.base import ExecutionCommand
from jobs.models import Job


class Command(ExecutionCommand):
    help = "Run a job, or resume its interrupted execution."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job")
        parser.add_argument(
            "--compute-only", action="store_true", help="select the items, and pause"
        )
        parser.add_argument("--no-scan", action="store_true", help="use the catalog as it is")
        super().add_arguments(parser)

    def handle(self, *, job: str, **options: Any) -> None:
        execution = operations.launch(
            named(Job, job),
            until=operations.COMPUTE_ONLY if options["compute_only"] else "",
            scan=not options["no_scan"],
            background=options["queue"],
        )
        self.finish(execution, json=options["json"])
