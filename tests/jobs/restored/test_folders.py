import pytest

from audit.errors import Refused
from jobs import operations
from jobs.housekeeping import delete_execution
from jobs.models import Execution, Job, Runner, ScheduleState, SyncState
from jobs.run import leases
from jobs.sync import tokens
from jobs.sync.operations import adopt, download_state
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.trees import contents, make_tree, traces


def test_what_lost_syncs_did_is_found_and_not_written_again(folders, sync, backup):
    source, target = folders
    make_tree(source, {name: name for name in ("kept", "edited", "moved", "deleted")})
    sync()
    backup.take()
    make_tree(source, {"edited": "again", "new/file": "new"})
    (source / "moved").rename(source / "new/moved")
    (source / "deleted").unlink()
    sync()
    backup.restore()

    before = traces(target)
    after = sync()
    assert (after.status, after.actions, traces(target)) == ("completed", {}, before)
    make_tree(source, {"edited": "once more", "new/file": "newer"})
    (source / "edited").unlink()
    assert sync().actions == {"update": 1, "delete": 1}
    assert contents(target) == contents(source)


def test_what_may_be_anybodys_is_neither_overwritten_nor_deleted(folders, sync, backup):
    source, target = folders
    make_tree(source, {"kept": "1", "twice": "1", "reused": "1"})
    sync()
    backup.take()
    make_tree(source, {"twice": "2", "brief": "2"})
    (source / "reused").unlink()
    sync()
    make_tree(source, {"twice": "3"})
    (source / "brief").unlink()
    make_tree(target, {"reused": "somebody's"})
    backup.restore()

    before, after = contents(target), sync()
    assert by_id(after) == {"kept": "unchanged", "twice": "conflict", "reused": "conflict"}
    assert contents(target) == before
    assert "motion verify --job job" in after.notes[0]


def test_an_item_that_was_changed_and_changed_back_is_looked_at(engine, sync, backup):
    engine.source.put("a", "first")
    sync()
    backup.take()
    engine.source.put("a", "second")
    sync()
    engine.source.put("a", "first")
    backup.restore()
    assert by_id(sync()) == {"a": "conflict"}


def test_a_target_that_has_lost_the_last_creations_to_later_runs_is_not_taken_for_wiped(
    engine, sync, backup
):
    engine.source.put("kept")
    sync()
    for number in range(10):
        engine.source.put(str(number))
    sync()
    backup.take()
    engine.source.items = {"kept": engine.source.items["kept"]}
    sync()
    backup.restore()
    assert sync().counts == {"unchanged": 1, "not_present": 10}


def test_executions_of_the_backup_do_not_go_on_and_schedules_wait(engine, backup):
    engine.source.put("a")
    planned = engine.run(until="check", schedule={"cron": "* * * * *"})
    active = operations.launch(engine.job())
    leases.join(active)
    backup.take()
    told = " ".join(backup.restore())

    assert Execution.objects.get(pk=active.pk).status == "aborted"
    assert f"aborted: {active.pk}." in told
    assert "paused: job." in told
    assert not Runner.objects.exists()
    assert ScheduleState.objects.get().paused_at
    with pytest.raises(Refused, match="comes from a backup"):
        engine.then(operations.resume, planned)
    assert engine.run().actions == {"create": 1}


def test_after_a_planned_move_all_goes_on_as_it_was(engine, sync, backup):
    engine.source.put("a")
    sync(schedule={"cron": "* * * * *"})
    engine.source.put("b")
    planned, token = sync(until="check"), SyncState.objects.get().token
    backup.take()
    backup.restore(nothing_since=True)
    assert SyncState.objects.get().token == token
    assert not ScheduleState.objects.exclude(paused_at=None).exists()
    assert by_id(engine.then(operations.resume, planned)) == {"b": "imported"}


def test_tokens_and_state_files_of_the_lost_time_are_refused(engine, sync, backup):
    engine.source.put("a")
    sync()
    backup.take()
    engine.source.put("b")
    sync()
    token, state = SyncState.objects.get().token, download_state(Job.objects.get())
    backup.restore()
    engine.source.put("c")
    sync()
    with pytest.raises(Refused, match="another source"):
        tokens.roll_back(Job.objects.get(), token)
    with pytest.raises(Refused):
        adopt(Job.objects.get(), state.encode())


def test_the_number_of_a_deleted_execution_is_not_given_out_again(engine, backup):
    engine.source.put("a")
    number = engine.run().pk
    delete_execution(Execution.objects.get())
    backup.take()
    backup.restore()
    assert engine.run().pk == number + 1


def test_an_undo_restores_from_the_backup_and_spares_later_work(engine, folders, sync, backup):
    source, target = folders
    make_tree(source, {"a": "1", "b": "1"})
    sync()
    make_tree(source, {"a": "2", "b": "2"})
    second = sync()
    backup.take()
    make_tree(source, {"b": "3"})
    sync()
    backup.restore()
    assert by_id(engine.then(undo, second)) == {"a": "imported", "b": "conflict"}
    assert contents(target) == {"a": "1", "b": "3"}
