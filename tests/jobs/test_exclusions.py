"""No exclusion loses content that should arrive, or lets through what should stay."""

import os

import pytest

from jobs import operations
from jobs.workbench import choosing, corrections, duplicates, excluding
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, route, rule_set, rules
from tests.jobs.test_reshaping import files_in, write

KINDS = pytest.mark.parametrize("kind", ["migration", "sync"])


@pytest.fixture
def twins(folders):
    """`a.bak` is the original of `b.pdf`. Gives the target."""
    for age, name in enumerate(["a.bak", "b.pdf"]):
        (folders[0] / name).write_text("contract")
        os.utime(folders[0] / name, (age, age))
    return folders[1]


def deduplicated(engine, until="compute", **fields):
    execution = engine.then(operations.checksum, engine.run(until=until, **fields))
    duplicates.exclude_duplicates(execution)
    return execution


def test_an_item_that_no_route_matches_is_no_original(engine, twins):
    execution = deduplicated(engine, rules=rule_set(route(when="extension = 'pdf'")))
    assert [item.source_id for item in next(duplicates.groups(execution))] == ["b.pdf", "a.bak"]
    engine.then(operations.resume, execution)
    assert files_in(twins) == ["b.pdf"]


@KINDS
def test_a_duplicate_comes_back_when_its_original_loses_its_route(engine, twins, kind):
    deduplicated(engine, type=kind)
    plan = engine.run(until="compute", rules=rule_set(route(when="extension = 'pdf'")))
    assert by_id(plan)["b.pdf"] == "computed"


@KINDS
def test_a_duplicate_comes_back_when_its_original_is_not_selected(engine, twins, kind):
    deduplicated(engine, type=kind)
    engine.run(roots="extension = 'pdf'")
    assert files_in(twins) == ["b.pdf"]


def test_a_duplicate_comes_back_when_its_original_goes_without_content(engine, twins):
    deduplicated(engine)
    engine.run(rules=rule_set(route("old", when="extension = 'bak'", content="drop"), route()))
    assert (twins / "b.pdf").read_text() == "contract"


def test_a_duplicate_stays_out_for_an_original_that_arrived_earlier(engine, twins):
    engine.then(operations.resume, deduplicated(engine))
    assert engine.run(roots="extension = 'pdf'").counts == {"excluded": 1}


@KINDS
def test_a_duplicate_is_written_when_its_original_fails(engine, twins, kind):
    object_type("file", path={"pattern": ".*pdf"})
    execution = engine.then(operations.resume, deduplicated(engine, type=kind, rules=rules()))
    assert by_id(execution) == {"a.bak": "failed", "b.pdf": "imported"}
    assert "originals did not arrive" in execution.notes[-1]
    assert files_in(twins) == ["b.pdf"]


def test_a_duplicate_stays_out_when_its_original_is_repaired_in_time(engine, twins):
    object_type("file", title={"required": True})
    execution = deduplicated(engine, "validate", rules=rules())
    execution = engine.then(operations.resume, execution)
    assert by_id(execution) == {"a.bak": "failed", "b.pdf": "failed"}
    original = execution.items.get(source_id="a.bak")
    corrections.edit_attributes(execution, {original.pk: {"title": "Contract"}})
    execution = engine.then(operations.retry, execution)
    assert by_id(execution) == {"a.bak": "imported", "b.pdf": "excluded"}


def test_a_sync_that_removes_an_original_writes_its_duplicate(engine, twins):
    engine.then(operations.resume, deduplicated(engine, type="sync"))
    engine.run()
    assert (engine.run().total, files_in(twins)) == (0, ["a.bak"])
    engine.run(roots="extension = 'pdf'", allow_deletes=100)
    assert files_in(twins) == ["b.pdf"]


@KINDS
def test_an_excluded_folder_keeps_its_contents_behind(engine, folders, kind):
    source, target = folders
    write(source, "tmp/x", "tmp/deep/y", "tmp/keep/z", "tmp/wanted", "tmp2/a")
    execution = engine.run(until="compute", type=kind)
    assert choosing.exclude_all(execution, choosing.by_id(execution, ["tmp"])) == 7
    choosing.include_all(execution, choosing.by_id(execution, ["tmp/keep", "tmp/wanted"]))
    assert by_id(execution, "note")["tmp/deep/y"] == "It is in /tmp, which was excluded by hand."
    execution = engine.then(operations.resume, execution)
    write(source, "tmp/new")
    later = engine.run()
    assert files_in(target) == ["tmp/keep/z", "tmp/wanted", "tmp2/a"]
    excluding.include(later.items.get(source_id="tmp"))
    engine.run()
    assert files_in(target) == files_in(source)
