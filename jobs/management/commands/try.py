from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from audit.templatetags.console import shown, words
from connectors import operations
from connectors.models import Connector
from connectors.text import escape
from jobs import trials
from jobs.models import Script


class Command(MotionCommand):
    help = "Try a script on one item, and write nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("script")
        parser.add_argument("--connector", required=True, help="where the item is")
        parser.add_argument("--tag", default="", help="another tag than the default one")
        parser.add_argument("--item", default="", metavar="ID", help="by default, Motion picks one")
        parser.add_argument("--target", help="for a comparison or an error handler")
        parser.add_argument("--target-tag", default="", help="another tag of the target")
        parser.add_argument("--error", default="", help="what an error handler is told")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, script: str, connector: str, target: str | None, **options: Any) -> None:
        found, source = named(Script, script), named(Connector, connector)
        other = named(Connector, target) if target else None
        self._scan_once(source, options["tag"])
        if other and found.kind == Script.Kind.COMPARISON and trials.needs_catalog(other):
            self._scan_once(other, options["target_tag"])
        order = {name: options[name] for name in ("item", "tag", "target_tag", "error")}
        trial = trials.try_out(found, source, target=other, **order)
        if options["json"]:
            # Imported here, since the API is slow to load.
            from jobs.api.scripts import ScriptOutcomeSerializer

            self.print_json(ScriptOutcomeSerializer(trial).data)
        else:
            self._tell(trial)
        if trial.outcome == "failed":
            raise SystemExit(ATTENTION)

    def _scan_once(self, connector: Connector, tag: str) -> None:
        catalogs = connector.catalogs.filter(tag=connector.tag_or_default(escape(tag)))
        if not catalogs.filter(scanned_at__isnull=False).exists():
            self.remark(f"Scanning {connector}, which has no catalog yet.")
            operations.scan(connector, tag)

    def _tell(self, trial: trials.Trial) -> None:
        for level, text in trial.log:
            self.say(f"{level}: {text}")
        for part, name, before, after, change in trial.facts if trial.outcome != "missing" else ():
            if change:
                self.say(f"{part} {name} {change}: {shown(before)} → {shown(after)}")
        for line in trial.difference:
            self.say(line)
        outcome = words(trial.outcome) + (f" at line {trial.line}" if trial.line else "")
        self.say(": ".join(filter(None, [trial.item, outcome, trial.message])))
