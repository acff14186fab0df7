"""What can be asked of a connector. The admin, the API and the commands all call these."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import PROTECT
from django.utils import timezone

from audit.copying import save_copy
from audit.errors import did_you_mean
from connectors import scanning, values
from connectors.adapter import Adapter
from connectors.description import Description, Store, Tag
from connectors.errors import Away, Refused, Retry, refusing
from connectors.models import Connector, Scan
from connectors.models.connector import DELETED
from connectors.settings import SettingsForm
from connectors.text import escape
from connectors.writing import Transfer

_MOST_REMARKS = 100


def require_tag(adapter: Adapter, *, writing: bool = False) -> None:
    if adapter.tag == adapter.traits().default_tag:
        return
    tags = {tag.name: tag for tag in adapter.tags()}
    if adapter.tag not in tags:
        raise Refused(f"Unknown tag {adapter.tag!r}. {did_you_mean(adapter.tag, tags)}")
    if writing and tags[adapter.tag].read_only:
        raise Refused(f"Tag {adapter.tag!r} is read-only. Choose another.")


def inspect(connector: Connector, tag: str = "", *, store: bool = True) -> dict[str, Any]:
    """Ask the system for its health and metadata. Those of the default tag are stored.

    `healthy` is None for a target that has yet to be created.
    """
    metadata: dict[str, Any] = {}
    healthy: bool | None
    try:
        connector.learn_traits(store=store)
        with connector.open(tag) as adapter:
            healthy, health = True, adapter.check()
            require_tag(adapter)
            locked = not can_be_written(connector)
            metadata["tags"] = [
                {"name": name, "read_only": locked or read_only or name in connector.read_only_tags}
                for name, read_only in ((each.name, each.read_only) for each in _tags(adapter))
            ]
            metadata |= values.encode(adapter.describe().record())
    except (Refused, Retry) as fault:
        healthy, health = False, str(fault)
        if not isinstance(fault, Away) and _awaits_first_write(connector, tag):
            healthy, health = None, f"Nothing to read yet. A job can write here. {fault}"
    metadata = _traits(connector) | metadata
    if tag in ("", connector.traits.default_tag) and store:
        Connector.objects.filter(pk=connector.pk).update(
            healthy=healthy, health=escape(health), metadata=metadata, checked_at=timezone.now()
        )
    return {"healthy": healthy, "health": health} | metadata


def can_be_written(connector: Connector) -> bool:
    traits = connector.traits
    return traits.capabilities is not None and not (connector.read_only or traits.read_only)


def _traits(connector: Connector) -> dict[str, Any]:
    traits = connector.traits
    served = {"read_only": traits.read_only, "scripts": traits.scripts}
    return {
        "default_tag": traits.default_tag,
        "capabilities": traits.capabilities and asdict(traits.capabilities),
        "options": definitions(connector.options_form),
    } | ({"served": served} if connector.adapter_class.relays and connector.knows_traits else {})


def _tags(adapter: Adapter) -> list[Tag]:
    """Its own, and those of their tombstones. Nothing is ever deleted from one snapshot."""
    own, traits = adapter.tags(), adapter.traits()
    changing = [traits.default_tag] if traits.snapshots else [tag.name for tag in own]
    return [*own, *(Tag(name + DELETED, read_only=True) for name in changing)]


def _awaits_first_write(connector: Connector, tag: str) -> bool:
    """Whether it is a target that `begin` would create, and that has never been anything else."""
    used = connector.pk and connector.catalogs.filter(scanned_at__isnull=False).exists()
    if used or not can_be_written(connector):
        return False
    trial = Transfer("0", timezone.now(), Description(), Store(""))
    with suppress(Refused, Retry), connector.open(tag, transfer=trial) as target:
        return bool(target.check())
    return False


def refresh_all() -> None:
    """Workers run this every ten minutes."""
    for connector in Connector.objects.all():
        # One whose adapter is no longer installed must not keep the others from their turn.
        with suppress(Refused):
            inspect(connector)


def copy(connector: Connector) -> Connector:
    """Another connector with the same settings and secrets."""
    return save_copy(connector)


def require_unused(connector: Connector) -> None:
    users = {
        str(row)
        for relation in Connector._meta.related_objects
        if relation.on_delete is PROTECT
        for row in getattr(connector, relation.get_accessor_name() or "").all()[:5]
    }
    if users:
        raise Refused(
            f"Connector {connector.name!r} is used by jobs or executions: "
            f"{', '.join(sorted(users))}. Delete those first."
        )


@transaction.atomic
def delete(connector: Connector) -> None:
    """Its catalogs and links go with it."""
    require_unused(connector)
    connector.delete()


def purpose(kind: type[Adapter]) -> str:
    """The first line of the adapter's docstring."""
    return (kind.__doc__ or "").strip().partition("\n")[0]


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
    record: Scan | None = None,
    progress: Callable[[int], None] = lambda seen: None,
) -> Scan:
    with refusing(Retry, "Try again later."):
        connector.learn_traits()
        with connector.open(tag) as source:
            source.check()
            require_tag(source)
            pin = source.pin()
        with connector.open(pin) as source:
            catalog = scanning.catalog_of(connector, tag)
            done = scanning.scan(catalog, source, full=full, record=record, progress=progress)
            done.remarks = list(map(escape, source.remarks()[:_MOST_REMARKS]))
            done.save(update_fields=["remarks"])
            return done


def queue_scan(connector: Connector, tag: str = "", *, full: bool = False) -> Scan:
    """Leave a scan to the workers. One that is queued already stands for this one too."""
    # Imported here, since most commands never queue anything.
    from django_q.tasks import async_task

    if not connector.knows_traits:
        # A catalog goes by the name of its tag.
        connector.learn_traits()
    if tag not in ("", connector.traits.default_tag):
        with refusing(Retry, "Try again later."), connector.open(tag) as source:
            require_tag(source)
    catalog = scanning.catalog_of(connector, tag)
    kind = Scan.Kind.FULL if full or not catalog.scanned_at else Scan.Kind.DELTA
    record = catalog.scans.filter(status=Scan.Status.QUEUED, kind=kind).first()
    record = record or catalog.scans.create(status=Scan.Status.QUEUED, kind=kind)
    transaction.on_commit(lambda: async_task(f"{__name__}.run_queued_scan", record.pk))
    return record


def run_queued_scan(scan_id: int) -> None:
    queued = Scan.objects.filter(pk=scan_id, status=Scan.Status.QUEUED)
    if record := queued.first():
        connector, full = record.catalog.connector, record.kind == Scan.Kind.FULL
        try:
            scan(connector, record.catalog.tag, full=full, record=record)
        except Refused as refusal:
            error = escape(str(refusal))
            queued.update(status=Scan.Status.FAILED, error=error, finished_at=timezone.now())
        inspect(connector)
