"""Save a list or a type from a file, or types from a connector. Each tells what it did."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from audit.errors import Refused, did_you_mean
from audit.serializers import ConfigurationSerializer, first_error
from connectors.models import Connector
from jobs.authoring import lists, types
from jobs.authoring.files import counted
from jobs.authoring.serializers import MappingListSerializer, ObjectTypeSerializer
from jobs.models import MappingList, ObjectType


def _save(kind: type[ConfigurationSerializer], existing: Any, **data: Any) -> Any:
    serializer = kind(existing, data, partial=bool(existing))
    if not serializer.is_valid():
        keys, message = first_error(serializer.errors)
        raise Refused(": ".join([*map(str, keys), message]))
    return serializer.save()


def _existing(model: Any, name: str) -> Any:
    return model.objects.filter(name=name.strip()).first() if name.isprintable() else None


@transaction.atomic
def load_list(
    name: str, data: bytes, file_name: str, *, add: bool = False, **options: Any
) -> tuple[MappingList, str]:
    """The file's entries replace those that the list has, or with `add` follow them."""
    found, existing = lists.read_entries(data, file_name, **options), _existing(MappingList, name)
    before = existing.entries if existing else []
    entries = [*before, *found] if add else found
    saved = _save(MappingListSerializer, existing, name=name, entries=entries)
    outcome = f"{saved.name!r} now has {counted(len(saved.entries), 'entry', 'entries')}"
    replaced = f", in place of {len(before):,}" if before and not add else ""
    return saved, f"{found.note} {outcome}{replaced}."


@transaction.atomic
def load_type(name: str, data: bytes, file_name: str, **options: Any) -> tuple[ObjectType, str]:
    found, existing = types.read_csv(data, file_name, **options), _existing(ObjectType, name)
    replaced = f" They replace those that {existing.name!r} had." if existing else ""
    return _save(ObjectTypeSerializer, existing, name=name, attributes=found), found.note + replaced


@transaction.atomic
def load_described(
    connector: Connector, names: Sequence[str] = (), *, tag: str = "", replace: bool = False
) -> dict[str, str]:
    """By type: `created`, `revised`, `unchanged`, or `kept` where a different one stays."""
    described = types.described_by(connector, tag)
    outcomes = {}
    for name in names or described:
        if name not in described:
            raise Refused(
                f"{connector.name!r} has no type {name!r}. {did_you_mean(name, described)}"
            )
        existing = _existing(ObjectType, name)
        if existing and existing.attributes == described[name]:
            outcomes[name] = "unchanged"
        elif existing and not replace:
            outcomes[name] = "kept"
        else:
            _save(ObjectTypeSerializer, existing, name=name, attributes=described[name])
            outcomes[name] = "revised" if existing else "created"
    return outcomes
