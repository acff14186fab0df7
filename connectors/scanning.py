"""Bring a catalog up to date with its source."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from connectors import concealing, sql, values
from connectors.adapter import Adapter
from connectors.description import Description, Store
from connectors.errors import Refused, Stop
from connectors.item import COLUMNS, Item, Unseen
from connectors.models import (
    Catalog,
    CatalogItem,
    CatalogReference,
    CatalogRevision,
    Connector,
    Scan,
)
from connectors.models.catalog import BLOCK
from connectors.sensitive import Sensitive, marks_in
from connectors.text import escape, index_key

# Sent with `catalog` and `items`, the ids of catalog items whose references have come to
# name other items, in the transaction that records that.
repointed = Signal()

State = CatalogItem.State
_FIELDS = (
    "id",
    "catalog",
    "key",
    "state",
    "update_number",
    "revision",
    "stamp",
    "size",
    "data",
    *COLUMNS,
)


def catalog_of(connector: Connector, tag: str = "") -> Catalog:
    return Catalog.objects.get_or_create(connector=connector, tag=connector.live_tag(tag))[0]


def check_store(catalog: Catalog, store: Store) -> None:
    """Refuse a store other than the one that the catalog's links describe."""
    if catalog.bound and catalog.location != escape(store.location):
        raise Stop(
            f"Connector {catalog.connector.name!r} now points at {store.location}, but its links "
            f"describe {catalog.location}. Point it back, or run `motion reset` on its job."
        )
    if catalog.bound and catalog.instance != store.instance:
        raise Stop(
            f"{store.location} is not the store that connector {catalog.connector.name!r} scanned "
            "before. Mount or restore that one, or run `motion reset` on its job."
        )


def scan(
    catalog: Catalog,
    source: Adapter,
    *,
    full: bool = False,
    record: Scan | None = None,
    progress: Callable[[int], None] = lambda seen: None,
) -> Scan:
    """List the source and record what differs, each change under the next update number.

    A delta scan trusts stamps. A full one compares everything that the source lists. `record` is
    the scan's own, where it was queued.
    """
    with catalog.locked():
        store = source.store()
        check_store(catalog, store)
        catalog.scans.filter(status=Scan.Status.RUNNING).update(
            status=Scan.Status.FAILED, error="The scan was interrupted."
        )
        kind = Scan.Kind.FULL if full or not catalog.scanned_at else Scan.Kind.DELTA
        record = record or Scan(catalog=catalog)
        record.kind, record.status, record.started_at = kind, Scan.Status.RUNNING, timezone.now()
        record.save()
        try:
            _Scanner(catalog, record, store).run(source, progress)
        except BaseException as error:
            record.status = Scan.Status.FAILED
            record.error = escape(str(error)) or "The scan was interrupted."
            raise
        finally:
            record.finished_at = timezone.now()
            record.update_number = catalog.update_number
            record.save()
        return record


