import pytest

from connectors.errors import Stop
from jobs import operations
from jobs.removing import guard
from tests.trees import contents, make_tree


def lose(engine, sync, linked, lost):
    for number in range(linked):
        engine.source.put(str(number))
    sync()
    for number in range(lost):
        del engine.source.items[str(number)]


@pytest.mark.parametrize(
    ("linked", "lost", "held"), [(1, 1, True), (11, 10, False), (43, 11, True), (44, 11, False)]
)
def test_deleting_all_or_over_a_quarter_and_over_ten_is_held(engine, sync, linked, lost, held):
    lose(engine, sync, linked, lost)
    assert sync().status == ("held" if held else "completed")
    assert len(engine.target.items) == linked - lost * (not held)


@pytest.mark.parametrize(("lost", "status"), [(3, "completed"), (4, "held")])
def test_a_large_number_is_held_whatever_its_share(engine, sync, monkeypatch, lost, status):
    monkeypatch.setattr(guard, "MOST_UNASKED", 3)
    lose(engine, sync, 20, lost)
    assert sync().status == status


def test_a_held_sync_writes_nothing_until_its_number_is_covered(engine, sync):
    lose(engine, sync, 3, 3)
    engine.source.put("new")
    held = sync()
    assert f"motion resume {held.pk} --allow-deletes 3" in held.error
    assert engine.then(operations.resume, held, allow_deletes=2).status == "held"
    assert list(engine.target.items) == ["0", "1", "2"]
    assert engine.then(operations.resume, held, allow_deletes=3).status == "completed"
    assert list(engine.target.items) == ["new"]


def test_the_job_can_allow_deletes(engine, sync):
    lose(engine, sync, 3, 3)
    assert sync(allow_deletes=2).status == "held"
    assert sync(allow_deletes=3).actions == {"delete": 3}


def test_a_confirmation_spares_what_has_come_back_since(engine, sync):
    lose(engine, sync, 3, 3)
    held = sync()
    engine.source.put("0")
    engine.then(operations.resume, held, allow_deletes=3)
    assert list(engine.target.items) == ["0"]
    assert sync().status == "completed"
    assert list(engine.target.items) == ["0"]


def test_a_source_that_comes_back_ends_the_hold_and_costs_no_write(engine, sync):
    lose(engine, sync, 20, 20)
    held, writes = sync(), len(engine.target.writes)
    for number in range(20):
        engine.source.put(str(number))
    execution = sync()
    assert (execution.status, execution.actions) == ("completed", {})
    assert len(engine.target.writes) == writes
    held.refresh_from_db()
    assert held.status == "aborted"
    del engine.source.items["0"]
    assert sync().actions == {"delete": 1}


def test_a_listing_that_breaks_off_deletes_nothing(engine, sync):
    lose(engine, sync, 20, 0)
    engine.source.faults["scan"] = [None] * 10 + [Stop("The share has gone.")]
    assert sync(allow_deletes=100).status == "failed"
    assert sync().counts == {}
    assert len(engine.target.items) == 20


def test_files_that_make_way_for_folders_are_deletes(engine, sync, folders):
    source, target = folders
    make_tree(source, {str(number): "" for number in range(11)} | {"stays": ""})
    sync()
    for number in range(11):
        (source / str(number)).unlink()
        make_tree(source, {f"{number}/inside": ""})
    planned = sync(until=operations.PLAN_ONLY)
    assert planned.due == {"create": 22, "delete": 11}
    assert engine.then(operations.resume, planned).status == "held"
    done = engine.then(operations.resume, planned, allow_deletes=11)
    assert (done.status, done.actions) == ("completed", {"create": 22, "delete": 11})
    assert contents(target) == contents(source)
