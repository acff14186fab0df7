from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, named
from audit.errors import Refused
from audit.yaml_documents import read_bytes
from connectors.clauses import building
from connectors.values import Value
from jobs.authoring import checking, exchange, generating, operations, trying
from jobs.authoring.files import counted
from jobs.management.authoring import CommandGroup, add_export
from jobs.models import RuleSet
from jobs.rules.casting import text_of


class Command(CommandGroup):
    help = "Check, try, extend, reorder, export, import or copy a rule set."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        self.action("check", "RULE_SET")
        names = ("try", "generate", "associate", "up", "down", "on", "off", "when")
        on_route = {name: self.action(name, "RULE_SET") for name in names}
        for each in on_route.values():
            each.add_argument("route", nargs="?", default="", help="unless there is only one")
        tries = on_route["try"]
        tries.add_argument("--item", action="append", default=[], metavar="ID", help="repeatable")
        tries.add_argument("--count", type=int, default=3, metavar="N", help="of sample items")
        tries.add_argument("--json", action="store_true", help="print one JSON list")
        for join in ("and", "or"):
            on_route["when"].add_argument(
                f"--{join}",
                dest="rows",
                action="append",
                nargs=3,
                type=partial(_joined, join),
                metavar=("ATTRIBUTE", "OPERATOR", "VALUE"),
                help=", ".join(building.OPERATORS),
            )
        add_export(self.action("export", "RULE_SET"))
        imports = self.action("import")
        imports.add_argument("file", type=Path)
        imports.add_argument("--name", default="", help="in place of the name in the file")
        self.action("copy", "RULE_SET")

    def do_check(self, *, name: str, **options: Any) -> None:
        """List its errors and warnings, against its sources as they are now."""
        rule_set = named(RuleSet, name)
        found = checking.findings(rule_set)
        for each in found:
            self.say(f"{each.level}: {each.sentence(rule_set.routes[each.route]['name'])}")
        errors = sum(each.level == "error" for each in found)
        self.say(f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}.")
        if errors:
            raise SystemExit(ATTENTION)

    def do_try(self, *, item: list[str], count: int, json: bool, **options: Any) -> None:
        """Take sample items down a route, step by step, and write nothing."""
        if not 1 <= count <= trying.MOST_SAMPLES:
            raise Refused(f"--count can be from 1 to {trying.MOST_SAMPLES}.")
        rule_set, index = _route(options)
        self.scan_new_sources(rule_set)
        samples = trying.try_route(rule_set, rule_set.routes[index], item, count)
        if json:
            # Imported here, since the API is slow to load.
            from jobs.api.rule_serializers import SampleSerializer

            self.print_json(SampleSerializer(samples, many=True).data)
        elif not samples:
            self.remark("No item takes this route.")
        for sample in () if json else samples:
            self._tell(sample)
        if any(tried.fault for sample in samples for tried in sample.attributes.values()):
            raise SystemExit(ATTENTION)

    def _tell(self, sample: trying.Sample) -> None:
        self.say(f"{sample.item.id} → {', '.join([sample.type, *sample.categories])}")
        for name, (steps, value, fault) in sample.attributes.items():
            self.say(f"  {name} fails: {fault}" if fault else f"  {name} = {_shown(value)}")
            for number, step in enumerate(steps if len(steps) > 1 else (), 1):
                self.say(f"    step{number}: {step.text} → {step.error or _shown(step.value)}")

    def do_generate(self, **options: Any) -> None:
        """Add a rule for each attribute of the items that the route's clause matches."""
        self._add_rules(generating.one_to_one, options)

    def do_associate(self, **options: Any) -> None:
        """Add a rule for each attribute of the route's type that the source has by name."""
        self._add_rules(generating.associate, options)

    def _add_rules(self, extend: Callable[..., dict[str, Any]], options: dict[str, Any]) -> None:
        rule_set, index = _route(options)
        self.scan_new_sources(rule_set)
        before = len(rule_set.routes[index].get("attributes", ()))
        route = extend(rule_set.routes[index], trying.catalog_of(rule_set))
        operations.replace_route(rule_set, index, route)
        added = route.get("attributes", [])[before:]
        for name, rule in added:
            self.say(f"{name}: {rule}")
        self.remark(f"Added {counted(len(added), 'rule')} to route {route['name']!r}.")

    def do_up(self, **options: Any) -> None:
        """Move a route up by one place."""
        self._arrange(operations.move_route, -1, options)

    def do_down(self, **options: Any) -> None:
        """Move a route down by one place."""
        self._arrange(operations.move_route, 1, options)

    def do_on(self, **options: Any) -> None:
        """Switch a route on."""
        self._arrange(operations.switch_route, True, options)

    def do_off(self, **options: Any) -> None:
        """Switch a route off."""
        self._arrange(operations.switch_route, False, options)

    def _arrange(self, operation: Callable[..., None], how: int, options: dict[str, Any]) -> None:
        rule_set, index = _route(options)
        operation(rule_set, index, how)
        for number, route in enumerate(rule_set.routes, 1):
            self.say(f"{number}. {route['name']}{'' if route.get('enabled', True) else ' (off)'}")

    def do_when(self, *, rows: Any, **options: Any) -> None:
        """Build a route's clause from rows, or print its rows."""
        rule_set, index = _route(options)
        if rows:
            clause = building.build(
                {"join": join, "attribute": attribute, "operator": operator, "value": value}
                for (join, attribute), (_, operator), (_, value) in rows
            )
            operations.replace_route(rule_set, index, rule_set.routes[index] | {"when": clause})
        clause = rule_set.routes[index].get("when", "")
        self.say(clause or "It has no clause, so every item matches.")
        for row in building.rows_of(clause) or ():
            self.say("  {join} {attribute} {operator} {value!r}".format(**row))

    def do_export(self, *, name: str, output: str | None, overwrite: bool, **options: Any) -> None:
        """Print it as YAML, with the global lists and the object types that it needs."""
        self.put(exchange.export(named(RuleSet, name)), output, overwrite)

    def do_import(self, *, file: Path, name: str, **options: Any) -> None:
        """Make a rule set from an export. It replaces nothing."""
        self.say(f"rule set {exchange.import_(read_bytes(file), name, str(file))}: created")

    def do_copy(self, *, name: str, **options: Any) -> None:
        """Make another with the same routes and lists."""
        self.say(f"rule set {exchange.copy(named(RuleSet, name))}: created")


def _joined(join: str, word: str) -> tuple[str, str]:
    """`--and` and `--or` fill one list, in their order, so each word says which it came with."""
    return join, word


def _route(options: dict[str, Any]) -> tuple[RuleSet, int]:
    rule_set = named(RuleSet, options["name"])
    return rule_set, operations.route_index(rule_set, options["route"])


def _shown(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if value is None or isinstance(value, bytes):
        return "no value" if value is None else f"{len(value):,} bytes"
    return repr(value) if isinstance(value, str | tuple) else text_of(value)
