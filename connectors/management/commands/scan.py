from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from audit.progress import Progress
from connectors import operations
from connectors.models import Connector
from connectors.serializers import ScanSerializer


class Command(MotionCommand):
    help = "Refresh a connector's catalog."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("connector")
        parser.add_argument("--tag", default="", help="another tag than the default one")
        parser.add_argument(
            "--full", action="store_true", help="compare all that is listed, not stamps"
        )
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, connector: str, tag: str, full: bool, json: bool, **options: Any) -> None:
        found = named(Connector, connector)
        with Progress() as bar:
            scan = operations.scan(
                found, tag, full=full, progress=lambda n: bar.show("Scanning", n)
            )
        if json:
            self.print_json(ScanSerializer(scan).data)
        else:
            self.say(
                f"{scan.kind.capitalize()} scan of {scan.catalog}: {scan.seen} items; "
                f"{scan.added} new, {scan.changed} changed, {scan.deleted} deleted. "
                f"Update number {scan.update_number}."
            )
        for reason in dict.fromkeys([*scan.remarks, *(reason for _, reason, _ in scan.unseen)]):
            self.remark(reason)
        if scan.unseen:
            raise SystemExit(ATTENTION)
