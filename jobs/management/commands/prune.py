from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from jobs.pruning import operations


class Command(MotionCommand):
    help = "Delete old executions and expired originals now. Links and the audit trail stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--plan", action="store_true", help="only show what would go")
        parser.add_argument("--days", type=int, help="keep so many, in place of MOTION_KEEP_DAYS")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, plan: bool, days: int | None, json: bool, **options: Any) -> None:
        pruned = (operations.plan if plan else operations.prune)(days)
        if json:
            return self.print_json(asdict(pruned))
        for line in ("To delete:" if plan else "Deleted:", *(f"  {n}" for n in pruned.lines())):
            self.say(line)
        return None
