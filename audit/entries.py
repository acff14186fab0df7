"""Objects as the entries of a YAML document's sections, to read and to write."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rest_framework.serializers import ValidationError

from audit.errors import did_you_mean
from audit.serializers import ConfigurationSerializer, first_error
from audit.yaml_documents import Document

Sections = dict[str, type[ConfigurationSerializer]]


def defaults(
    serializer: type[ConfigurationSerializer], entry: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The keys of an entry that can be left out, with the values that they then have."""
    fields = (f for f in serializer.model()._meta.fields if f.name in serializer.Meta.fields)
    optional = (
        f for f in fields if f.editable and not f.primary_key and (f.blank or f.has_default())
    )
    return {field.name: field.get_default() for field in optional} | serializer.implied(entry or {})


def entries(document: Document, sections: Sections) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The section, name and keys of each entry, in the order of `sections`."""
    if not isinstance(document.data, dict):
        raise document.fault([], f"Expected the sections {', '.join(sections)}, each with a colon.")
    for key in document.data:
        if key not in sections:
            raise document.fault([key], f"Unknown key. {did_you_mean(key, sections)}")
    for section in sections:
        named = document.data.get(section) or {}
        if not isinstance(named, dict):
            raise document.fault([section], "Expected entries by name, such as `name: {…}`.")
        for name, entry in named.items():
            if not isinstance(entry, dict):
                raise document.fault([section, name], "Expected keys and values.")
            if "name" in entry:
                message = "The key above is the name. Remove this."
                raise document.fault([section, name, "name"], message)
            yield section, name, entry


def serializer_for(
    kind: type[ConfigurationSerializer], name: str, entry: dict[str, Any], context: dict[str, Any]
) -> ConfigurationSerializer:
    """Creates the object of that name, or revises it. What is left out goes back to its default."""
    optional, objects = defaults(kind, entry), kind.model()._default_manager
    # A key with no value counts as left out.
    data = optional | {k: v for k, v in entry.items() if v != "" or k not in optional}
    existing = objects.filter(name=name.strip()).first() if name.isprintable() else None
    return kind(existing, data | {"name": name}, context=context)


@contextmanager
def placing(document: Document, section: str, name: str) -> Iterator[None]:
    """Refuse a serializer's first error at its place in the document."""
    try:
        yield
    except ValidationError as error:
        keys, message = first_error(error.detail)
        # A document gives an adapter's settings beside the connector's own keys.
        inner = keys[1:] if keys[:1] == ["settings"] else keys
        raise document.fault([section, name, *inner], message) from None


def entry_of(kind: type[ConfigurationSerializer], instance: Any) -> dict[str, Any]:
    """Without its name, and without the keys that have their defaults."""
    serializer = kind(instance)
    for name in [name for name, field in serializer.fields.items() if field.read_only]:
        del serializer.fields[name]
    optional = defaults(kind, serializer.data)
    return {
        key: value
        for key, value in serializer.data.items()
        if key != "name" and (key not in optional or value != optional[key])
    }
