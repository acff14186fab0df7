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
        if served := facts.get("served"):
            access = "read-only" if served["read_only"] else "for reading and writing"
            may = "may" if served["scripts"] else "may not"
            self.say(f"Served {access}. Job scripts {may} run there.")
        if not facts["healthy"]:
            return
        if facts["sites"]:
            self.say(f"Sites: {', '.join(facts['sites'])}")
        self.say("Tags")
        for tag in facts["tags"]:
            marks = ["default"] * (tag["name"] == facts["default_tag"])
            marks += ["read-only"] * tag["read_only"]
            self.say(f"  {tag['name']}" + (f" ({', '.join(marks)})" if marks else ""))
        self.say("Item types")
        for kind in facts["item_types"]:
            attributes = ", ".join(map(_attribute, kind["attributes"])) or "no attributes"
            body = f"; a body (format {kind['body']['format']})" if kind["body"] else ""
            self.say(f"  {kind['name']}: {attributes}{body}")
        self.say("Reference types")
        for kind in facts["reference_types"]:
            strength = "strong" if kind["strong"] else "weak"
            self.say(f"  {kind['name']}: {strength}" + ", weak on cycle" * kind["weak_on_cycle"])
        self.say("Options" + ": none" * (not facts["options"]))
        for option in facts["options"]:
            self.say(f"  {option['name']} (default {option['default']}): {option['help']}")


def _attribute(facts: dict[str, Any]) -> str:
    marks = [facts["kind"], facts["format"] and f"format {facts['format']}"]
    marks += [f"{key or 'the value'}: {kind} id" for key, kind in facts["ids"].items()]
    marks += ["sensitive"] * facts["sensitive"]
    return f"{facts['name']} ({', '.join(filter(None, marks))})"
