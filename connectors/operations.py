"""What can be asked of a connector. The admin, the API and the commands all call these."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.utils import timezone

from audit.errors import did_you_mean
from connectors import scanning, values
from connectors.adapter import Adapter, Target
from connectors.errors import Refused, Retry
from connectors.models import Connector, Scan
from connectors.settings import SettingsForm
from connectors.text import escape


def require_tag(adapter: Adapter, *, writing: bool = False) -> None:
    if adapter.tag == adapter.default_tag:
        return
    tags = {tag.name: tag for tag in adapter.tags()}
    if adapter.tag not in tags:
        raise Refused(f"Unknown tag {adapter.tag!r}. {did_you_mean(adapter.tag, tags)}")
    if writing and tags[adapter.tag].read_only:
        raise Refused(f"Tag {adapter.tag!r} is read-only. Choose another.")


def inspect(connector: Connector, tag: str = "") -> dict[str, Any]:
    """Ask the system for its health and metadata. Those of the default tag are stored."""
    kind = connector.adapter_class
    metadata: dict[str, Any] = {
        "default_tag": kind.default_tag,
        "capabilities": asdict(kind.capabilities) if issubclass(kind, Target) else None,
        "options": definitions(kind.Options),
    }
    try:
        with connector.open(tag) as adapter:
            healthy, health = True, adapter.check()
            require_tag(adapter)
            locked = connector.read_only or not isinstance(adapter, Target)
            metadata["tags"] = [
                {"name": name, "read_only": locked or read_only or name in connector.read_only_tags}
                for name, read_only in ((each.name, each.read_only) for each in adapter.tags())
            ]
            metadata |= values.encode(adapter.describe().record())
    except (Refused, Retry) as fault:
        healthy, health = False, str(fault)
    if tag in ("", kind.default_tag):
        Connector.objects.filter(pk=connector.pk).update(
            healthy=healthy, health=escape(health), metadata=metadata, checked_at=timezone.now()
        )
    return {"healthy": healthy, "health": health} | metadata


def definitions(form: type[SettingsForm]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "required": field.required,
            "default": field.initial,
            "help": str(field.help_text),
        }
        for name, field in form.base_fields.items()
    ]


def scan(
    connector: Connector,
    tag: str = "",
    *,
    full: bool = False,
    progress: Callable[[int], None] = lambda seen: None,
) -> Scan:
    try:
        with connector.open(tag) as source:
            source.check()
            require_tag(source)
            pin = source.pin()
        with connector.open(pin) as source:
            catalog = scanning.catalog_of(connector, tag)
            return scanning.scan(catalog, source, full=full, progress=progress)
    except Retry as fault:
        raise Refused(f"{fault} Try again later.") from None
