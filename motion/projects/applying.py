"""Create or revise what a project file describes, all or nothing."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction

from audit.entries import Sections, defaults, entries, placing, serializer_for
from audit.errors import did_you_mean
from audit.yaml_documents import Document, read_bytes
from connectors.serializers import ConnectorSerializer, NavigatorSerializer
from jobs.authoring.scripts import ScriptSerializer
from jobs.authoring.serializers import (
    MappingListSerializer,
    ObjectTypeSerializer,
    RuleSetSerializer,
)
from jobs.chains.definitions import loop_refusal
from jobs.models import Job
from jobs.serializers import JobSerializer

# A section, and a name in it.
Key = tuple[str, str]
# In the order that they are applied, since each can name those before it.
SECTIONS: Sections = {
    "connectors": ConnectorSerializer,
    "navigators": NavigatorSerializer,
    "mapping_lists": MappingListSerializer,
    "object_types": ObjectTypeSerializer,
    "rule_sets": RuleSetSerializer,
    "scripts": ScriptSerializer,
    "jobs": JobSerializer,
}


class Applied(NamedTuple):
    section: str
    instance: Any
    # `created`, `revised` or `unchanged`.
    outcome: str
    notes: list[str]


def apply(path: Path) -> list[str]:
    """Returns a line for each entry, and then one for each warning."""
    document = Document(read_bytes(path), str(path))
    applied, warnings = apply_document(document, {"base": path.resolve().parent})
    lines = []
    for _, instance, outcome, notes in applied:
        lines.append(f"{instance._meta.verbose_name} {instance.name}: {outcome}")
        lines += [f"  {note}" for note in notes]
    return lines + [f"warning: {warning}" for warning in warnings]


@transaction.atomic
def apply_document(document: Document, context: dict[str, Any]) -> tuple[list[Applied], list[str]]:
    """Returns the entries and the warnings. The serializers get the context."""
    context = context | {"review_later": True}
    listed = {(section, name): entry for section, name, entry in entries(document, SECTIONS)}
    applied, saved = {}, {}
    for section, name in _saving_order(document, listed):
        entry = listed[section, name]
        if entry.get("root_ids") in ([], ""):
            message = "The list is empty. To take all items, leave the key out."
            raise document.fault([section, name, "root_ids"], message)
        data = nest_settings(entry) if section == "connectors" else entry
        notes: list[str] = []
        serializer = serializer_for(SECTIONS[section], name, data, context | {"notes": notes})
        is_new = serializer.instance is None
        with placing(document, section, name):
            serializer.is_valid(raise_exception=True)
        serializer.save()
        saved[section, name] = serializer
        outcome = "created" if is_new else "revised" if serializer.changed else "unchanged"
        applied[section, name] = Applied(section, serializer.instance, outcome, notes)
    warnings = []
    for section, name in listed:
        serializer = saved[section, name]
        with placing(document, section, name):
            for keys, message in serializer.review(serializer.instance):
                warnings.append(document.remark([section, name, *keys], message))
    return [applied[key] for key in listed], warnings


def _saving_order(document: Document, listed: dict[Key, dict[str, Any]]) -> list[Key]:
    """A job comes after the one that it triggers, so that it can name it."""
    known = {name for section, name in listed if section == "jobs"}
    known.update(Job.objects.values_list("name", flat=True))
    needs: dict[Key, list[Key]] = {}
    for key, entry in listed.items():
        if key[0] == "jobs":
            trigger = entry.get("trigger")
            name = str(trigger.get("job", "")).strip() if isinstance(trigger, dict) else ""
            needs[key] = [("jobs", name)] if ("jobs", name) in listed and name else []
            if name and name not in known:
                message = f"Unknown job {name!r}. {did_you_mean(name, known)}"
                raise document.fault([*key, "trigger", "job"], message)
    try:
        jobs = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        loop = [name for _, name in reversed(error.args[1])]
        raise document.fault(["jobs", loop[0], "trigger"], str(loop_refusal(loop))) from None
    return [*(key for key in listed if key not in needs), *jobs]


def nest_settings(entry: dict[str, Any]) -> dict[str, Any]:
    """A file gives the adapter's settings beside the connector's own keys."""
    own = {"adapter", *defaults(ConnectorSerializer)} - {"settings"}
    settings = {key: value for key, value in entry.items() if key not in own}
    return {key: value for key, value in entry.items() if key in own} | {"settings": settings}
