"""Editing and arranging routes. A change names its route by version, since places move."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponseBase
from django.shortcuts import redirect
from rest_framework import serializers

from audit.console.pages import Action, Confirmation, Crumb
from audit.errors import Refused
from audit.templatetags.console import words
from connectors.clauses import building
from connectors.description import Description
from connectors.item import COLUMNS
from connectors.models import Catalog
from jobs.authoring import operations
from jobs.authoring.checking import findings
from jobs.authoring.fields import RoutesField
from jobs.authoring.trying import catalog_of
from jobs.console.rules.drafts import Editor, Stale, refusing_invalid, unchanged, version_of
from jobs.console.rules.notes import demands
from jobs.models import ObjectType, RuleSet
from jobs.rules.definitions import AttributeType, Route
from jobs.rules.registry import functions
from jobs.rules.rule import name_in_rule

_OPERATOR_LABELS = {"greater": "is greater than", "less": "is less than"}
_HELP = ("name", "signature", "group", "help", "examples")
_TEXT = serializers.CharField(allow_blank=True, trim_whitespace=False)
_CONDITIONS = serializers.ListField(child=serializers.DictField(child=_TEXT), allow_null=True)
_PAIRS = serializers.ListField(child=serializers.ListField(min_length=2, max_length=2))


def rules_in(draft: dict[str, Any]) -> list[tuple[str, Any]]:
    """Pairs of target attribute and rule, of which either may still be empty."""
    with refusing_invalid():
        pairs = _PAIRS.run_validation(draft.get("attributes", []))
    return [(str(name).strip(), spec) for name, spec in pairs]


def with_clause(draft: dict[str, Any]) -> dict[str, Any]:
    """The draft as a route. A clause keeps its wording while the rows still say the same."""
    route = dict(draft)
    with refusing_invalid():
        rows = _CONDITIONS.run_validation(route.pop("conditions", None))
        when = _TEXT.run_validation(route.get("when", ""))
    if rows is not None and rows != building.rows_of(when):
        when = building.build(rows)
    return route | {"when": when}


def source_names(description: Description) -> Iterator[tuple[str, str]]:
    """The standard columns and then the attributes, each with how a rule names it."""
    yield from zip(COLUMNS, COLUMNS, strict=True)
    names = {attribute.name for kind in description.item_types for attribute in kind.attributes}
    for name in sorted(names, key=str.casefold):
        yield f"{name} (the attribute)" if name.casefold() in COLUMNS else name, name_in_rule(name)


def _index_by_version(rule_set: RuleSet, version: str | None) -> int:
    versions = [version_of(route) for route in rule_set.routes]
    if version not in versions:
        raise Stale("route")
    return versions.index(version)


def _validated(rule_set: RuleSet, index: int, route: dict[str, Any]) -> RuleSet:
    """A copy with the route in place of the one at `index`, or after the last."""
    after = deepcopy(rule_set)
    after.routes[index : index + 1] = [route]
    with refusing_invalid(skipped=1):
        after.routes = RoutesField().run_validation(after.routes)
    return after


class Edit(Editor):
    editor = noun = "route"

    @cached_property
    def stored(self) -> dict[str, Any]:
        index = operations.route_index(self.object, self.request.GET.get("name", ""))
        return self.object.routes[index]

    @cached_property
    def samples(self) -> tuple[Catalog | None, str]:
        try:
            return catalog_of(self.object), ""
        except Refused as refusal:
            return None, str(refusal)

    @cached_property
    def description(self) -> Description:
        return self.samples[0].description if self.samples[0] else Description()

    @cached_property
    def types(self) -> list[ObjectType]:
        return list(ObjectType.objects.all())

    def crumbs(self) -> list[Crumb]:
        name = self.request.GET.get("name")
        return [*super().crumbs(), Crumb(name)] if name else super().crumbs()

    def back(self) -> str:
        return self.url("change", self.object.pk)

    def state(self) -> dict[str, Any]:
        route, pk = Route(**self.stored), self.object.pk
        query = urlencode({"name": route.name})
        asked = ("clause", "matches", "preview", "generate")
        return {
            "route": asdict(route),
            "version": version_of(self.stored),
            "urls": {name: f"{self.url(name, pk)}?{query}" for name in asked}
            | {"add": self.url("add_route", pk)},
            "conditions": building.rows_of(route.when),
            "operators": building.OPERATORS,
            "attributes": [{"name": n, "rule": rule} for n, rule in source_names(self.description)],
            "references": [k.name for k in self.description.reference_types if not k.reverse_of],
            "types": [
                {"name": kind.name, "attributes": list(map(_offered, kind.attributes))}
                for kind in self.types
            ],
            "functions": [{name: getattr(each, name) for name in _HELP} for each in functions()],
        }

    def context(self) -> dict[str, Any]:
        return {
            "catalog": self.samples[0],
            "no_catalog": self.samples[1],
            "type_names": [kind.name for kind in self.types],
            "operators": [
                (name, _OPERATOR_LABELS.get(name, words(name))) for name in building.OPERATORS
            ],
        }

    def index(self) -> int:
        return _index_by_version(self.object, self.request.POST.get("version"))

    def save(self, draft: dict[str, Any]) -> tuple[str, str]:
        index = self.index()
        for number, (attribute, spec) in enumerate(rules_in(draft), 1):
            if not attribute:
                raise Refused(f"Rule {number} has no target attribute. Name it, or remove it.")
            if not spec:
                raise Refused(f"{attribute!r} has no rule. Give it one, or remove it.")
        after = _validated(self.object, index, with_clause(draft))
        name = after.routes[index]["name"]
        # Only its own errors refuse it, or two faulty routes could never be put right.
        for found in findings(after):
            if (found.level, found.route) == ("error", index):
                raise Refused(found.sentence(name))
        if after.routes != self.object.routes:
            with unchanged(self.object):
                after.save()
        return name, self.back()


def _offered(stored: dict[str, Any]) -> dict[str, Any]:
    attribute = AttributeType(**stored)
    return {"name": attribute.name, "required": attribute.required, "demands": demands(attribute)}


class Add(Edit):
    title = "New route"
    permission = "change"
    stored = {"name": ""}

    def index(self) -> int:
        return len(self.object.routes)


class Arrange(Action):
    def act(self) -> HttpResponseBase:
        rule_set, action = self.object, self.request.POST.get("action", "")
        index = _index_by_version(rule_set, self.request.POST.get("version"))
        route = rule_set.routes[index]
        with unchanged(rule_set):
            if action in ("up", "down"):
                operations.move_route(rule_set, index, -1 if action == "up" else 1)
            elif action == "switch":
                operations.switch_route(rule_set, index, not Route(**route).enabled)
            elif action == "copy":
                copy = route | {"name": self._free_name(route["name"])}
                rule_set.routes.insert(index + 1, copy)
                _validated(rule_set, index + 1, copy).save()
            else:
                raise Refused("Choose what to do with the route.")
        place = operations.route_index(rule_set, route["name"]) + 1
        return redirect(f"{self.back()}?at={place}&did={action}")

    def _free_name(self, name: str) -> str:
        taken = {route["name"] for route in self.object.routes}
        return next(new for n in count(2) if (new := f"{name[:190]} ({n})") not in taken)


class Delete(Confirmation):
    title = "Delete the route"

    def _index(self) -> int:
        return _index_by_version(self.object, self.request.GET.get("version"))

    def consequences(self) -> list[str]:
        name = self.object.routes[self._index()]["name"]
        return [f"The route {name} is deleted, with its rules. To keep them, switch it off."]

    def act(self) -> HttpResponseBase:
        with unchanged(self.object):
            route = self.object.routes.pop(self._index())
            self.object.save()
        return self.succeed(f"Deleted {route['name']}.", self.back())
