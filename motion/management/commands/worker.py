from typing import Any

from django.core.management.base import CommandParser
from django.db import connections

from audit.commands import MotionCommand
from motion.serving.options import add_workers
from motion.serving.supervisor import supervise, until_stopped


class Command(MotionCommand):
    help = "Run queued executions, without the console."

    def add_arguments(self, parser: CommandParser) -> None:
        add_workers(parser, least=1)

    def handle(self, *, workers: int, **options: Any) -> None:
        connections.close_all()
        with until_stopped():
            self.remark("Waiting for queued executions. Stop with Ctrl-C.")
            supervise(workers)
