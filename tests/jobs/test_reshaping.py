import os
from datetime import UTC, datetime

import pytest

from audit.models import ItemRecord, Trace
from connectors.errors import ItemError, Refused
from connectors.item import Reference
from jobs import drafting, operations
from jobs.undo.operations import undo
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import object_type, route, rule_set, rules, script


def files_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def test_the_first_enabled_route_that_matches_wins(engine):
    for id in "abc":
        engine.source.put(id, id)
    routes = [
        route("off", enabled=False, attributes={"value": "'off'"}),
        route("first", when="name = 'a'", attributes={"value": "'first'"}),
        route("second", when="value IN ('a', 'b')", attributes={"value": "ToUpperCase(value)"}),
    ]
    execution = engine.run(rules=rule_set(*routes))
    assert engine.target.values() == {"a": "first", "b": "B"}
    assert (execution.status, by_id(execution)["c"]) == ("completed", "not_matched")


@pytest.mark.parametrize(("unmatched", "status"), [("copy", "imported"), ("fail", "failed")])
def test_an_unmatched_item_can_be_copied_or_failed(engine, unmatched, status):
    engine.source.put("a", "as it is")
    execution = engine.run(rules=rule_set(route(when="name = 'b'"), unmatched=unmatched))
    assert by_id(execution) == {"a": status}
    assert engine.target.values() == ({"a": "as it is"} if unmatched == "copy" else {})


def test_only_valid_items_are_written_and_they_are_typed(engine):
    object_type("thing", value={"type": "integer", "required": True})
    engine.source.put("good", "7")
    engine.source.put("bad", "seven")
    engine.source.put("child", "8", needs="bad")
    execution = engine.run(rules=rules())
    assert engine.target.values() == {"good": 7}
    bad = execution.items.get(source_id="bad")
    assert (bad.step, list(bad.fault_by_attribute)) == ("validate", ["value"])
    assert by_id(execution)["child"] == "failed_by_reference"


def test_the_steps_run_one_by_one_and_only_the_last_writes(engine):
    object_type("thing", value={"max_length": 1})
    engine.source.put("a", "a")
    engine.source.put("b", "bb")
    execution = engine.run(rules=rules(value="ToUpperCase(value)"), until="transform")
    assert (execution.status, execution.counts) == ("transformed", {"transformed": 2})
    engine.then(operations.resume, execution, until="validate")
    assert (execution.status, execution.counts) == ("validated", {"validated": 1, "failed": 1})
    assert engine.target.values() == {}
    engine.then(operations.resume, execution)
    assert engine.target.values() == {"a": "A"}


def test_changed_rules_update_just_the_items_whose_result_changes(engine):
    engine.source.put("a", "lower")
    engine.source.put("b", "UPPER")
    engine.run(rules=rules(seen="Sysdate()"))
    assert engine.run().counts == {"unchanged": 2}
    execution = engine.run(rules=rules(seen="Sysdate()", value="ToUpperCase(value)"))
    assert by_id(execution) == {"a": "imported", "b": "unchanged"}


def test_revised_rules_apply_to_the_failed_items_only(engine):
    engine.source.put("a", "1")
    engine.source.put("b", "x")
    execution = engine.run(rules=rules(value="CalculateNewNumber(value, 1)"))
    rules(value="'revised'")
    assert drafting.has_revised_rules(execution)
    assert by_id(engine.then(operations.retry, execution))["b"] == "failed"
    engine.then(operations.retry, execution, revised=True)
    assert engine.target.values() == {"a": 2, "b": "revised"}
    assert not drafting.has_revised_rules(execution)


def test_an_item_that_changes_after_validation_is_validated_again(engine):
    object_type("thing", value={"max_length": 3})
    engine.source.put("a", "old")
    engine.source.put("b", "old")
    execution = engine.run(rules=rules(value="ToUpperCase(value)"), until="validate")
    engine.source.put("a", "new")
    engine.source.put("b", "too long")
    engine.then(operations.resume, execution)
    assert engine.target.values() == {"a": "NEW"}
    assert by_id(execution, "step")["b"] == "validate"
    assert by_id(engine.run())["a"] == "unchanged"


