from typing import Any

from django.core.management.base import CommandParser

from audit.commands import named
from jobs import operations
from jobs.management.base import ExecutionCommand, add_until
from jobs.models import Job
from jobs.steps import PAUSES


class Command(ExecutionCommand):
    help = "Run a job, or resume its interrupted execution."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job")
        pause = parser.add_mutually_exclusive_group()
        add_until(pause)
        pause.add_argument(
            "--compute-only",
            action="store_const",
            dest="until",
            const="compute",
            help="select the items, and pause",
        )
        parser.add_argument("--no-scan", action="store_true", help="use the catalog as it is")
        super().add_arguments(parser)

    def handle(self, *, job: str, **options: Any) -> None:
        execution = operations.launch(
            named(Job, job),
            until=PAUSES.get(options["until"], ""),
            scan=not options["no_scan"],
            background=options["queue"],
        )
        self.finish(execution, json=options["json"])
