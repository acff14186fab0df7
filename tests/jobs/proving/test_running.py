import pytest

from audit.errors import Refused
from connectors.models import CatalogItem
from jobs import operations
from jobs.models import Execution, Hold, Job, Link, Pair, SyncState, Token
from jobs.proving import judging, phases
from jobs.proving.operations import reconcile
from jobs.run import foreground
from tests.jobs.conftest import Crash
from tests.trees import make_tree, traces


def bookkeeping():
    return [list(model.objects.values()) for model in (Pair, Link, Hold, SyncState, Token)]


def test_it_changes_neither_side_and_no_link_or_token(engine, tree, prove, tmp_path):
    source, target = tree
    engine.run(type="sync")
    make_tree(source, {"a.txt": "changed", "new": ""})
    make_tree(target, {"b.txt": "bbb", "foreign": ""})
    (source / "d/c.txt").unlink()
    before = traces(tmp_path), bookkeeping()
    assert prove().summary.totals.exceptions == 3
    assert (traces(tmp_path), bookkeeping()) == before
    assert not CatalogItem.objects.filter(systemid="foreign").exists()
    assert engine.run().actions == {"create": 1, "update": 1, "delete": 1}


def crash_at(monkeypatch, owner, name, call):
    real, calls = getattr(owner, name), []

    def crashing(*arguments):
        calls.append(arguments)
        result = real(*arguments)
        if len(calls) == call:
            raise Crash
        return result

    monkeypatch.setattr(owner, name, crashing)
    return calls


@pytest.fixture
def interrupt(engine, tree, monkeypatch):
    monkeypatch.setattr("jobs.run.batches.MOST_ITEMS", 1)
    make_tree(tree[0], {"gone": ""})
    engine.run()
    (tree[0] / "gone").unlink()
    make_tree(tree[1], {"a.txt": "edited", "foreign": ""})

    def interrupt(owner, name, call):
        calls = crash_at(monkeypatch, owner, name, call)
        with pytest.raises(Crash):
            foreground.run(execution := reconcile(Job.objects.get()))
        return execution, calls

    return interrupt


def test_a_killed_one_goes_on_without_reading_again(interrupt, prove):
    killed, calls = interrupt(judging._Judge, "judge", 3)
    proved = prove()
    assert (proved.execution, len(calls)) == (killed, 5)
    assert proved.summary.proof.digest == prove().summary.proof.digest


def test_one_killed_as_it_closes_lists_nothing_twice(interrupt, prove):
    killed, _ = interrupt(phases, "digest_of", 1)
    proved = prove()
    assert (proved.execution, proved.execution.findings.count()) == (killed, 6)
    assert proved.execution.counts == {"equal": 3, "different": 1, "extra": 1}


def test_one_that_a_run_has_overtaken_does_not_go_on(engine, tree, interrupt, prove):
    killed, _ = interrupt(judging._Judge, "judge", 2)
    make_tree(tree[0], {"new": ""})
    engine.run()
    assert "has written to the target since" in engine.then(operations.resume, killed).error
    assert prove().kinds["new"] == "verified"


def test_an_ended_one_cannot_be_changed_by_a_retry(engine, tree, prove):
    make_tree(tree[1], {"a.txt": "theirs"})
    engine.run()
    with pytest.raises(Refused, match="verify --job"):
        operations.retry(prove().execution)


def test_only_a_migration_or_sync_that_has_run_is_reconciled(engine):
    with pytest.raises(Refused, match="has not run"):
        reconcile(engine.job())
    with pytest.raises(Refused, match="is a computation"):
        reconcile(engine.job(type="computation"))
    assert not Execution.objects.exists()


def test_a_target_that_points_elsewhere_is_refused(engine, tree, tmp_path):
    job = engine.run().job
    engine.connect("target", "filesystem", path=tmp_path / "other")
    execution = foreground.run(reconcile(job))
    assert (execution.refused, "motion reset job" in execution.error) == (True, True)
