import json

import pytest

from audit.models import ItemRecord
from connectors.errors import Refused
from connectors.models import Connector
from jobs import housekeeping, operations
from jobs.reset import prepare_reset
from jobs.undo.operations import consequences, obstacle
from jobs.undo.operations import undo as launch_undo
from tests.trees import contents, make_tree


@pytest.fixture
def execution(synced, sync):
    source, _ = synced
    make_tree(source, {"a": "edited", "new": "new"})
    (source / "b").rename(source / "moved")
    return sync(schedule={"cron": "0 2 * * *"})


def test_the_confirmation_says_what_follows(execution, synced, sync):
    make_tree(synced[0], {"later": "new"})
    later = sync()
    assert consequences(execution) == [
        f"It deletes 1 item that execution {execution.pk} created.",
        "It restores 2 items from before a change, a move or a delete.",
        "What a person or a later execution has changed since stays, and is reported.",
        f"These have changed the target since, and are best undone first: {later.pk}.",
        "The token goes back, so the next sync brings the same changes again.",
        "Schedules that would run the job are paused.",
        f"Execution {execution.pk} can then no longer be resumed or retried.",
    ]


def test_an_undo_is_audited_and_pauses_the_schedule(execution, undo):
    undoing = undo(execution)
    records = ItemRecord.objects.filter(execution_id=undoing.pk).exclude(action="")
    assert dict(records.values_list("target_id", "action")) == {
        "a": "update",
        "b": "update",
        "new": "delete",
    }
    assert undoing.job.schedule_state.paused_at
    assert "motion schedules resume job" in undoing.notes[0]


def test_an_undone_execution_cannot_go_on_even_once_its_undo_is_deleted(execution, undo):
    undoing = undo(execution)
    assert "undone already" in obstacle(execution)
    assert "itself an undo" in obstacle(undoing)
    housekeeping.delete_execution(undoing)
    for operation in (operations.resume, operations.retry):
        with pytest.raises(Refused, match="has been undone"):
            operation(execution)


def test_an_execution_stays_while_it_is_being_undone(execution):
    launch_undo(execution, background=True)
    assert "undoing it already" in obstacle(execution)
    with pytest.raises(Refused, match="has not stopped"):
        housekeeping.delete_execution(execution)


def test_an_undo_is_refused_on_a_locked_replaced_or_reset_target(execution, synced, undo):
    _, target = synced
    Connector.objects.filter(name="target").update(read_only=True)
    with pytest.raises(Refused, match="read-only"):
        undo(execution)
    Connector.objects.update(read_only=False)
    target.rename(target.with_name("aside"))
    make_tree(target, {"new": "new"})
    with pytest.raises(Refused, match="not the store"):
        undo(execution)
    prepare_reset(execution.job).apply()
    with pytest.raises(Refused, match="were reset"):
        undo(execution)
    assert not execution.undos.exists()


def test_only_what_has_changed_a_target_can_be_undone(engine, folders, tmp_path):
    make_tree(folders[0], {"a": "one"})
    assert "nothing to undo" in obstacle(engine.run(until="check"))
    assert "Only a migration" in obstacle(engine.compute(name="compute"))
    engine.connect("archive", "offline", path=tmp_path / "archive")
    written = engine.run(name="export", target="archive")
    assert f"delete the snapshot {written.target_pin}" in obstacle(written)


def test_the_command_takes_a_copy_back(motion, tmp_path):
    make_tree(tmp_path / "source", {"d/a": "one"})
    motion("copy", "source", "target")
    assert "It deletes 2 items" in motion("undo", "1", "--dry-run").stdout
    assert json.loads(motion("undo", "1", "--json").stdout)["actions"] == {"delete": 2}
    assert contents(tmp_path / "target") == {}
