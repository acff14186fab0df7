from typing import Any

from django.core.management.base import CommandParser

from audit.commands import named
from jobs import operations
from jobs.management.base import add_until
from jobs.management.chains import ChainCommand, add_allow_deletes, count
from jobs.models import Job
from jobs.steps import PAUSES


class Command(ChainCommand):
    help = "Run a job and those that it triggers, or resume its interrupted execution."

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
        parser.add_argument(
            "--sample", type=count, metavar="N", help="take only N roots, and what they need"
        )
        add_allow_deletes(parser)
        super().add_arguments(parser)

    def handle(self, *, job: str, **options: Any) -> None:
        execution = operations.launch(
            named(Job, job),
            until=PAUSES.get(options["until"], ""),
            scan=not options["no_scan"],
            background=options["queue"],
            allow_deletes=options["allow_deletes"],
            sample=options["sample"],
        )
        self.finish(execution, json=options["json"])
