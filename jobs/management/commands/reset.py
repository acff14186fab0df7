import sys
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand, named
from audit.errors import Refused
from jobs.models import Job
from jobs.reset import prepare_reset


class Command(MotionCommand):
    help = "Bind a job's links to a store that has moved, and forget those that no longer hold."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job")
        parser.add_argument("--forget", action="store_true", help="forget all links")
        parser.add_argument("--dry-run", action="store_true", help="only show what would follow")
        parser.add_argument("--yes", action="store_true", help="do not ask, even at a terminal")

    def handle(self, *, job: str, forget: bool, dry_run: bool, yes: bool, **options: Any) -> None:
        reset = prepare_reset(named(Job, job), forget=forget)
        for line in reset.consequences():
            self.say(line)
        if dry_run:
            return
        if sys.stdin.isatty() and not yes and input("Go ahead? [y/N] ").lower() not in ("y", "yes"):
            raise Refused("Nothing was changed.")
        reset.apply()
        self.say("The links are reset.")
