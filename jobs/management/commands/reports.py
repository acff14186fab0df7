from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from audit.errors import Refused
from connectors.text import unescape
from jobs.models import Delivery, Job
from jobs.reporting import outbox
from jobs.reporting.serializers import DeliverySerializer


class Command(MotionCommand):
    help = "List the reports that have not arrived, send them now, or send a test report."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", choices=["list", "send", "test"])
        parser.add_argument("job", nargs="?", metavar="JOB")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *, action: str | None, job: str | None, json: bool, **options: Any) -> None:
        if action == "test":
            if job is None:
                raise Refused("Name the job: motion reports test JOB.")
            self._test(named(Job, job), json)
            return
        waiting = Delivery.objects.all() if job is None else named(Job, job).deliveries.all()
        if action == "send":
            self.remark(f"Reports sent: {outbox.send(waiting)}.")
        rows = waiting.select_related("job").defer("summary")
        if json:
            self.print_json(DeliverySerializer(rows, many=True).data)
        else:
            for delivery in rows.iterator():
                self.say(_line(delivery))
        if not waiting.exists():
            self.remark("No report is waiting.")
        elif action == "send":
            raise SystemExit(ATTENTION)

    def _test(self, job: Job, json: bool) -> None:
        errors = outbox.send_test(job)
        if json:
            self.print_json(errors)
        else:
            for receiver, error in errors.items():
                self.say(f"{receiver}: {error or 'sent'}")
        if any(errors.values()):
            raise SystemExit(ATTENTION)


def _line(delivery: Delivery) -> str:
    due = delivery.due_at
    return (
        f"{delivery.created_at:%Y-%m-%d %H:%M %Z} {delivery.job} to {delivery}: "
        f"{f'next attempt at {due:%Y-%m-%d %H:%M %Z}' if due else 'given up'}. "
        f"{unescape(delivery.error)}"
    ).rstrip()
