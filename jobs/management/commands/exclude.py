from shlex import quote
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from audit.errors import Refused
from jobs.management.base import WorkbenchCommand, name_and_value, numbered
from jobs.workbench import choosing, excluding


class Command(WorkbenchCommand):
    help = "Leave items out of an execution and its job, by id or by value."
    verb = "excluded"
    by_id = staticmethod(choosing.exclude_all)
    by_value = staticmethod(excluding.exclude_values)

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--item", action="append", default=[], help="its id; repeatable")
        parser.add_argument(
            "--where",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="a source attribute's value; repeat it for any of several",
        )

    def handle(self, *, item: list[str], where: list[str], **options: Any) -> None:
        execution = numbered(options["execution"])
        if not (item or where):
            raise Refused("Choose the items, with --item ID or --where NAME=VALUE.")
        with transaction.atomic():
            number = self.by_id(execution, choosing.by_id(execution, item)) if item else 0
            for name, value in map(name_and_value, where):
                number += self.by_value(execution, name, [value])
        self.say(f"{choosing.counted(number)} {self.verb}.")
        if where and not number:
            name = name_and_value(where[0])[0]
            self.remark(f"See the values with: motion values {execution.pk} {quote(name)}")
        self.say_what_is_next(execution)
