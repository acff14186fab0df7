"""What one scan writes into the catalog: changed items, their references and tombstones."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from connectors import sql, values
from connectors.errors import Refused
from connectors.item import COLUMNS, Item
from connectors.models import Catalog, CatalogItem, CatalogReference, CatalogRevision, Scan
from connectors.models.catalog import BLOCK
from connectors.text import escape, index_key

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
_UNKNOWN = (None, None, 0)


class Cataloguer:
    def __init__(self, catalog: Catalog, record: Scan) -> None:
        self.catalog, self.record = catalog, record
        # A byte for each item of the catalog.
        self.seen = bytearray(catalog.length)

    def has_seen(self, pk: int) -> bool:
        return bool(self.seen[pk - self.catalog.base])

    def known(self, ids: Collection[str], field: str) -> dict[str, tuple[int, Any]]:
        """By id, the key and one field of those that have no tombstone."""
        keys, fields = {index_key(id): id for id in ids}, ["key", "id", "state", field]
        rows = sql.fetch(CatalogItem, fields, "key", keys, catalog=self.catalog.pk)
        return {keys[key]: (pk, value) for key, pk, state, value in rows if state != State.DELETED}

    def pass_unchanged(self, items: list[Item], containers: Collection[str]) -> list[Item]:
        """Count as seen those that lie together in the catalog, unchanged. Returns the others.

        A source mostly lists in the order of its first scan, and a range of rows is read in a
        third of the time of as many look-ups. A container's stamp does not cover its time.
        """
        if self.record.kind == Scan.Kind.FULL or not (first := self.known([items[0].id], "id")):
            return items
        [(start, _)] = first.values()
        rows = CatalogItem.objects.filter(
            pk__range=(start, start + len(items)), state=State.PRESENT
        )
        stored = {row[0]: row for row in rows.values_list("systemid", "stamp", "pk")}
        seen, base, others = self.seen, self.catalog.base, []
        for item in items:
            _, stamp, pk = stored.get(escape(item.id), _UNKNOWN)
            if stamp != item.stamp or seen[pk - base] or item.type in containers:
                others.append(item)
            else:
                seen[pk - base] = True
        return others

    def store(self, items: list[Item]) -> tuple[list[int], list[int]]:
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
                    before == item.dumps()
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

    def absent(self) -> Iterator[tuple[int, str, str]]:
        """The key, the escaped id and the state of each item that this scan has not seen."""
        base, length = self.catalog.base, len(self.seen)
        for chunk in sql.chunked(
            base + number for number in range(length) if not self.seen[number]
        ):
            yield from list(sql.fetch(CatalogItem, ["id", "systemid", "state"], "id", chunk))

    def mark_absent(
        self,
        absent: Iterable[tuple[int, str, str]],
        is_unseen: Callable[[str], bool],
        *,
        same_scope: bool,
    ) -> None:
        """Only an item that this scan would have seen, had it been there, gets a tombstone."""
        catalog = self.catalog
        for chunk in sql.chunked(absent):
            rows = []
            for pk, id, state in chunk:
                if state in (State.DELETED, State.OUT_OF_SCOPE):
                    continue
                if not same_scope:
                    now = State.OUT_OF_SCOPE
                elif is_unseen(id):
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
        item.dumps(),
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
