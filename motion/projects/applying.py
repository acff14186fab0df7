"""Create or revise what a project file describes, all or nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.db import transaction

from audit.errors import Refused, did_you_mean
from audit.serializers import ConfigurationSerializer, first_error
from audit.yaml_documents import MOST_BYTES, Document
from connectors.serializers import ConnectorSerializer, NavigatorSerializer
from jobs.serializers import JobSerializer

# In the order that they are applied, since jobs name connectors.
SECTIONS: dict[str, type[ConfigurationSerializer]] = {
    "connectors": ConnectorSerializer,
    "navigators": NavigatorSerializer,
    "jobs": JobSerializer,
}


def defaults(serializer: type[ConfigurationSerializer]) -> dict[str, Any]:
    """The keys of an entry that can be left out, with the values that they then have."""
    fields = serializer.model()._meta.fields
    optional = (
        f for f in fields if f.editable and not f.primary_key and (f.blank or f.has_default())
    )
    return {field.name: field.get_default() for field in optional}


@transaction.atomic
def apply(path: Path) -> list[str]:
    """Returns a line for each entry. A key that an entry leaves out goes back to its default."""
    try:
        with path.open("rb") as file:
            document = Document(file.read(MOST_BYTES + 1), str(path))
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(document.data, dict):
        raise document.fault([], f"Expected the sections {', '.join(SECTIONS)}, each with a colon.")
    for key in document.data:
        if key not in SECTIONS:
            raise document.fault([key], f"Unknown key. {did_you_mean(key, SECTIONS)}")
    return [
        line
        for section in SECTIONS
        for line in _apply_section(document, section, path.resolve().parent)
    ]


def _apply_section(document: Document, section: str, base: Path) -> Iterator[str]:
    serializer_class = SECTIONS[section]
    model = serializer_class.model()
    entries = document.data.get(section) or {}
    if not isinstance(entries, dict):
        raise document.fault([section], "Expected entries by name, such as `name: {…}`.")
    for name, entry in entries.items():
        if not isinstance(entry, dict):
            raise document.fault([section, name], "Expected keys and values.")
        if "name" in entry:
            raise document.fault([section, name, "name"], "The key above is the name. Remove this.")
        if entry.get("root_ids") in ([], ""):
            message = "The list is empty. To take all items, leave the key out."
            raise document.fault([section, name, "root_ids"], message)
        optional = defaults(serializer_class)
        data = _nest_settings(entry, optional) if section == "connectors" else entry
        # A key with no value counts as left out.
        data = optional | {k: v for k, v in data.items() if v != "" or k not in optional}
        existing = (
            model._default_manager.filter(name=name.strip()).first() if name.isprintable() else None
        )
        context = {"base": base}
        serializer = serializer_class(existing, data | {"name": name}, context=context)
        if not serializer.is_valid():
            keys, message = first_error(serializer.errors)
            raise document.fault([section, name, *(k for k in keys if k != "settings")], message)
        serializer.save()
        outcome = (
            "created" if existing is None else "revised" if serializer.changed else "unchanged"
        )
        yield f"{model._meta.verbose_name} {name}: {outcome}"


def _nest_settings(entry: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    """A file gives the adapter's settings beside the connector's own keys."""
    own = {"adapter", *optional} - {"settings"}
    settings = {key: value for key, value in entry.items() if key not in own}
    return {key: value for key, value in entry.items() if key in own} | {"settings": settings}
