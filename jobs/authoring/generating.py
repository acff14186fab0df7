"""Write the rules that only copy. Routes are as they are stored, and existing rules stay."""

from collections.abc import Iterable
from typing import Any

from audit.errors import Refused
from connectors.description import ItemType
from connectors.item import COLUMNS
from connectors.models import Catalog
from connectors.text import unescape
from jobs.authoring.sources import taking
from jobs.authoring.types import plain
from jobs.models import ObjectType
from jobs.rules.definitions import Route
from jobs.rules.rule import name_in_rule

# What a file has of itself. It keeps these without a rule.
_OF_ANY_FILE = {"mode", "uid", "gid", "mtime_ns"}
_OF_SOME_FILES = {"folder_access", "folder_gates", "xattrs", "link_target"}


def one_to_one(route: dict[str, Any], catalog: Catalog) -> dict[str, Any]:
    """Add a rule for each attribute of the items that its clause matches."""
    names = _attribute_names(route, catalog)
    return _with_rules(route, ((name, name_in_rule(name)) for name in names))


def associate(route: dict[str, Any], catalog: Catalog) -> dict[str, Any]:
    """Add a rule for each attribute of its types that the source has under a like name."""
    type_names = [route.get("type"), *route.get("categories", ())]
    types = {each.name: each for each in ObjectType.objects.filter(name__in=type_names)}
    if not types:
        raise Refused("Associating needs an object type. Define one, and make it the route's type.")
    offered = _attribute_names(route, catalog)
    rules = []
    for attribute in (a for name in type_names if name in types for a in types[name].attributes):
        name = attribute["name"]
        alike = [each for each in offered if plain(each) == plain(name)]
        alike = [each for each in alike if each.casefold() == name.casefold()] or alike
        # Between two that are equally near, the user chooses.
        if len(alike) == 1:
            rules.append((name, name_in_rule(alike[0])))
        elif not alike and plain(name) in COLUMNS:
            rules.append((name, plain(name)))
    return _with_rules(route, rules)


def _attribute_names(route: dict[str, Any], catalog: Catalog) -> list[str]:
    with taking(Route(route.get("name", ""), when=route.get("when", "")), [], catalog) as items:
        stored = items.order_by().values_list("objecttypename", flat=True).distinct()
        matched = set(map(unescape, stored))
    if not matched:
        raise Refused(f"No item of {catalog.connector.name!r} matches the route's clause.")
    kinds = (kind for kind in catalog.description.item_types if kind.name in matched)
    return list(dict.fromkeys(name for kind in kinds for name in _metadata(kind)))


def _metadata(kind: ItemType) -> list[str]:
    names = [attribute.name for attribute in kind.attributes]
    own = _OF_ANY_FILE | _OF_SOME_FILES if _OF_ANY_FILE.issubset(names) else set()
    return [name for name in names if name not in own]


def _with_rules(route: dict[str, Any], rules: Iterable[tuple[str, str]]) -> dict[str, Any]:
    given = route.get("attributes", [])
    pairs = [list(pair) for pair in (given.items() if isinstance(given, dict) else given)]
    ruled = {name.casefold() for name, _ in pairs}
    for name, rule in rules:
        if name.casefold() not in ruled:
            ruled.add(name.casefold())
            pairs.append([name, rule])
    return (
        route | {"attributes": dict(pairs) if isinstance(given, dict) else pairs}
        if pairs
        else route
    )
