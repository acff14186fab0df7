import pytest

from connectors import operations
from connectors.errors import Refused
from jobs.chains.outcomes import last_clean_run
from jobs.models import Execution
from tests.jobs.chains.conftest import counts
from tests.jobs.conftest import by_id

BOTH = "source: source, target: target"


@pytest.fixture(autouse=True)
def items(engine):
    engine.source.put("base", type="folder")
    for number in range(10):
        engine.source.put(str(number), needs="base")


def test_a_sample_takes_roots_from_all_over_with_what_they_need(project):
    project.jobs(move=f"{BOTH}, roots: objecttypename = 'thing', filter_while: name <> '2'")
    [pilot] = project.run("move", sample=3)
    assert set(by_id(pilot)) == {"base", "1", "5", "8"}
    assert last_clean_run(pilot.job) is None
    assert counts(project.run("move", sample=99)) == [{"unchanged": 4, "imported": 6}]


def test_a_full_run_does_not_take_up_an_interrupted_sample(project):
    project.jobs(move=BOTH)
    pilot = project.launch("move", sample=1)
    assert counts(project.run("move")) == [{"imported": 11}]
    assert Execution.objects.get(pk=pilot.pk).status == "aborted"


@pytest.mark.parametrize(
    ("trigger", "last"),
    [("{job: last, statuses: imported}", "type: deletion, source: source"), ("{job: last}", BOTH)],
)
def test_a_sample_goes_on_to_no_deletion_and_no_full_run(project, trigger, last):
    project.jobs(
        find="type: computation, source: source, trigger: {job: move, statuses: computed}",
        move=f"{BOTH}, trigger: {trigger}",
        last=last,
    )
    _, moved = project.run("find", sample=2)
    assert moved.counts == {"imported": 3}
    assert "A sample does not trigger 'last'" in moved.notes[-1]


def test_a_sync_has_no_samples(project):
    project.jobs(keep=f"{BOTH}, type: sync")
    with pytest.raises(Refused, match="A sync has no samples"):
        project.launch("keep", sample=1)


def test_what_a_sampled_snapshot_leaves_out_is_not_taken_for_deleted(project, engine, tmp_path):
    archive = engine.connect("archive", "offline", path=tmp_path / "archive")
    project.jobs(save="source: source, target: archive")
    project.run("save")
    operations.scan(archive)
    project.run("save", sample=1)
    assert operations.scan(archive).deleted == 0
