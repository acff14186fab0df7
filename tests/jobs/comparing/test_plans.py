import os

import pytest

from connectors.errors import ItemError, Refused
from connectors.models import Connector
from jobs import operations
from jobs.comparing import planning, stored
from jobs.models import JobItem
from tests.jobs.comparing.conftest import ROWS, shown
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, route, rule_set, rules, script
from tests.trees import make_tree, traces


def plan(engine, **fields):
    execution = engine.run(until=operations.PLAN_ONLY, **fields)
    assert execution.status == "planned", execution.error
    return execution


def listed(execution):
    """Ids by category. The summary has to agree."""
    found = {
        name: sorted(planning.items_in(execution, name).values_list("source_id", flat=True))
        for name in planning.CATEGORIES
    }
    summary = planning.summary(execution)
    assert all(getattr(summary, name) == len(ids) for name, ids in found.items())
    return {name: ids for name, ids in found.items() if ids}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def synced(engine, folders):
    """A sync with one change of each kind ahead of it."""
    source, target = folders
    make_tree(source, {name: name for name in ("same", "edit", "old", "gone", "both")})
    engine.run(type="sync")
    make_tree(source, {"edit": "edited", "fresh": "12", "both": "ours", "twin": "alike"})
    make_tree(target, {"both": "theirs", "twin": "alike"})
    (source / "old").rename(source / "new")
    (source / "gone").unlink()
    return folders


def test_a_syncs_plan_sorts_its_items_and_writes_nothing(engine, synced):
    before = traces(synced[1])
    execution = plan(engine, type="sync")
    assert listed(execution) == {
        "creates": ["fresh"],
        "updates": ["edit"],
        "moves": ["new"],
        "deletes": ["gone"],
        "conflicts": ["both"],
        "adoptions": ["twin"],
    }
    summary = planning.summary(execution)
    assert summary.bytes_to_move == len("12edited")
    assert summary.bytes_to_save == len("editgone")
    assert (summary.has_room, summary.hold) == (True, "")
    assert shown(execution, "new") == {"place": ("new", "old")}
    assert [side[:7] for side in shown(execution, "both")["content"]] == ["4 bytes", "6 bytes"]
    assert traces(synced[1]) == before


def test_executing_it_does_what_it_showed_and_nothing_newer(engine, synced):
    source, target = synced
    execution = plan(engine, type="sync")
    due = execution.due
    make_tree(source, {"later": ""})
    (source / "same").unlink()
    assert engine.then(operations.resume, execution).actions == due
    assert contents(target) == {
        "same": "same",
        "edit": "edited",
        "new": "old",
        "fresh": "12",
        "both": "theirs",
        "twin": "alike",
    }
    with pytest.raises(Refused, match="no plan to show"):
        planning.summary(execution)
    assert engine.run(type="sync").actions == {"create": 1, "delete": 1}


@pytest.mark.parametrize(("kind", "conflict"), [("migration", "overwrite"), ("sync", "protect")])
def test_what_has_changed_on_either_side_since_is_held_back(engine, folders, kind, conflict):
    source, target = folders
    names = ("at source", "on target", "off target", "fine")
    make_tree(source, dict.fromkeys(names, "one"))
    engine.run(type=kind)
    make_tree(source, dict.fromkeys([*names, "taken", "withdrawn"], "planned"))
    execution = plan(engine, type=kind, conflict=conflict)
    make_tree(source, {"at source": "unplanned"})
    make_tree(target, {"on target": "theirs", "taken": "theirs"})
    (target / "off target").unlink()
    (source / "withdrawn").unlink()
    execution = engine.then(operations.resume, execution)
    assert execution.counts == {"imported": 1, "conflict": 5}
    assert contents(target) == {
        "at source": "one",
        "fine": "planned",
        "on target": "theirs",
        "taken": "theirs",
    }


def test_a_planned_delete_spares_an_item_edited_since(engine, folders):
    make_tree(folders[0], {"a": "1", "b": "22", "c": ""})
    engine.run()
    deletion = {"name": "remove", "type": "deletion", "conflict": "overwrite"}
    execution = plan(engine, root_ids=["a", "b"], **deletion)
    assert listed(execution) == {"deletes": ["a", "b"]}
    assert planning.summary(execution).bytes_to_save == 3
    make_tree(folders[1], {"a": "theirs"})
    assert by_id(engine.then(operations.resume, execution)) == {"a": "conflict", "b": "deleted"}
    assert contents(folders[1]) == {"a": "theirs", "c": ""}


def test_it_tells_that_the_guard_would_hold_it(engine, folders):
    make_tree(folders[0], {"a": "1", "b": "2"})
    engine.run(type="sync")
    for name in "ab":
        (folders[0] / name).unlink()
    assert "--allow-deletes 2" in planning.summary(plan(engine, type="sync")).hold
    summary = planning.summary(plan(engine, type="sync", allow_deletes=2, keep_originals=0))
    assert (summary.hold, summary.deletes, summary.bytes_to_save) == ("", 2, 0)


