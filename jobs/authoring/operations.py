"""Small changes to a rule set, and deleting what others may name."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db import transaction

from audit.errors import Refused, did_you_mean
from jobs.authoring.checking import findings
from jobs.models import MappingList, ObjectType, RuleSet
from jobs.rules.definitions import Route
from jobs.rules.rule import Rule


def route_index(rule_set: RuleSet, name: str = "") -> int:
    """The name can be left out where there is one route."""
    names = [route["name"] for route in rule_set.routes]
    if not name and len(names) == 1:
        return 0
    if name not in names:
        cause = f"Unknown route {name!r}." if name else "Name a route."
        raise Refused(f"{cause} {did_you_mean(name, names)}")
    return names.index(name)


def move_route(rule_set: RuleSet, index: int, by: int) -> None:
    """Up for a negative number. At either end it stays."""
    place = min(max(index + by, 0), len(rule_set.routes) - 1)
    if place != index:
        rule_set.routes.insert(place, rule_set.routes.pop(index))
        rule_set.save()


def switch_route(rule_set: RuleSet, index: int, enabled: bool) -> None:
    """Switching off is never refused, so that a faulty route can always be set aside."""
    route = {key: value for key, value in rule_set.routes[index].items() if key != "enabled"}
    if enabled:
        replace_route(rule_set, index, route)
    elif rule_set.routes[index].get("enabled", True):
        rule_set.routes[index] = route | {"enabled": False}
        rule_set.save()


def replace_route(rule_set: RuleSet, index: int, route: dict[str, Any]) -> None:
    """Takes it as it is stored. Only the errors of this route refuse it."""
    before, rule_set.routes[index] = rule_set.routes[index], route
    for found in findings(rule_set):
        if (found.level, found.route) == ("error", index):
            rule_set.routes[index] = before
            raise Refused(found.sentence(route["name"]))
    if route != before:
        rule_set.save()


def rules_of(route: Route) -> Iterator[Rule]:
    """Those that can be read."""
    specs = [spec for _, spec in route.attributes]
    for spec in [route.type_rule, *specs] if route.type_rule else specs:
        with suppress(Refused):
            yield Rule(spec)


def names_list(rule_set: RuleSet, list_name: str) -> bool:
    routes = (Route(**route) for route in rule_set.routes)
    return any(list_name in rule.lists for route in routes for rule in rules_of(route))


def users_of(list_name: str) -> list[RuleSet]:
    """The rule sets that name the global list, and have none of their own to hide it."""
    return [
        rule_set
        for rule_set in RuleSet.objects.all()
        if list_name not in rule_set.mapping_lists and names_list(rule_set, list_name)
    ]


def names_type(rule_set: RuleSet, type_name: str) -> bool:
    routes = (Route(**route) for route in rule_set.routes)
    return any(type_name in (route.type, *route.categories) for route in routes)


def require_unused(subject: MappingList | ObjectType | RuleSet) -> None:
    users: list[Any]
    if isinstance(subject, MappingList):
        users, kind = users_of(subject.name), "rule sets"
    elif isinstance(subject, ObjectType):
        users = [each for each in RuleSet.objects.all() if names_type(each, subject.name)]
        kind = "rule sets"
    else:
        users, kind = list(subject.jobs.all()), "jobs"
    if users:
        raise Refused(
            f"{str(subject._meta.verbose_name).capitalize()} {subject.name!r} is used by {kind}: "
            f"{', '.join(user.name for user in users[:20])}. Take it out of those first."
        )


@transaction.atomic
def delete(subject: MappingList | ObjectType | RuleSet) -> None:
    require_unused(subject)
    subject.delete()
