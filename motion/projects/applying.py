"""Create or revise what a project file describes, all or nothing."""

from pathlib import Path
from typing import Any

from django.db import transaction

from audit.entries import Sections, defaults, entries, placing, serializer_for
from audit.yaml_documents import Document, read_bytes
from connectors.serializers import ConnectorSerializer, NavigatorSerializer
from jobs.authoring.scripts import ScriptSerializer
from jobs.authoring.serializers import (
    MappingListSerializer,
    ObjectTypeSerializer,
    RuleSetSerializer,
)
from jobs.serializers import JobSerializer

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


@transaction.atomic
def apply(path: Path) -> list[str]:
    """Returns a line for each entry, and then one for each warning."""
    document = Document(read_bytes(path), str(path))
    context = {"base": path.resolve().parent, "review_later": True}
    lines, saved = [], []
    for section, name, entry in entries(document, SECTIONS):
        if entry.get("root_ids") in ([], ""):
            message = "The list is empty. To take all items, leave the key out."
            raise document.fault([section, name, "root_ids"], message)
        data = _nest_settings(entry) if section == "connectors" else entry
        notes: list[str] = []
        serializer = serializer_for(SECTIONS[section], name, data, context | {"notes": notes})
        is_new = serializer.instance is None
        with placing(document, section, name):
            serializer.is_valid(raise_exception=True)
        serializer.save()
        saved.append((section, name, serializer))
        outcome = "created" if is_new else "revised" if serializer.changed else "unchanged"
        lines.append(f"{serializer.model()._meta.verbose_name} {name}: {outcome}")
        lines += [f"  {note}" for note in notes]
    for section, name, serializer in saved:
        with placing(document, section, name):
            for keys, message in serializer.review(serializer.instance):
                lines.append(f"warning: {document.remark([section, name, *keys], message)}")
    return lines


def _nest_settings(entry: dict[str, Any]) -> dict[str, Any]:
    """A file gives the adapter's settings beside the connector's own keys."""
    own = {"adapter", *defaults(ConnectorSerializer)} - {"settings"}
    settings = {key: value for key, value in entry.items() if key not in own}
    return {key: value for key, value in entry.items() if key in own} | {"settings": settings}