@pytest.mark.pitfall("Preview with effects")
def test_it_fires_no_trigger_and_the_run_fires_each_once(engine, databases):
    source, target = databases
    engine.run(type="sync")
    events = ("INSERT", "UPDATE", "DELETE")
    target.do("CREATE TABLE fired (event)")

    def on_each_write(statement):
        for event in events:
            target.do(
                f"DROP TRIGGER IF EXISTS on_{event}; CREATE TRIGGER on_{event} AFTER {event} "
                f"ON person BEGIN {statement.format(event)}; END"
            )

    # This would show even a write that is rolled back.
    on_each_write("SELECT RAISE(ABORT, 'Fired')")
    source.do(
        "UPDATE person SET age = 37 WHERE id = 1; DELETE FROM person WHERE id = 2;"
        "INSERT INTO person VALUES (3, 1, NULL, 20)"
    )
    before = target.path.read_bytes()
    execution = plan(engine, type="sync")
    assert listed(execution) == {
        "creates": ["person:3"],
        "updates": ["person:1"],
        "deletes": ["person:2"],
    }
    assert shown(execution, "person:1") == {"age": ("37", "36")}
    assert target.path.read_bytes() == before
    on_each_write("INSERT INTO fired VALUES ('{}')")
    engine.then(operations.resume, execution)
    assert sorted(target.rows("SELECT * FROM fired")) == sorted(zip(events))


def test_a_change_of_time_or_permissions_alone_shows(engine, folders):
    make_tree(folders[0], {"a": "", "b": ""})
    (folders[0] / "a").chmod(0o600)
    engine.run()
    (folders[0] / "a").chmod(0o640)
    os.utime(folders[0] / "b", (0, 10**9))
    execution = plan(engine)
    assert shown(execution, "a") == {"mode": ("640", "600")}
    assert list(shown(execution, "b")) == ["modified"]


def test_no_value_makes_an_update_pass_for_a_move(engine):
    engine.source.put("a", 1)
    engine.run()
    engine.source.put("a", {"aspects": ["place"], "aspect": "place"})
    assert listed(plan(engine)) == {"updates": ["a"]}


def test_differences_are_those_after_rules_and_script(engine):
    engine.source.put("a", "one")
    engine.run()
    edit = script("item.attributes['value'] += '!'")
    execution = plan(engine, rules=rules(value="ToUpperCase(value)"), script=edit)
    assert shown(execution, "a") == {"value": ("ONE!", "one")}


def test_an_item_that_cannot_be_read_stays_planned_and_says_so(engine):
    engine.source.put("a", 1)
    engine.run()
    engine.source.put("a", 2)
    engine.source.faults["a"].append(ItemError("Locked."))
    execution = plan(engine)
    assert listed(execution) == {"updates": ["a"]}
    assert by_id(execution, "note")["a"] == "Its differences are not known. Locked."


def test_what_a_rule_makes_of_a_sensitive_value_is_hidden(engine, databases):
    source, target = databases
    target.do("ALTER TABLE person ADD contact")
    Connector.objects.filter(name="source").update(sensitive=["email"])
    people = route(
        when="objecttypename = 'person'",
        unmapped="copy",
        attributes={"contact": "ToUpperCase(email)"},
    )
    job = {"rules": rule_set(people, unmatched="copy")}
    engine.run(**job)
    source.do("UPDATE person SET email = 'new@example.org', age = 37 WHERE id = 1")
    hidden = ("(hidden)",) * 2
    expected = {"email": hidden, "contact": hidden, "age": ("37", "36")}
    assert shown(plan(engine, **job), "person:1") == expected
    assert "@example" not in str(list(JobItem.objects.values())).lower()


def test_collisions_invalid_items_and_what_they_hold_back(engine):
    engine.target.folds_case = True
    for id, value in {"Smile": "1", "smile": "2", "long": "123", "fine": "1"}.items():
        engine.source.put(id, value)
    engine.source.put("child", "1", needs="long")
    object_type("short", value={"type": "string", "max_length": 2})
    execution = plan(
        engine, rules=rule_set(route(type="short", attributes={"value": "value"}, unmapped="copy"))
    )
    assert listed(execution) == {
        "creates": ["fine"],
        "collisions": ["Smile", "smile"],
        "invalid": ["long"],
        "held_back": ["child"],
    }


def test_a_dependency_is_missing_unless_it_is_planned_linked_or_on_the_target(engine):
    for id in ("planned", "linked", "there", "left-out"):
        engine.source.put(id)
    engine.run(root_ids=["linked"])
    engine.target.put("there")
    engine.source.put("a", needs="planned linked there", mentions="left-out")
    engine.source.put("b", needs="left-out dangling")
    execution = plan(engine, root_ids=["a", "b", "planned"], expand_strong=False)
    assert listed(execution)["missing_dependencies"] == ["b"]
    found = stored.loads(by_id(execution, "differences")["b"])
    assert [field.source for field in found.fields] == ["left-out", "dangling"]


def test_a_row_whose_parent_no_route_takes_misses_it(engine, databases):
    databases[1].do(ROWS + "DELETE FROM person; DELETE FROM team WHERE id = 2")
    people = rule_set(route(when="objecttypename = 'person'", unmapped="copy"), unmatched="skip")
    execution = plan(engine, rules=people)
    assert listed(execution)["missing_dependencies"] == ["person:2"]
    assert shown(execution, "person:2") == {"person.team": ("team:2", None)}
