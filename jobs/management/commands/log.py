from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from jobs.management.base import numbered
from jobs.run.log import read_log


class Command(MotionCommand):
    help = "Print an execution's log."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")

    def handle(self, *, execution: str, **options: Any) -> None:
        for part in read_log(numbered(execution)):
            self.stdout.write(part)