class _Scanner:
    def __init__(self, catalog: Catalog, record: Scan, store: Store) -> None:
        self.catalog = catalog
        self.record = record
        self.store = replace(store, location=escape(store.location))
        self.scope = values.fingerprint([store.location, store.instance, store.scope])
        self.same_scope = self.scope == catalog.scope
        self.seen = bytearray(catalog.length)
        self.unseen: list[Unseen] = []

    def run(self, source: Adapter, progress: Callable[[int], None]) -> None:
        catalog, record = self.catalog, self.record
        description = source.describe()
        sensitive = self._prepare_to_hide(description)
        if not self.same_scope:
            # Should this scan break off, the catalog mixes two scopes and so matches neither.
            Catalog.objects.filter(pk=catalog.pk).update(scope="")
        if description.has_bodies or description.sites:
            self._store_with_mentions(source, description, sensitive, progress)
        else:
            for _, items in self._chunks(source, sensitive, progress, 2000):
                self._store(items)
        self._mark_absent()
        catalog.location, catalog.instance = self.store.location, self.store.instance
        catalog.scope, catalog.scanned_at = self.scope, record.started_at
        catalog.encoded_description = values.dumps(sensitive.described().record())
        catalog.pin = source.tag
        described = ["pin", "location", "instance", "scope", "scanned_at", "encoded_description"]
        catalog.save(update_fields=described)
        record.status = Scan.Status.COMPLETED_WITH_ERRORS if self.unseen else Scan.Status.COMPLETED

    def _prepare_to_hide(self, description: Description) -> Sensitive:
        catalog = self.catalog
        # More may have been marked while this scan waited for its turn.
        sensitive = Connector.objects.get(pk=catalog.connector_id).sensitive_in(description)
        sensitive.check()
        if sensitive:
            concealing.catch_up(catalog, sensitive)
        if marks_in(catalog.description) - marks_in(sensitive.described()):
            # No stamp tells that a value may now be stored.
            self.record.kind = Scan.Kind.FULL
        return sensitive

    def _store_with_mentions(
        self,
        source: Adapter,
        description: Description,
        sensitive: Sensitive,
        progress: Callable[[int], None],
    ) -> None:
        # Imported here, since a plain copy has no bodies.
        from connectors.mentioning import Mentions

        known = self.catalog.length
        with Mentions(self.catalog, source, description) as mentions:
            # Bodies make items large.
            for scanned, hidden in self._chunks(source, sensitive, progress, 100):
                for pair in zip(scanned, hidden, strict=True):
                    mentions.add(*pair)
            for items, edges in mentions.chunks():
                with transaction.atomic():
                    pks, changed = self._store(items)
                    differing = mentions.record(dict(zip(pks, edges, strict=True)))
                    new = [pk for pk in changed if 0 < known <= pk - self.catalog.base]
                    if due := set(differing).difference(changed) | mentions.left_behind(new):
                        repointed.send(Catalog, catalog=self.catalog, items=due)
                progress(self.record.seen)

    def _chunks(
        self, source: Adapter, sensitive: Sensitive, progress: Callable[[int], None], size: int
    ) -> Iterator[tuple[list[Item], list[Item]]]:
        """The items as they were scanned, and as they are stored."""
        record = self.record
        for items in sql.chunked(self._items(source, sensitive), size):
            if sensitive:
                sensitive.check_items(items)
            yield items, list(map(sensitive.hide, items)) if sensitive else items
            record.seen += len(items)
            Scan.objects.filter(pk=record.pk).update(seen=record.seen)
            progress(record.seen)

    def _items(self, source: Adapter, sensitive: Sensitive) -> Iterator[Item]:
        for found in source.scan():
            if isinstance(found, Unseen):
                self.unseen.append(found)
                reason = sensitive.withhold(found.reason) if sensitive else found.reason
                self.record.unseen.append([escape(found.id), escape(reason), found.prefix])
            else:
                yield found

    def _store(self, items: list[Item]) -> tuple[list[int], list[int]]:
        """Returns their ids in the catalog, and those of them that are new or have changed."""
        catalog, seen, base = self.catalog, self.seen, self.catalog.base
        keys = [index_key(item.id) for item in items]
        full = self.record.kind == Scan.Kind.FULL
        fields = ["key", "id", "state", "data" if full else "stamp", "lastmodificationtime"]
        known = {
            row[0]: row[1:]
            for row in sql.fetch(CatalogItem, fields, "key", keys, catalog=catalog.pk)
            if row[2] != State.DELETED
        }
        sketched = [k for k, item in zip(keys, items, strict=True) if item.sketch and k in known]
        kept = dict(sql.fetch(CatalogItem, ["key", "data"], "id", [known[k][0] for k in sketched]))
        rows, references, changed = [], [], []
        for key, item in zip(keys, items, strict=True):
            if key in known:
                pk, state, before, modified = known[key]
                if seen[pk - base]:
                    raise Refused(
                        f"Connector {catalog.connector.name!r} gave the id {item.id!r} twice. "
                        "Each item needs an id of its own."
                    )
                seen[pk - base] = True
                if key in kept:
                    item = Item.from_record(values.loads(kept[key]))
                if state == State.PRESENT and (
                    before == values.dumps(item.record())
                    if full
                    else before == item.stamp and _same_instant(modified, item.modified)
                ):
                    continue
                changed.append(pk)
            else:
                pk = base + len(seen)
                seen.append(True)
                known[key] = (pk, None, None, None)
            catalog.update_number += 1
            rows.append(_row(pk, catalog, key, item))
            references += [(pk, escape(kind), index_key(to)) for kind, to in item.references]
        pks = [known[key][0] for key in keys]
        if not rows:
            return pks, []
        catalog.length = len(seen)
        with transaction.atomic():
            if changed:
                replaced = CatalogItem.objects.filter(pk__in=changed)
                sql.insert_from(
                    CatalogRevision, replaced, id="revision", catalog="catalog", data="data"
                )
                CatalogReference.objects.filter(item__in=changed).delete()
            sql.insert(CatalogItem, _FIELDS, rows, replace=True)
            sql.insert(CatalogReference, ("item", "type", "to_key"), references)
            catalog.save(update_fields=["length", "update_number"])
        self.record.changed += len(changed)
        self.record.added += len(rows) - len(changed)
        return pks, [row[0] for row in rows]

    def _mark_absent(self) -> None:
        """Only an item that this scan would have seen, had it been there, gets a tombstone."""
        catalog = self.catalog
        ids = {escape(part.id) for part in self.unseen if not part.prefix}
        prefixes = tuple(escape(part.id) for part in self.unseen if part.prefix)
        absent = (catalog.base + number for number, seen in enumerate(self.seen) if not seen)
        for chunk in sql.chunked(absent):
            rows = []
            for pk, id, state in sql.fetch(CatalogItem, ["id", "systemid", "state"], "id", chunk):
                if state in (State.DELETED, State.OUT_OF_SCOPE):
                    continue
                if not self.same_scope:
                    now = State.OUT_OF_SCOPE
                elif id in ids or id.startswith(prefixes):
                    now = State.UNSEEN
                else:
                    now = State.DELETED
                    self.record.deleted += 1
                if now != state:
                    catalog.update_number += 1
                    rows.append((now.value, catalog.update_number, pk))
            if rows:
                with transaction.atomic():
                    sql.update(CatalogItem, ("state", "update_number"), rows)
                    gone = [pk for state, _, pk in rows if state == State.DELETED]
                    CatalogItem.objects.filter(pk__in=gone).update(
                        lastmodificationtime=timezone.now()
                    )
                    catalog.save(update_fields=["update_number"])


def _same_instant(stored: Any, scanned: Any) -> bool:
    """SQLite's driver gives times in UTC, without saying so."""
    if stored is None or scanned is None:
        return stored is scanned
    return datetime.combine(stored, stored.time(), UTC) == scanned


def _row(pk: int, catalog: Catalog, key: str, item: Item) -> tuple[Any, ...]:
    return (
        pk,
        catalog.id,
        key,
        "present",
        catalog.update_number,
        pk - pk % BLOCK + catalog.update_number,
        item.stamp,
        item.size,
        values.dumps(item.record()),
        escape(item.id),
        escape(item.name),
        escape(item.type),
        sql.timestamp(item.modified),
        item.modifier and escape(item.modifier),
        sql.timestamp(item.created),
        item.creator and escape(item.creator),
        item.path and escape(item.path),
        item.placement_path and escape(item.placement_path),
        item.locale and escape(item.locale),
        item.system,
        item.approval_status and escape(item.approval_status),
    )
