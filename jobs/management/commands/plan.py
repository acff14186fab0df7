from typing import Any

from django.core.management.base import CommandParser

from audit.commands import named
from jobs import operations
from jobs.management.chains import count
from jobs.management.plans import PlanningCommand
from jobs.models import Job


class Command(PlanningCommand):
    help = "Show what a job would do, and write nothing to its target."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job")
        parser.add_argument("--no-scan", action="store_true", help="use the catalog as it is")
        parser.add_argument(
            "--sample", type=count, metavar="N", help="take only N roots, and what they need"
        )
        super().add_arguments(parser)

    def handle(self, *, job: str, no_scan: bool, queue: bool, json: bool, **options: Any) -> None:
        execution = operations.launch(
            named(Job, job),
            until=operations.PLAN_ONLY,
            scan=not no_scan,
            background=queue,
            sample=options["sample"],
        )
        self.finish(execution, json=json)
