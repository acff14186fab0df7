import signal
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from connectors import selftest
from connectors.models import Connector, SelfTest
from connectors.serializers import SelfTestSerializer
from connectors.text import unescape


class Command(MotionCommand):
    help = "Check an adapter on your own system, in a scratch folder that is then removed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("connector")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, connector: str, json: bool, **options: Any) -> None:
        found = named(Connector, connector)
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        try:
            record = selftest.run(found) if json else selftest.run(found, self._print_last)
        except KeyboardInterrupt:
            self.remark(unescape(SelfTest.objects.get(connector=found).error))
            raise
        if json:
            self.print_json(SelfTestSerializer(record).data)
        else:
            self.say(", ".join(f"{n} {status}" for status, n in record.counts.items()) + ".")
        if record.error:
            self.remark(unescape(record.error))
        if record.status != SelfTest.Status.PASSED:
            raise SystemExit(ATTENTION)

    def _print_last(self, record: SelfTest) -> None:
        if not record.results:
            self.say(unescape(record.scope))
            return
        last = record.results[-1]
        name = last["check"].replace("_", " ")
        self.say(f"{last['status']:8} {name:48} {unescape(last['message'])}".rstrip())
        self.stdout.flush()
