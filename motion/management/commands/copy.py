from typing import Any

from django.core.management.base import CommandParser

from jobs import operations
from jobs.management.plans import PlanningCommand
from jobs.models import Job
from motion.copying import copy_job


class Command(PlanningCommand):
    help = "Migrate between two paths or URLs. Repeating it moves only changes."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("source", help="a folder, a table file, offline:PATH, mail:PATH, or a server's URL")
        add("target", help="the same; what is missing is created")
        add("--plan", action="store_true", help="only show what it would do")
        add("--include", action="append", metavar="PATTERN", help="only files that match")
        add("--exclude", action="append", metavar="PATTERN", help="no file or folder that matches")
        add("--roots", default="", metavar="CLAUSE", help="only these items and what they need")
        add("--conflict", choices=Job.Conflict.values, default=Job.Conflict.PROTECT.value)
        add("--permissions", choices=Job.Permissions.values, default=Job.Permissions.SOURCE.value)
        add("--read-back", action="store_true", help="check each item after its write")
        patience = Job().patience
        add("--patience", type=int, default=patience, metavar="SECONDS", help="wait in an outage")
        super().add_arguments(parser)

    def handle(self, *, source: str, target: str, **options: Any) -> None:
        keys = ("roots", "conflict", "permissions", "read_back", "patience")
        job = copy_job(
            source,
            target,
            {name: options[name] for name in ("include", "exclude")},
            **{name: options[name] for name in keys},
        )
        until = operations.PLAN_ONLY if options["plan"] else ""
        execution = operations.launch(job, until=until, background=options["queue"])
        self.finish(execution, json=options["json"])
