from typing import Any

from django.core.management.base import CommandParser

from jobs import operations
from jobs.management.base import FollowUpCommand, add_until, numbered
from jobs.steps import PAUSES


class Command(FollowUpCommand):
    help = "Continue a paused, aborted or interrupted execution."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_until(parser, without=["compute"])

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        until = PAUSES.get(options["until"], "")
        resumed = operations.resume(numbered(execution), until=until, background=queue)
        self.finish(resumed, json=json)
