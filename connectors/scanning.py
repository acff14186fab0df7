"""Bring a catalog up to date with its source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from django.db import transaction
from django.db.models import Max
from django.dispatch import Signal
from django.utils import timezone

from connectors import concealing, sql, values
from connectors.adapter import Adapter
from connectors.cataloguing import Cataloguer
from connectors.description import Description, Store
from connectors.documents.vocabulary import split_version
from connectors.errors import Stop
from connectors.item import Item, Unseen
from connectors.models import (
    Catalog,
    CatalogItem,
    Connector,
    Scan,
)
from connectors.sensitive import Sensitive, marks_in
from connectors.text import escape, unescape

# Sent with `catalog` and `items`, the ids of catalog items whose references have come to
# name other items, in the transaction that records that.
repointed = Signal()

State = CatalogItem.State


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

    A delta scan trusts stamps, and the source's log of changes if it has one. A full one lists
    and compares everything. `record` is the scan's own, where it was queued.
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
        stored = catalog.items.filter(update_number__gt=catalog.update_number)
        try:
            _Scanner(catalog, record, store).run(source, progress)
        except BaseException as error:
            record.status = Scan.Status.FAILED
            record.error = escape(str(error)) or "The scan was interrupted."
            raise
        finally:
            record.finished_at = timezone.now()
            record.update_number = catalog.update_number
            record.latest_change = stored.aggregate(at=Max("lastmodificationtime"))["at"]
            record.save()
        return record


class _Scanner:
    def __init__(self, catalog: Catalog, record: Scan, store: Store) -> None:
        self.catalog = catalog
        self.record = record
        self.store = replace(store, location=escape(store.location))
        self.scope = values.fingerprint([store.location, store.instance, store.scope])
        self.same_scope = self.scope == catalog.scope
        self.rows = Cataloguer(catalog, record)
        self.unseen: list[Unseen] = []

    def run(self, source: Adapter, progress: Callable[[int], None]) -> None:
        catalog, record = self.catalog, self.record
        description = source.describe()
        sensitive = self._prepare_to_hide(description)
        # Taken first, so that the next scan hears of whatever changes during this one.
        position = "" if description.has_bodies or description.sites else source.position()
        if not self._follow_log(source, position, description, sensitive, progress):
            # Should this scan break off, the catalog is at no position. If it mixes two scopes,
            # it matches neither.
            catalog.position, scope = "", catalog.scope if self.same_scope else ""
            Catalog.objects.filter(pk=catalog.pk).update(position="", scope=scope)
            self._list(source, description, sensitive, progress)
            is_steady = self._look_again(source, sensitive)
            self._mark_absent(self.rows.absent())
            position = position if is_steady and not self.unseen else ""
        catalog.position = escape(position)
        catalog.location, catalog.instance = self.store.location, self.store.instance
        catalog.scope, catalog.scanned_at = self.scope, record.started_at
        catalog.encoded_description = values.dumps(sensitive.described().record())
        catalog.pin = source.tag
        described = ["pin", "location", "instance", "scope", "scanned_at", "encoded_description"]
        catalog.save(update_fields=[*described, "position"])
        record.status = Scan.Status.COMPLETED_WITH_ERRORS if self.unseen else Scan.Status.COMPLETED

    def _list(
        self,
        source: Adapter,
        description: Description,
        sensitive: Sensitive,
        progress: Callable[[int], None],
    ) -> None:
        if description.has_bodies or description.sites:
            self._store_with_mentions(source, description, sensitive, progress)
        else:
            containers = _containers_in(description)
            for _, items in self._chunks(source.scan(), sensitive, progress, 2000):
                self.rows.store(self.rows.pass_unchanged(items, containers))

    def _follow_log(
        self,
        source: Adapter,
        position: str,
        description: Description,
        sensitive: Sensitive,
        progress: Callable[[int], None],
    ) -> bool:
        """Read just what the source's log names. False where everything has to be listed."""
        catalog, record = self.catalog, self.record
        if not (
            position and catalog.position and self.same_scope and record.kind == Scan.Kind.DELTA
        ):
            return False
        if (ids := source.changed(unescape(catalog.position), position)) is None:
            return False
        # A container passes its place and its access on, and no log names all that this changes.
        containers = set() if source.logs_contents else _containers_in(description)
        for _, items in self._chunks(source.rescan(sorted(ids)), sensitive, progress, 2000):
            stamps = {item.id: item.stamp for item in items if item.type in containers}
            known = self.rows.known(stamps, "stamp")
            if any(known.get(id, (0, None))[1] != stamp for id, stamp in stamps.items()):
                return self._start_again()
            self.rows.store(items)
        known = self.rows.known(ids, "objecttypename")
        gone = [type for pk, type in known.values() if not self.rows.has_seen(pk)]
        if self.unseen or not containers.isdisjoint(map(unescape, gone)):
            return self._start_again()
        named = set(map(escape, ids))
        rows = self.rows.absent() if named else ()
        self._mark_absent(row for row in rows if not named.isdisjoint(_names_for(row[1])))
        return True

    def _start_again(self) -> bool:
        self.rows, self.unseen = Cataloguer(self.catalog, self.record), []
        self.record.seen, self.record.unseen = 0, []
        return False

    def _look_again(self, source: Adapter, sensitive: Sensitive) -> bool:
        """Ask for what the listing lacks, which may have moved. False if any of it is there."""
        if not self.same_scope:
            return True
        before, is_unseen = self.record.seen, self._unseen_test()
        missed = (
            unescape(id)
            for _, id, state in self.rows.absent()
            if state in (State.PRESENT, State.UNSEEN) and not is_unseen(id)
        )
        for item in self._items(source.rescan(missed), sensitive):
            known = self.rows.known([item.id], "stamp").get(item.id)
            if not (known and self.rows.has_seen(known[0])):
                sensitive.check_items([item])
                self.rows.store([sensitive.hide(item) if sensitive else item])
                self.record.seen += 1
        return self.record.seen == before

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
            for scanned, hidden in self._chunks(source.scan(), sensitive, progress, 100):
                for pair in zip(scanned, hidden, strict=True):
                    mentions.add(*pair)
            for items, edges in mentions.chunks():
                with transaction.atomic():
                    pks, changed = self.rows.store(items)
                    differing = mentions.record(dict(zip(pks, edges, strict=True)))
                    new = [pk for pk in changed if 0 < known <= pk - self.catalog.base]
                    if due := set(differing).difference(changed) | mentions.left_behind(new):
                        repointed.send(Catalog, catalog=self.catalog, items=due)
                progress(self.record.seen)

    def _chunks(
        self,
        listing: Iterable[Item | Unseen],
        sensitive: Sensitive,
        progress: Callable[[int], None],
        size: int,
    ) -> Iterator[tuple[list[Item], list[Item]]]:
        """The items as they were scanned, and as they are stored."""
        record = self.record
        for items in sql.chunked(self._items(listing, sensitive), size):
            if sensitive:
                sensitive.check_items(items)
            yield items, list(map(sensitive.hide, items)) if sensitive else items
            record.seen += len(items)
            sql.update(Scan, ["seen"], [(record.seen, record.pk)])
            progress(record.seen)

    def _items(self, listing: Iterable[Item | Unseen], sensitive: Sensitive) -> Iterator[Item]:
        for found in listing:
            if isinstance(found, Unseen):
                self.unseen.append(found)
                reason = sensitive.withhold(found.reason) if sensitive else found.reason
                self.record.unseen.append([escape(found.id), escape(reason), found.prefix])
            else:
                yield found

    def _unseen_test(self) -> Callable[[str], bool]:
        ids = {escape(part.id) for part in self.unseen if not part.prefix}
        prefixes = tuple(escape(part.id) for part in self.unseen if part.prefix)
        return lambda id: id in ids or id.startswith(prefixes)

    def _mark_absent(self, absent: Iterable[tuple[int, str, str]]) -> None:
        self.rows.mark_absent(absent, self._unseen_test(), same_scope=self.same_scope)


def _containers_in(description: Description) -> set[str]:
    return {kind.name for kind in description.item_types if kind.container}


def _names_for(id: str) -> tuple[str, ...]:
    """Each way in which a log of changes can name the item."""
    return id, split_version(id)[0], id.rpartition("/")[0] + "/"
