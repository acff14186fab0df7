from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from connectors import operations
from connectors.models import Connector

_HEALTH = {True: "good", False: "bad", None: "unused"}


class Command(MotionCommand):
    help = "Print a connector's health, tags, item types, reference types and options."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("connector")
        parser.add_argument("--tag", default="", help="another tag than the default one")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, connector: str, tag: str, json: bool, **options: Any) -> None:
        found = named(Connector, connector)
        facts = {"name": found.name, "adapter": found.adapter} | operations.inspect(found, tag)
        if json:
            self.print_json(facts)
        else:
            self._print(facts)
        if not facts["healthy"]:
            raise SystemExit(ATTENTION)

    def _print(self, facts: dict[str, Any]) -> None:
        self.say(f"{facts['name']} ({facts['adapter']})")
        self.say(f"Health: {_HEALTH[facts['healthy']]}. {facts['health']}")
        if not facts["healthy"]:
            return
        self.say("Tags")
        for tag in facts["tags"]:
            marks = ["default"] * (tag["name"] == facts["default_tag"])
            marks += ["read-only"] * tag["read_only"]
            self.say(f"  {tag['name']}" + (f" ({', '.join(marks)})" if marks else ""))
        self.say("Item types")
        for kind in facts["item_types"]:
            attributes = ", ".join(
                f"{a['name']} ({a['kind']}{', sensitive' * a['sensitive']})"
                for a in kind["attributes"]
            )
            self.say(f"  {kind['name']}: {attributes or 'no attributes'}")
        self.say("Reference types")
        for kind in facts["reference_types"]:
            strength = "strong" if kind["strong"] else "weak"
            self.say(f"  {kind['name']}: {strength}" + ", weak on cycle" * kind["weak_on_cycle"])
        self.say("Options" + ": none" * (not facts["options"]))
        for option in facts["options"]:
            self.say(f"  {option['name']} (default {option['default']}): {option['help']}")