def test_a_crash_after_the_write_neither_repeats_nor_loses_it(engine):
    engine.source.put("a", "a")
    engine.target.faults["committed"].append(Crash())
    with pytest.raises(Crash):
        engine.run(rules=rules(value="ToUpperCase(value)"))
    assert engine.run().counts == {"imported": 1}
    assert (engine.target.values(), engine.target.writes) == ({"a": "A"}, ["a"])


def test_a_type_from_a_rule_brings_categories_and_must_be_defined(engine):
    object_type("report")
    object_type("legal", value={"pattern": "report.*"})
    for id, value in {"a": "report,legal", "b": "reprot"}.items():
        engine.source.put(id, value)
    way = route(type_rule="SingleToRepeatingValues(value, ',')", unmapped="copy")
    execution = engine.run(rules=rule_set(way))
    arrived = engine.target.items["a"]
    assert (arrived.type, arrived.categories) == ("report", ["legal"])
    assert "Did you mean 'report'?" in by_id(execution, "error")["b"]


def test_a_reference_rule_is_translated_under_its_new_name(engine):
    engine.target.assigns_ids = True
    engine.source.put("author")
    engine.source.put("post", needs="author")
    way = route(type="entry", attributes={"value": "name", "by": "Reference('needs')"})
    engine.run(rules=rule_set(way))
    assert engine.target.items["101"].references == [Reference("by", "100")]


def test_jobs_that_want_different_values_are_in_conflict(engine):
    engine.source.put("a", "clear")
    engine.run(name="masked", rules=rules(value="'masked'"))
    assert "Job 'masked' wrote it" in by_id(engine.run(name="plain"), "error")["a"]
    engine.source.put("a", "changed")
    assert by_id(engine.run(name="plain")) == {"a": "conflict"}
    assert engine.target.values() == {"a": "masked"}


def test_a_late_reference_does_not_bypass_another_jobs_rules(engine):
    engine.source.put("post", "clear", mentions="page")
    engine.source.put("page")
    masked = {"name": "masked", "rules": rules(value="'masked'"), "root_ids": ["post"]}
    engine.run(**masked)
    assert "run: masked" in engine.run(name="plain", root_ids=["page"]).notes[0]
    engine.run(**masked)
    post = engine.target.items["post"]
    assert (post.attributes["value"], post.references) == ("masked", [("mentions", "page")])


def test_rules_that_name_an_unknown_attribute_are_refused_before_the_run(engine):
    engine.source.put("a")
    with pytest.raises(Refused, match="Did you mean 'value'"):
        engine.run(rules=rules(value="valeu"))


def test_a_refiled_file_keeps_its_permissions_and_time(engine, folders):
    source, target = folders
    write(source, "private/a.pdf", "b.txt")
    (source / "private").chmod(0o700)
    os.utime(source / "private/a.pdf", (5, 5))
    way = route(
        when="extension = 'pdf'",
        type="report",
        attributes={"path": "Concatenate('/Reports/', name)"},
    )
    execution = engine.run(rules=rule_set(way))
    status = (target / "Reports/a.pdf").stat()
    assert (files_in(target), status.st_mode & 0o077, status.st_mtime) == (["Reports/a.pdf"], 0, 5)
    assert execution.dropped == ["extension", "size"]
    assert engine.run().counts == {"unchanged": 1, "not_matched": 2}
    assert engine.then(operations.verify, execution).counts == {"equal": 1}


