"""Rule sets and scripts for the engine's tests, stored without the serializers' checks."""

from jobs.models import ObjectType, RuleSet, Script


def route(name="all", *, attributes=None, **keys):
    return {"name": name, "attributes": list(map(list, (attributes or {}).items())), **keys}


def rule_set(*routes, name="rules", **fields):
    return RuleSet.objects.update_or_create(name=name, defaults={"routes": routes, **fields})[0]


def rules(**attributes):
    """One route that takes every item, and copies what these rules do not name."""
    return rule_set(route(attributes=attributes, unmapped="copy"))


def object_type(name, **attributes):
    listed = [{"name": attribute, **facts} for attribute, facts in attributes.items()]
    return ObjectType.objects.update_or_create(name=name, defaults={"attributes": listed})[0]


def script(code, kind="migration", **fields):
    return Script.objects.update_or_create(
        name=kind, defaults={"code": code, "kind": kind, **fields}
    )[0]
