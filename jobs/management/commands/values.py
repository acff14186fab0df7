from typing import Any

from django.core.management.base import CommandParser

from connectors.text import unescape
from jobs.management.base import WorkbenchCommand, numbered
from jobs.workbench import choosing


class Command(WorkbenchCommand):
    help = "Count a source attribute's values, or list the values that the job excludes."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("attribute", nargs="?")

    def handle(self, *, attribute: str | None, **options: Any) -> None:
        execution = numbered(options["execution"])
        if attribute is None:
            for exclusion in execution.job.exclusions.all():
                self.say(unescape(f"{exclusion.attribute}={exclusion.value}"))
            return
        for value, number, _, excluded in choosing.values_of(execution, attribute).values:
            text = unescape(value) or "(no value)"
            self.say(f"{number:>9,}  {text}{'  (excluded)' * excluded}")
