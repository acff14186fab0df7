from typing import Any

from django.core.management.base import CommandParser

from jobs import drafting, operations
from jobs.management.base import FollowUpCommand, add_until, numbered
from jobs.management.chains import ChainCommand
from jobs.models import Execution
from jobs.steps import PAUSES


class Command(ChainCommand, FollowUpCommand):
    help = "Repeat an execution's failed and conflicting items."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--revised", action="store_true", help="with the rules and scripts as they now are"
        )
        add_until(parser, without=["compute"])

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        retried = operations.retry(
            numbered(execution),
            revised=options["revised"],
            until=PAUSES.get(options["until"], ""),
            background=queue,
        )
        self.finish(retried, json=json)

    def report(self, execution: Execution, *, json: bool = False) -> None:
        super().report(execution, json=json)
        if drafting.has_revised_rules(execution):
            self.remark(
                "The job's rules or scripts have been revised since, and this retry used the old "
                f"ones. Apply the new ones with: motion retry {execution.pk} --revised"
            )
