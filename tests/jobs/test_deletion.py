"""Deletion jobs: through links, or on a connector's own items."""

import pytest

from audit.errors import Refused
from connectors.models import Connector
from jobs import operations
from jobs.models import Job, Link
from jobs.run import foreground
from tests.jobs.conftest import Crash, by_id
from tests.jobs.memory import MemoryAdapter
from tests.trees import contents, make_tree


def delete(engine, **fields):
    return engine.run(name="delete", type="deletion", expand_strong=False, **fields)


def delete_own(until="", **fields):
    source = Connector.objects.get(name="source")
    job = Job.objects.create(
        name="own", type="deletion", source=source, expand_strong=False, **fields
    )
    return foreground.run(operations.launch(job, until=until))


def test_it_deletes_what_its_roots_are_linked_to_from_the_top_down(engine):
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.source.put("C", needs="B")
    engine.run()
    engine.source.put("new")
    execution = delete(engine, roots="name <> 'A'")
    assert list(by_id(execution).items()) == [
        ("C", "deleted"),
        ("new", "not_present"),
        ("B", "deleted"),
    ]
    assert (list(engine.target.items), Link.objects.count()) == (["A"], 1)
    assert len(engine.source.items) == 4


def test_it_spares_what_was_edited_adopted_or_never_linked(engine):
    for id in ("edited", "adopted"):
        engine.source.put(id)
    engine.target.put("adopted")
    engine.run()
    engine.target.put("edited", "theirs")
    for side in (engine.source, engine.target):
        side.put("stranger")
    statuses = by_id(delete(engine, roots="name <> ''"))
    assert statuses == {"edited": "conflict", "adopted": "skipped", "stranger": "not_present"}
    assert len(engine.target.items) == 3


def test_a_delete_that_a_crash_cut_short_is_recorded_once(engine, monkeypatch):
    engine.source.put("A")
    engine.run()
    real = MemoryAdapter.delete

    def delete_and_crash(self, items):
        real(self, items)
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(MemoryAdapter, "delete", delete_and_crash)
        delete(engine, root_ids=["A"])
    assert delete(engine).actions == {"delete": 1}


def test_with_one_connector_it_deletes_that_ones_items_and_nothing_they_hold(folders):
    source, _ = folders
    make_tree(source, {"d/a.tmp": "", "d/b": "", "e/c.tmp": ""})
    execution = delete_own(roots="extension = 'tmp' OR objecttypename = 'folder'")
    assert by_id(execution)["d"] == "orphaned"
    assert list(contents(source)) == ["d", "d/b"]


def test_a_read_only_connector_is_refused(engine):
    engine.source.put("A")
    Connector.objects.update(read_only=True)
    with pytest.raises(Refused, match="read-only"):
        delete_own(root_ids=["A"])


def test_a_planned_delete_of_an_own_item_spares_it_once_it_has_changed(engine, folders):
    source, _ = folders
    make_tree(source, {"a": "", "b": ""})
    planned = delete_own(until=operations.PLAN_ONLY, roots="size = 0")
    make_tree(source, {"a": "now it matters"})
    assert by_id(engine.then(operations.resume, planned)) == {"a": "skipped", "b": "deleted"}
    assert list(contents(source)) == ["a"]
