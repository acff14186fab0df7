from typing import Any

from django.core.management.base import CommandParser

from jobs import operations, resolving
from jobs.management.base import FollowUpCommand, numbered
from jobs.management.chains import ChainCommand
from jobs.models import Resolution


class Command(ChainCommand, FollowUpCommand):
    help = "Settle an execution's conflicts for one side, and carry that out."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--keep", choices=Resolution.Side.values, required=True)
        parser.add_argument(
            "--item", action="append", metavar="ID", help="only this one, which may have failed"
        )

    def handle(self, *, execution: str, keep: str, item: list[str] | None, **options: Any) -> None:
        found = numbered(execution)
        number = resolving.resolve(found, keep, resolving.named(found, item) if item else None)
        self.remark(f"Settled for the {keep}: {number}.")
        if resolving.can_act_now(found):
            self.finish(operations.retry(found, background=options["queue"]), json=options["json"])
        else:
            self.followers = []
            self.report(found, json=options["json"])
            self.remark("The job's next run acts on it.")
