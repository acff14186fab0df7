from typing import Any

from jobs import operations
from jobs.management.base import FollowUpCommand, numbered


class Command(FollowUpCommand):
    help = "Read the target back against what an execution wrote."

    def handle(self, *, execution: str, queue: bool, json: bool, **options: Any) -> None:
        self.finish(operations.verify(numbered(execution), background=queue), json=json)
