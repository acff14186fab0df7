import sys
from typing import Any

from django.core.management.base import CommandParser

from audit.errors import Refused
from jobs.management.base import WorkbenchCommand, numbered, statuses_in
from jobs.models import JobItem
from jobs.workbench import choosing, resetting


class Command(WorkbenchCommand):
    help = "Take items back to `computed`, and forget their edits."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("--item", action="append", help="its id; repeatable")
        which.add_argument("--status", action="append", help="all of these, separated by commas")
        which.add_argument("--all", action="store_true")
        parser.add_argument(
            "--imported", action="store_true", help="imported ones too, forgetting their links"
        )
        parser.add_argument("--yes", action="store_true", help="do not ask, even at a terminal")

    def handle(self, *, item: list[str] | None, imported: bool, **options: Any) -> None:
        execution = numbered(options["execution"])
        items = choosing.by_id(execution, item) if item else execution.items_between()
        if options["status"]:
            items = items.filter(status__in=statuses_in(options["status"]))
        arrived = items.filter(status__in=JobItem.ARRIVED).count()
        if arrived and not imported and arrived == items.count():
            raise Refused(f"{choosing.forgetting(arrived)} Add --imported to confirm that.")
        if arrived and imported:
            self.remark(choosing.forgetting(arrived))
            asks = sys.stdin.isatty() and not options["yes"]
            if asks and input("Go ahead? [y/N] ").lower() not in ("y", "yes"):
                raise Refused("Nothing was changed.")
        self.say(
            f"{choosing.counted(resetting.reset_items(execution, items, imported=imported))} reset."
        )
        if arrived and not imported:
            self.remark(f"Imported, and so not reset: {choosing.counted(arrived)}. See --imported.")
        self.say_what_is_next(execution)
