import os

import pytest

from connectors.errors import Refused
from jobs import drafting, operations
from jobs.workbench import corrections, duplicates, excluding, resetting
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, route, rule_set, rules
from tests.jobs.test_reshaping import files_in, write


def edit(execution, id, **attributes):
    corrections.edit_attributes(execution, {execution.items.get(source_id=id).pk: attributes})


@pytest.fixture
def invalid(engine):
    object_type("thing", value={"type": "integer"})
    engine.source.put("a", "seven")
    engine.source.put("b", "8", needs="a")
    return engine.run(rules=rules())


@pytest.mark.parametrize("operation", [operations.resume, operations.retry])
def test_an_edit_goes_back_for_validation_and_frees_what_it_held_back(engine, invalid, operation):
    edit(invalid, "a", value="still text")
    assert by_id(invalid)["a"] == "transformed"
    assert by_id(engine.then(operation, invalid), "step")["a"] == "validate"
    edit(invalid, "a", Value="7")
    assert engine.then(operation, invalid).status == "completed"
    assert engine.target.values() == {"a": 7, "b": 8}


def test_an_edit_carries_into_later_executions_until_it_is_forgotten(engine, invalid):
    edit(invalid, "a", value="7")
    assert engine.run().counts == {"imported": 2}
    later = engine.run(until="validate")
    corrections.forget_edits(later.items.get(source_id="a"))
    assert by_id(engine.run())["a"] == "failed"


def test_an_edit_takes_the_place_of_a_rule_that_fails(engine):
    engine.source.put("a", "x")
    execution = engine.run(rules=rules(value="CalculateNewNumber(value, 1)"))
    edit(execution, "a", other="y")
    assert by_id(execution, "step") == {"a": "transform"}
    edit(execution, "a", value="1")
    assert engine.then(operations.resume, execution).counts == {"imported": 1}


def test_edits_are_all_or_nothing(engine):
    object_type("thing", value={"required": True})
    engine.source.put("a")
    engine.source.put("b", "arrives")
    execution = engine.run(rules=rules())
    with pytest.raises(Refused, match="imported cannot be edited"):
        corrections.edit_attributes(
            execution, {i.pk: {"value": "x"} for i in execution.items.all()}
        )
    assert not execution.job.corrections.exists()


def test_renaming_one_of_two_colliding_files_lets_both_arrive(engine, folders):
    write(folders[0], "x/a", "y/a")
    execution = engine.run(rules=rule_set(route(when="size > 0", attributes={"path": "name"})))
    edit(execution, "y/a", path="/a2")
    engine.then(operations.resume, execution)
    assert files_in(folders[1]) == ["a", "a2"]


def test_an_edit_cannot_send_a_file_onto_another(engine, folders):
    write(folders[0], "a", "b")
    execution = engine.run(until="compute")
    edit(execution, "b", path="/a")
    assert engine.then(operations.resume, execution).counts == {"conflict": 2}
    assert engine.run().counts == {"conflict": 2}


def test_an_excluded_value_stays_out_of_later_executions_with_new_items_too(engine, folders):
    source, target = folders
    write(source, "a.tmp", "b.tmp", "c.txt")
    execution = engine.run(until="compute")
    assert excluding.values_of(execution, "Extension") == [("tmp", 2), ("txt", 1)]
    assert excluding.exclude_values(execution, "extension", ["tmp"]) == 2
    excluding.include(execution.items.get(source_id="b.tmp"))
    write(source, "d.tmp")
    later = engine.run()
    assert files_in(target) == ["b.tmp", "c.txt"]
    assert excluding.include_values(later, "extension", ["tmp"]) == 2
    assert engine.then(operations.resume, later).counts == {"imported": 4}


@pytest.fixture
def copies(engine, folders):
    for age, name in enumerate(["z-oldest", "a-copy", "b-copy"]):
        (folders[0] / name).write_text("same")
        os.utime(folders[0] / name, (age, age))
    for name in ("empty", "empty too"):
        (folders[0] / name).touch()
    return engine.then(operations.checksum, engine.run(until="validate"))


def test_the_oldest_of_equal_files_is_the_original(engine, folders, copies):
    assert (copies.status, folders[1].exists()) == ("validated", False)
    [group] = duplicates.groups(copies)
    assert [item.source_id for item in group] == ["z-oldest", "a-copy", "b-copy"]
    assert duplicates.exclude_duplicates(copies) == 2
    engine.run()
    assert files_in(folders[1]) == ["empty", "empty too", "z-oldest"]


@pytest.mark.parametrize(("changed", "excluded"), [("a-copy", 1), ("z-oldest", 0)])
def test_a_duplicate_comes_back_when_it_is_one_no_longer(
    engine, folders, copies, changed, excluded
):
    duplicates.exclude_duplicates(copies)
    (folders[0] / changed).write_text("its own content")
    assert engine.run().counts.get("excluded", 0) == excluded


def test_excluding_the_original_brings_its_duplicates_back(copies):
    duplicates.exclude_duplicates(copies)
    excluding.exclude(copies.items.get(source_id="z-oldest"))
    assert [id for id, status in by_id(copies).items() if status == "excluded"] == ["z-oldest"]


def test_a_reset_forgets_edits_and_takes_imported_items_only_when_told(engine, invalid):
    edit(invalid, "a", value="7")
    engine.then(operations.resume, invalid)
    with pytest.raises(Refused, match="its own confirmation"):
        resetting.reset_items(invalid, invalid.items.all())
    assert resetting.reset_items(invalid, invalid.items.all(), imported=True) == 2
    assert (invalid.status, invalid.pair.links.count()) == ("computed", 0)
    assert by_id(engine.then(operations.resume, invalid))["a"] == "failed"


def test_an_edit_is_forgotten_after_its_item_has_arrived(engine, invalid):
    edit(invalid, "a", value="7")
    engine.then(operations.resume, invalid)
    engine.source.put("a", "33")
    later = engine.run()
    with pytest.raises(Refused, match="motion run job --until validate"):
        edit(later, "a", value="8")
    corrections.forget_edits(later.items.get(source_id="a"))
    assert (engine.run().status, engine.target.values()["a"]) == ("completed", 33)


def test_only_an_object_type_that_items_can_get_revises_the_rules(invalid):
    object_type("other", a={})
    assert not drafting.has_revised_rules(invalid)
    object_type("thing", value={})
    assert drafting.has_revised_rules(invalid)
