from typing import Any

from django.core.management.base import CommandParser

from audit.errors import Refused
from connectors.text import unescape
from jobs import operations
from jobs.management.base import ExecutionCommand, numbered
from jobs.workbench import duplicates
from jobs.workbench.choosing import counted


class Command(ExecutionCommand):
    help = "List items with the same content. The oldest of each group is the original."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")
        parser.add_argument("--exclude", action="store_true", help="leave out all but the original")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, exclude: bool, json: bool, **options: Any) -> None:
        execution = numbered(options["execution"])
        if duplicates.unread(execution):
            self.carry_out(operations.checksum(execution))
            if unread := duplicates.unread(execution):
                raise Refused(
                    f"Reading stopped with {counted(unread)} to go. {unescape(execution.error)} "
                    "Run this again."
                )
        excluded = duplicates.exclude_duplicates(execution) if exclude else 0
        groups = duplicates.groups(execution)
        if json:
            ids = [[unescape(item.source_id) for item in group] for group in groups]
            self.print_json({"groups": ids, "excluded": excluded})
            return
        found = unwritten = False
        for original, *copies in groups:
            found = True
            self.say(f"original   {unescape(original.source_id)}")
            for copy in copies:
                unwritten |= copy.status in copy.UNWRITTEN
                status = copy.status.replace("_", " ")
                self.say(f"duplicate  {unescape(copy.source_id)} ({status})")
        if exclude:
            self.say(f"{counted(excluded)} excluded.")
        elif unwritten:
            self.remark(f"Leave them out with: motion duplicates {execution.pk} --exclude")
        elif not found:
            self.say("No two items have the same content.")
