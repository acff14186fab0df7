from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from audit.errors import Refused
from audit.models import ItemRecord, Revision
from connectors.errors import ItemError
from connectors.models import CatalogRevision, Scan
from jobs import operations
from jobs.chains.outcomes import last_success
from jobs.models import Execution, Job, JobItem, Journal, Link, Pair, Pruning, SyncState
from jobs.proving.operations import reconcile
from jobs.pruning.operations import kept_away, plan, prune
from jobs.run import foreground
from jobs.run.log import read_log
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id


def pass_days(days):
    def earlier(*fields):
        return {field: F(field) - timedelta(days=days) for field in fields}

    Execution.objects.update(**earlier("created_at", "finished_at"))
    Scan.objects.update(**earlier("started_at", "finished_at"))
    Journal.objects.update(**earlier("kept_until"))
    Pruning.objects.all().delete()


def kept():
    return set(Execution.objects.all())


@pytest.fixture
def change(engine):
    """Runs the job with a new value for the item `a`."""

    def run(value, **fields):
        engine.source.put("a", value)
        return engine.run(**fields)

    return run


def test_old_executions_go_and_links_audit_and_token_stay(engine, change):
    first, second, third, last = (change(value, type="sync") for value in "1234")
    pass_days(89)
    assert prune().executions == 0
    pass_days(3)
    staying = (Link, ItemRecord, SyncState, Execution.history.model)
    before, revisions = [list(m.objects.values()) for m in staying], set(Revision.objects.all())

    assert (plan().executions, plan().job_items, len(kept())) == (2, 2, 4)
    assert prune().catalog_revisions == 1
    assert kept() == {first, last}
    assert JobItem.objects.count() == 2
    assert list(read_log(first))
    assert not list(read_log(second))
    assert [list(model.objects.values()) for model in staying] == before
    [added] = set(Revision.objects.all()) - revisions
    assert f"from {second.pk} to {third.pk}" in added.changes
    assert '"value":"1"' in first.items.with_data().get().data.replace(" ", "")
    assert engine.run().total == 0


def test_a_sync_with_nothing_to_do_goes_after_a_day_and_its_audit_rows_stay(engine, change):
    change("1", type="sync")
    sizes = []
    for _ in range(2):
        for _ in range(2):
            engine.run()
        pass_days(2)
        engine.run()
        sizes.append([Execution.objects.count(), Scan.objects.count()])
    assert sizes[0] == sizes[1]
    audited = Revision.objects.filter(entity="execution").values_list("object_id", flat=True)
    assert len(set(audited)) == 7


def test_it_runs_by_itself_unless_switched_off(change, settings):
    runs = [change(value) for value in "123"]
    pass_days(100)
    settings.MOTION_KEEP_DAYS = 0
    change("4")
    assert runs[1] in kept()
    with pytest.raises(Refused, match="MOTION_KEEP_DAYS is 0"):
        prune()
    settings.MOTION_KEEP_DAYS = 90
    with kept_away():
        # PostgreSQL's locks are the session's, so its own does not keep it away.
        assert connection.vendor == "postgresql" or (change("5") and runs[1] in kept())
    change("6")
    assert runs[1] not in kept()


def test_what_can_still_be_undone_stays(engine, change):
    change("1")
    engine.source.put("b")
    creating, updating = engine.run(keep_originals=200), change("2")
    engine.source.put("c")
    engine.run(keep_originals=1)
    pass_days(100)
    prune()
    assert {creating, updating} <= kept()
    engine.then(undo, updating)
    assert engine.target.values()["a"] == "1"
    change("3")
    pass_days(150)
    prune()
    assert creating not in kept()
    assert updating in kept(), "It stays with its undo."


def test_a_failure_stays_until_a_later_run_has_taken_it_up(engine, change):
    change("1")
    engine.source.put("b")
    engine.target.faults["b"].append(ItemError("No."))
    failed = engine.run()
    engine.run(root_ids=["a"])
    pass_days(100)
    prune()
    assert by_id(failed)["b"] == "failed"
    engine.run(root_ids=["b"])
    prune()
    assert failed not in kept()


def test_last_success_stays_where_it_was(engine, change):
    change("1", roots="lastmodificationtime > :last_success OR name = 'a'")
    change("2")
    engine.run(scan=False)
    for value in "34":
        engine.target.faults["a"].append(ItemError("No."))
        change(value)
    pass_days(100)
    before = last_success(Job.objects.get())
    assert prune().executions
    assert last_success(Job.objects.get()) == before


def test_chains_verified_runs_and_reconciliations_stay(engine, change):
    engine.job(trigger_job=engine.job("next", type="computation"))

    def chain(value):
        first = change(value)
        foreground.run(first.triggered.get())
        return first

    _, verified = chain("1"), chain("2")
    proofs = [foreground.run(reconcile(Job.objects.get(name="job"))) for _ in range(2)]
    unneeded, _ = chain("3"), chain("4")
    pass_days(100)
    operations.verify(verified)
    prune()
    assert {verified, *verified.triggered.all(), *proofs} <= kept()
    assert unneeded not in kept()
    assert not Execution.objects.filter(type="computation", triggered_by=None).exists()


def test_the_revision_that_a_link_names_stays(engine, change):
    change("1")
    Execution.objects.all().delete()
    for value in "23":
        engine.source.put("a", value)
        engine.compute(name="look")
    Execution.objects.all().delete()
    assert prune().catalog_revisions == 1
    assert CatalogRevision.objects.get().pk == Link.objects.get().revision


def test_the_links_of_a_snapshot_go_with_it(engine, change, tmp_path):
    engine.connect("target", "offline", path=tmp_path / "archive")
    change("1"), change("2")
    pass_days(100)
    prune()
    assert Pair.objects.count() == Link.objects.count() == 1


def test_queries_do_not_grow_with_executions(change):
    counts = []
    for runs in (3, 4):
        for number in range(runs):
            change(f"{runs} {number}")
        pass_days(100)
        with CaptureQueriesContext(connection) as queries:
            assert prune().executions >= runs - 2
        # One for each execution's files, where the storage is the database.
        own = [query for query in queries if "jobs_stor" not in query["sql"]]
        counts.append(sum("jobs_jobitem" in e["sql"] or "jobs_execution" in e["sql"] for e in own))
    assert counts[0] == counts[1]


def test_the_command_plans_and_refuses(motion):
    assert motion.json("prune", "--plan")["executions"] == 0
    assert "from 1 to" in motion("prune", "--days", "0", status=2).stderr
