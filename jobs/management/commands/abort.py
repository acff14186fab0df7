import time
from typing import Any

from django.core.management.base import CommandParser

from jobs import operations
from jobs.management.base import ExecutionCommand, numbered
from jobs.run import leases


class Command(ExecutionCommand):
    help = "Stop an execution after the batches that it is on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, execution: str, json: bool, **options: Any) -> None:
        stopping = numbered(execution)
        operations.abort(stopping)
        while stopping.runners.exists():
            time.sleep(0.1)
            leases.reap()
        stopping.refresh_from_db()
        self.report(stopping, json=json)
