"""Take newly sensitive attributes out of what earlier scans stored."""

from django.db import connection, transaction
from django.dispatch import Signal

from connectors import sql, values
from connectors.item import Item
from connectors.models import Catalog, CatalogItem, CatalogRevision, Connector, IndexedValue
from connectors.models.catalog import BLOCK
from connectors.sensitive import Sensitive, marks_in

# Sent with `connector`, `catalog` and `sensitive` once a catalog is clean, and before the freed
# space is wiped. Whoever keeps values or stamps of its items removes them then. `catalog` is None
# for a connector that has none, and may have been a target.
concealed = Signal()

_BATCH = 1000


def conceal(connector: Connector) -> None:
    """Call it outside a transaction. It waits for scans that are running."""
    catalogs = list(connector.catalogs.all())
    for catalog in catalogs:
        with catalog.locked():
            _clean(catalog, connector.sensitive_in(catalog.description))
    if not catalogs:
        sensitive = Sensitive(connector.sensitive)
        concealed.send(Connector, connector=connector, catalog=None, sensitive=sensitive)
        transaction.on_commit(_wipe)


def catch_up(catalog: Catalog, sensitive: Sensitive) -> None:
    """For a scan: the adapter may have marked more, or `conceal` may have been interrupted."""
    if not catalog.length:
        return
    wanted = Sensitive([*sensitive.marks, *marks_in(sensitive.described())], catalog.description)
    unfinished = not catalog.encoded_description
    if unfinished or marks_in(wanted.described()) - marks_in(catalog.description):
        _clean(catalog, wanted)


def _clean(catalog: Catalog, sensitive: Sensitive) -> None:
    _rewrite(CatalogItem, catalog, sensitive)
    _rewrite(CatalogRevision, catalog, sensitive)
    with transaction.atomic():
        sql.delete(IndexedValue.objects.filter(index__catalog=catalog))
        catalog.value_indexes.all().delete()
        catalog.value_lists.all().delete()
    catalog.scans.update(remarks=[])
    for scan in catalog.scans.exclude(unseen=[]):
        scan.unseen = [[id, sensitive.withhold(why), prefix] for id, why, prefix in scan.unseen]
        scan.save(update_fields=["unseen"])
    concealed.send(Connector, connector=catalog.connector, catalog=catalog, sensitive=sensitive)
    transaction.on_commit(_wipe)
    # Last, since it is what tells `catch_up` that all this is done.
    if catalog.encoded_description:
        catalog.encoded_description = values.dumps(sensitive.described().record())
        catalog.save(update_fields=["encoded_description"])


def _rewrite(
    model: type[CatalogItem] | type[CatalogRevision], catalog: Catalog, sensitive: Sensitive
) -> None:
    rows = model.objects.filter(pk__lt=catalog.base + BLOCK).order_by("pk")
    done = catalog.base - 1
    while batch := list(rows.filter(pk__gt=done).values_list("pk", "data")[:_BATCH]):
        done, changes = batch[-1][0], []
        for pk, data in batch:
            item = Item.from_record(values.loads(data))
            if (hidden := sensitive.hide(item)) != item:
                changes.append((hidden.stamp, values.dumps(hidden.record()), pk))
        with transaction.atomic():
            if model is CatalogItem:
                sql.update(model, ("stamp", "data"), changes)
            else:
                sql.update(model, ("data",), [change[1:] for change in changes])


def _wipe() -> None:
    """SQLite leaves what was replaced in its free pages and in its log."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
