"""A site with real executions, and the same site with their rows multiplied in SQL."""

from django.db import connection, transaction
from django.db.models import Max

from audit.models import ItemRecord
from connectors.models import Catalog, CatalogItem, CatalogReference, Connector, Navigator, Scan
from jobs import operations
from jobs.comparing.categories import keep_count
from jobs.models import (
    Execution,
    Finding,
    Hold,
    Job,
    JobItem,
    Link,
    MappingList,
    ObjectType,
    RuleSet,
    Script,
    SyncState,
    Task,
)
from jobs.proving.operations import reconcile
from jobs.run import foreground
from jobs.sync.standings import Standings
from jobs.sync.tokens import set_standings

# One item of the sync has the rare status, however many there are. One in 100 has the scarce one.
COMMON, SCARCE, RARE = "imported", "conflict", "failed"
_KEYS = {"id", "catalog_item_id", "via_id", "via_item_id", "item_id", "link_id"}
_NUMBERS = {"update_number", "revision", "first", "end"}
_NAMES = {"key", "to_key", "systemid", "source_id", "target_id", "place"}


def build(folder, items, **settings):
    """A plan, a sync and a reconciliation of so many items, in folders of 100."""
    for number in range(items):
        place = f"{number // 100}/{number}.txt"
        for end in {0: [], 7: ["source", "target"]}.get(number % 100, ["source"]):
            (path := folder / end / place).parent.mkdir(parents=True, exist_ok=True)
            # One in 100 is a duplicate.
            path.write_text(f"{number - (number % 100 == 5)} of the {end}")
    ends = {
        end: Connector.objects.create(
            name=end, adapter="filesystem", settings={"path": str(folder / end)}
        )
        for end in ("source", "target")
    }
    job = Job.objects.create(name="sync", type="sync", runners=1, **ends, **settings)
    foreground.run(operations.launch(job, until="check"))
    synced = foreground.run(operations.launch(job))
    foreground.run(operations.checksum(synced))
    synced.items.filter(source_id__endswith="/9.txt").update(
        status=RARE, error="Lost", cause="Lost"
    )
    foreground.run(reconcile(job))
    Navigator.objects.create(name="folders", references=["child"])
    route = {"name": "first", "unmapped": "copy"}
    RuleSet.objects.create(name="rules", routes=[route], mapping_lists={"first": {}})
    for model in (MappingList, ObjectType, Script):
        model.objects.create(name="first")


@transaction.atomic
def multiply(times):
    """Each item comes to have that many copies, itself included, with all of its rows."""
    catalog = Catalog.objects.get(connector__name="source")
    length, rare = catalog.length, f"CASE status WHEN '{RARE}' THEN '{COMMON}' ELSE status END"
    own = "copy || '-' || substr(content_hash, 1, 50)"
    hashed = f"CASE WHEN length(content_hash) > 1 THEN {own} ELSE content_hash END"
    for model in (CatalogItem, CatalogReference, Link, Hold, Finding):
        _copy(model, times, length)
    for model in (JobItem, ItemRecord):
        _copy(model, times, length, status=rare, content_hash=hashed)
    tasks = Task.objects.filter(end__gt=0).aggregate(last=Max("number"))["last"] + 1
    _copy(Task, times, length, where='"end" > 0', number=f"number + copy * {tasks}")

    length *= times
    Catalog.objects.filter(pk=catalog.pk).update(length=length, update_number=length)
    Scan.objects.filter(catalog=catalog).update(seen=length, update_number=length)
    for state in SyncState.objects.all():
        standings = Standings.unpack(state.standings)
        standings.of *= times
        set_standings(state, standings)
        state.position = length
        state.save()
    Execution.objects.update(update_number=length)
    for execution in Execution.objects.all():
        execution.recount()
        keep_count(execution)
    if connection.vendor == "postgresql":
        # As autovacuum would. Nothing does so on SQLite.
        connection.cursor().execute("ANALYZE")


def _copy(model, times, length, where="TRUE", **special):
    values = {}
    for field in model._meta.concrete_fields:
        if field is not model._meta.auto_field:
            name = connection.ops.quote_name(field.column)
            if field.column in _KEYS | _NUMBERS:
                values[name] = f"{name} + copy * {length}"
            elif field.column in _NAMES:
                values[name] = f"CASE {name} WHEN '' THEN '' ELSE copy || '-' || {name} END"
            else:
                values[name] = special.get(field.column, name)
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE originals AS SELECT * FROM {table} WHERE {where}")
        for copy in range(1, times):
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
                f"FROM originals, (SELECT {copy} AS copy) AS copies"
            )
        cursor.execute("DROP TABLE originals")
