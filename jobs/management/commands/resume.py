from typing import Any

from django.core.management.base import CommandParser

from jobs import operations
from jobs.management.base import FollowUpCommand, add_until, numbered
from jobs.management.chains import ChainCommand, add_allow_deletes
from jobs.steps import PAUSES


class Command(ChainCommand, FollowUpCommand):
    help = "Continue a paused, held, aborted or interrupted execution."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_until(parser, without=["compute"])
        add_allow_deletes(parser)

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        until = PAUSES.get(options["until"], "")
        resumed = operations.resume(
            numbered(execution),
            until=until,
            background=queue,
            allow_deletes=options["allow_deletes"],
        )
        self.finish(resumed, json=json)
