"""A rule set as a file that can go to another Motion. It is a project file too."""

from typing import Any

from django.db import transaction

from audit.copying import save_copy
from audit.entries import Sections, entries, entry_of, placing, serializer_for
from audit.yaml_documents import Document, to_yaml
from jobs.authoring.operations import rules_of
from jobs.authoring.serializers import (
    MappingListSerializer,
    ObjectTypeSerializer,
    RuleSetSerializer,
)
from jobs.authoring.sources import sources_of
from jobs.models import MappingList, ObjectType, RuleSet
from jobs.rules.definitions import Route

_SECTIONS: Sections = {
    "mapping_lists": MappingListSerializer,
    "object_types": ObjectTypeSerializer,
    "rule_sets": RuleSetSerializer,
}


def export(rule_set: RuleSet) -> str:
    """With the global lists and the types that it needs. Its `source` stays behind."""
    routes = [Route(**route) for route in rule_set.routes]
    named = {name for route in routes for rule in rules_of(route) for name in rule.lists}
    lists = MappingList.objects.filter(name__in=named - rule_set.mapping_lists.keys())
    types = _types_for(rule_set, routes)
    entry = entry_of(RuleSetSerializer, rule_set)
    entry.pop("source", None)
    sections = {
        "mapping_lists": {each.name: entry_of(MappingListSerializer, each) for each in lists},
        "object_types": {each.name: entry_of(ObjectTypeSerializer, each) for each in types},
        "rule_sets": {rule_set.name: entry},
    }
    return to_yaml({name: section for name, section in sections.items() if section})


def _types_for(rule_set: RuleSet, routes: list[Route]) -> list[ObjectType]:
    types = list(ObjectType.objects.all())
    names = {name for route in routes for name in (route.type, *route.categories)}
    if any(route.type_rule for route in routes):
        return types
    # An item that keeps its type is validated by the object type of that name.
    if "" in names or rule_set.unmatched == RuleSet.Unmatched.COPY:
        descriptions = [source.describe() for source in sources_of(rule_set)]
        if not descriptions or None in descriptions:
            return types
        names |= {kind.name for each in descriptions if each for kind in each.item_types}
    return [each for each in types if each.name in names]


@transaction.atomic
def import_(data: bytes, name: str = "", file_name: str = "The file") -> RuleSet:
    """Make a new rule set, and the lists and types that are not here yet. Replaces nothing."""
    document = Document(data, file_name)
    found = list(entries(document, _SECTIONS))
    if [section for section, _, _ in found].count("rule_sets") != 1:
        raise document.fault([], "Expected exactly one rule set. For more, use `motion apply`.")
    saved: Any = None
    for section, written, entry in found:
        is_rule_set = section == "rule_sets"
        wanted = name.strip() or written if is_rule_set else written
        serializer = serializer_for(_SECTIONS[section], wanted, entry, {})
        if is_rule_set and serializer.instance:
            message = f"Rule set {wanted!r} exists already. Import it under another name."
            raise document.fault([], message)
        with placing(document, section, written):
            serializer.is_valid(raise_exception=True)
        values = serializer.validated_data
        if not serializer.instance:
            saved = serializer.save()
        elif any(
            getattr(serializer.instance, k) != values[k] for k in values.keys() - {"description"}
        ):
            raise document.fault(
                [section, written],
                f"A different {serializer.model()._meta.verbose_name} has this name here. Remove "
                "it from the file to use the one here, or replace that with `motion apply`.",
            )
    return saved


def copy(rule_set: RuleSet) -> RuleSet:
    return save_copy(rule_set)
