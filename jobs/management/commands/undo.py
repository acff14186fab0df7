import sys
from typing import Any

from django.core.management.base import CommandParser

from audit.errors import Refused
from jobs.management.base import FollowUpCommand, numbered
from jobs.undo.operations import consequences, undo


class Command(FollowUpCommand):
    help = "Take an execution back: remove what it created, and restore what it replaced."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--dry-run", action="store_true", help="only show what would follow")
        parser.add_argument("--yes", action="store_true", help="do not ask, even at a terminal")

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        undone, asks = numbered(execution), sys.stdin.isatty() and not (options["yes"] or json)
        if options["dry_run"] and json:
            return self.print_json({"consequences": consequences(undone)})
        for line in consequences(undone) if asks or options["dry_run"] else ():
            self.say(line)
        if options["dry_run"]:
            return None
        if asks and input("Go ahead? [y/N] ").lower() not in ("y", "yes"):
            raise Refused("Nothing was changed.")
        return self.finish(undo(undone, background=queue), json=json)
