import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from connectors.clauses import Clause
from connectors.errors import ItemError, Refused
from connectors.last_success import FIRST_RUN
from jobs import operations
from jobs.chains.outcomes import last_clean_run
from jobs.models import Execution, Job
from jobs.run import foreground
from tests.jobs.chains.conftest import counts
from tests.jobs.conftest import by_id
from tests.trees import make_tree

OLD = datetime(2016, 1, 1, tzinfo=UTC)
CHANGED = "lastmodificationtime >= :last_success"
MANUAL = Path(__file__).parents[3] / "docs" / "chains.md"


def contents(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_text() for p in root.rglob("*")}


@pytest.fixture
def share(project, tmp_path):
    """The manual's chain, after its first run."""
    share = make_tree(tmp_path / "share", {n: n for n in ("a", "b", "c", "d", "old/e", "old/f")})
    project.apply(re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1])
    assert counts(project.run("find-deleted")) == [{}, {}, {"imported": 7}]
    return share


def test_the_manuals_chain_keeps_a_folder_in_step_with_no_date_edited(project, share, tmp_path):
    (share / "a").unlink()
    (share / "b").write_text("edited")
    # Both files keep their old time stamps.
    (share / "old").rename(share / "new")
    assert counts(project.run("find-deleted")) == [{"computed": 4}, {"deleted": 4}, {"imported": 4}]
    assert contents(tmp_path / "library") == contents(share)
    assert counts(project.run("find-deleted")) == [{}, {}, {}]


def test_a_held_deletion_is_found_again_until_it_is_done(project, share, tmp_path):
    for name in ("a", "b", "c", "d", "old/e", "old/f"):
        (share / name).unlink()
    (share / "old").rmdir()
    for _ in range(2):
        found, held = project.run("find-deleted")
        assert (found.total, held.status) == (7, "held")
    assert len(project.finish(operations.resume(held, allow_deletes=7))) == 3
    assert contents(tmp_path / "library") == {}
    assert last_clean_run(found.job) == found


def test_a_file_that_returns_between_two_jobs_is_not_deleted(project, share, tmp_path):
    (share / "a").unlink()
    found = foreground.run(project.launch("find-deleted"))
    (share / "a").write_text("back")
    _, deleted, moved = project.finish(found.triggered.get())
    assert (found.total, deleted.total, by_id(moved)) == (1, 0, {"a": "conflict"})
    assert (tmp_path / "library" / "a").read_text() == "a"


@pytest.fixture
def moved(engine):
    engine.source.put("old", modified=OLD)
    engine.source.put("timeless")
    first = engine.run(roots=CHANGED)
    assert first.total == 2
    return first


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        (CHANGED, {"backdated", "timeless", "future"}),
        (":LAST_SUCCESS < lastmodificationtime", {"backdated", "timeless", "future"}),
        (f"NOT ({CHANGED})", {"old", "recent"}),
        ("lastmodificationtime < :last_success", {"old", "recent"}),
        (f"{CHANGED} - INTERVAL '2 days'", {"backdated", "timeless", "future", "recent"}),
        ("lastmodificationtime BETWEEN :last_success AND now()", {"backdated"}),
    ],
)
@pytest.mark.pitfall("Missed changes")
def test_a_change_counts_whatever_its_stamp(engine, clause, expected):
    for id, days in {"old": -9, "recent": -1, "future": 1}.items():
        engine.source.put(id, modified=timezone.now() + timedelta(days))
    engine.source.put("timeless")
    engine.compute()
    engine.source.put("backdated", modified=OLD)
    engine.source.put("timeless", "edited")
    assert set(by_id(engine.compute(roots=clause))) == expected


def test_the_first_run_takes_everything_even_with_an_interval(engine):
    engine.source.put("a", modified=OLD)
    assert engine.compute(roots=f"{CHANGED} - INTERVAL '1 hour'").total == 1


def test_an_item_that_failed_comes_up_again(engine, moved):
    engine.source.put("new", modified=OLD)
    engine.target.faults["new"].append(ItemError("No."))
    assert [by_id(engine.run(roots=CHANGED)) for _ in range(3)] == [
        {"new": "failed"},
        {"new": "imported"},
        {},
    ]


def test_a_plan_and_a_verification_are_no_runs(engine, moved):
    engine.source.put("new", modified=OLD)
    engine.run(roots=CHANGED, until=operations.PLAN_ONLY)
    engine.then(operations.verify, moved)
    assert last_clean_run(moved.job) == moved


def test_another_target_starts_from_the_beginning(engine, moved):
    engine.connect("third", "memory", system="third")
    assert engine.run(roots=CHANGED, target="third").total == 2


def test_a_run_that_built_on_an_undone_one_is_not_clean(engine, moved):
    undone, later = engine.run(roots=CHANGED), engine.run(roots=CHANGED)
    assert last_clean_run(moved.job) == later
    shared = {name: getattr(undone, name) for name in ("job", "frozen", "source", "catalog")}
    Execution.objects.create(type="undo", undoes=undone, status="completed", **shared)
    assert last_clean_run(moved.job) == moved


def test_runs_before_the_job_handed_anything_on_do_not_count(project, engine):
    engine.source.put("a", modified=OLD)
    find = f"type: computation, source: source, roots: '{CHANGED}'"
    project.jobs(find=find, next="source: source, target: target")
    project.run("find")
    project.jobs(find=find + ", trigger: {job: next, statuses: computed}")
    assert last_clean_run(Job.objects.get(name="find")) is None
    assert counts(project.run("find")) == [{"computed": 1}, {"imported": 1}]


def test_it_is_refused_where_it_has_no_value():
    with pytest.raises(Refused, match="only in a job's roots and filters"):
        Clause(CHANGED)
    with pytest.raises(Refused, match="does not know :last_success"):
        Clause("systemid IN (SELECT id FROM t WHERE at > :last_success)", FIRST_RUN)
    assert not Clause("name = ':last_success'").names_last_success