def test_rules_set_a_files_name_mode_and_time(engine, folders):
    source, target = folders
    write(source, "x/a.txt")
    wanted = {"name": "ToUpperCase(name)", "mode": "'640'", "lastmodificationtime": "'2020-04-03'"}
    engine.run(rules=rule_set(route(when="size > 0", attributes=wanted), unmatched="copy"))
    status = (target / "x/A.TXT").stat()
    assert status.st_mode & 0o777 == 0o640
    assert status.st_mtime == datetime(2020, 4, 3, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("attributes", [{"mode": "644"}, {"path": "'/../out'"}, {"name": "'a/b'"}])
def test_a_file_that_rules_would_misplace_or_open_up_fails(engine, folders, attributes):
    write(folders[0], "a")
    assert engine.run(rules=rules(**attributes)).counts == {"failed": 1}
    assert files_in(folders[0].parent) == ["source/a"]


def test_files_that_rules_send_to_one_place_are_both_reported(engine, folders):
    source, target = folders
    write(source, "x/a", "y/a", "y/b")
    execution = engine.run(rules=rule_set(route(when="size > 0", attributes={"path": "name"})))
    assert (execution.counts["conflict"], files_in(target)) == (2, ["b"])


def test_a_refiled_file_does_not_wait_for_its_old_folder(engine, folders):
    source, target = folders
    write(source, "x/a")
    way = route(when="size > 0", attributes={"path": "name"})
    execution = engine.run(rules=rule_set(way, unmatched="fail"))
    assert (by_id(execution), files_in(target)) == ({"x": "failed", "x/a": "imported"}, ["a"])


def test_a_folder_can_be_refiled_around_items_of_its_own_level(engine, folders):
    source, target = folders
    write(source, "a", "z/b")
    ways = [
        route("a", when="name = 'a'", attributes={"path": "'/new/z/a'"}),
        route(type="typed", attributes={"path": "Concatenate('/new', path)"}),
    ]
    assert engine.run(rules=rule_set(*ways)).counts == {"imported": 3}
    assert files_in(target) == ["new/z/a", "new/z/b"]


def test_a_script_follows_the_rules_and_its_result_is_validated(engine):
    object_type("thing", value={"max_length": 2})
    engine.source.put("a", "a")
    engine.source.put("b", "bb")
    doubling = script("item.attributes['value'] *= 2")
    execution = engine.run(rules=rules(value="ToUpperCase(value)"), script=doubling)
    assert engine.target.values() == {"a": "AA"}
    assert by_id(execution, "step")["b"] == "script"
    assert ItemRecord.objects.filter(script_id=doubling.pk, script_name="migration").count() == 2
    assert by_id(engine.run())["a"] == "unchanged"
    assert by_id(engine.run(script=script("pass"))) == {"a": "imported", "b": "imported"}


def test_an_error_handler_repairs_an_item_and_frees_what_requires_it(engine):
    object_type("thing", value={"required": True})
    engine.source.put("a")
    engine.source.put("b", "b", needs="a")
    code = "item.attributes['value'] = 'mended'\nstatus_info.status = Status.FAILED_RETRYABLE"
    execution = engine.run(rules=rules(), error_script=script(code, "error_handling"))
    assert (execution.status, engine.target.values()) == ("completed", {"a": "mended", "b": "b"})
    assert engine.run().counts == {"unchanged": 2}


def test_an_error_handlers_retries_are_bounded(engine):
    engine.source.put("a")
    engine.target.faults["a"] += [ItemError("No.")] * 10
    handler = script("status_info.status = Status.FAILED_RETRYABLE", "error_handling")
    assert engine.run(error_script=handler, retries=2).counts == {"failed": 1}
    assert len(engine.target.faults["a"]) == 7


def test_a_script_picks_the_items_to_trace(engine):
    for id in "abc":
        engine.source.put(id)
    engine.run(audit="trace", trace_script=script("trace = item.name == 'b'", "trace"))
    assert [trace.record.source_id for trace in Trace.objects.all()] == ["b"]
    assert ItemRecord.objects.count() == 3


def test_a_plan_shows_a_scripts_fault_with_its_line(engine):
    engine.source.put("a")
    execution = engine.run(script=script("x = 0\n1 / x"), until="check")
    assert "line 2" in by_id(execution, "error")["a"]


def test_copies_left_at_earlier_places_are_counted_with_a_remedy_that_works(engine, folders):
    write(folders[0], "a", "b")
    engine.run(rules=rules(path="Concatenate('/old/', name)"))
    execution = engine.run(rules=rules(path="Concatenate('/new/', name)"))
    [note] = execution.closing_notes
    assert "changed: 2." in note
    assert f"`motion undo {execution.pk}`, and run the job with `type: sync`" in note
    engine.then(undo, execution)
    assert engine.run(type="sync").closing_notes == []
    assert files_in(folders[1]) == ["new/a", "new/b"]


def test_an_attribute_that_a_rule_reads_is_not_called_dropped(engine):
    engine.source.put("a", "x")
    reading = rule_set(route(attributes={"title": "ToUpperCase(value)"}))
    assert engine.run(until="compute", rules=reading).dropped == []
