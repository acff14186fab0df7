import shutil

import pytest

from audit.errors import Refused
from jobs import operations
from jobs.models import Link
from jobs.reset import prepare_reset
from tests.trees import make_tree, snapshot, traces

FILES = {"a.txt": "a", "sub/b.txt": "b"}


@pytest.fixture
def copied(engine, folders):
    make_tree(folders[0], FILES)
    engine.run()
    return folders


def assert_stopped(engine):
    with pytest.raises(Refused, match="motion reset"):
        engine.run()


def empty(folder):
    for child in list(folder.iterdir()):
        child.rename(folder.with_name(f"was-{child.name}"))


@pytest.mark.parametrize("wipe", [shutil.rmtree, empty])
def test_a_wiped_target_stops_the_run_until_a_reset(engine, copied, wipe):
    source, target = copied
    wipe(target)
    assert_stopped(engine)
    reset = prepare_reset(engine.job())
    assert "3 links are forgotten" in " ".join(reset.consequences())
    assert Link.objects.count() == 3
    reset.apply()
    assert engine.run().actions == {"create": 3}
    assert snapshot(target) == snapshot(source)


def test_one_item_deleted_on_the_target_is_simply_written_again(engine, copied):
    (copied[1] / "a.txt").unlink()
    assert engine.run().actions == {"create": 1}


def test_a_target_restored_to_before_the_last_run_stops_the_run(engine, copied):
    source, target = copied
    make_tree(source, {f"new/{number}": "" for number in range(10)})
    engine.run()
    shutil.rmtree(target / "new")
    assert_stopped(engine)
    prepare_reset(engine.job()).apply()
    assert engine.run().actions == {"create": 11}


def test_a_reset_binds_the_links_to_a_target_that_has_moved(engine, copied, tmp_path):
    moved = shutil.copytree(copied[1], tmp_path / "moved")
    engine.connect("target", "filesystem", path=moved)
    assert_stopped(engine)
    prepare_reset(engine.job()).apply()
    before = traces(moved)
    assert engine.run().counts == {"unchanged": 3}
    assert traces(moved) == before
    assert Link.objects.filter(created=True).count() == 3


def test_a_source_that_points_elsewhere_stops_the_run_until_a_reset(engine, copied, tmp_path):
    engine.connect("source", "filesystem", path=make_tree(tmp_path / "other", {"a.txt": "other"}))
    assert_stopped(engine)
    reset = prepare_reset(engine.job())
    assert str(tmp_path / "other") in reset.consequences()[0]
    reset.apply()
    assert engine.run().actions == {"update": 1}


def test_an_unmounted_source_is_not_taken_for_an_empty_one(engine, copied, tmp_path):
    copied[0].rename(tmp_path / "unmounted")
    copied[0].mkdir()
    assert_stopped(engine)


def test_another_disk_at_the_same_path_does_not_replace_the_copies(engine, copied, tmp_path):
    copied[0].rename(tmp_path / "first card")
    make_tree(copied[0], {"a.txt": "another picture"})
    assert_stopped(engine)
    assert "has been replaced" in prepare_reset(engine.job()).consequences()[0]


def test_an_execution_from_before_a_reset_cannot_go_on(engine, copied):
    planned = engine.run(until=operations.PLAN_ONLY)
    shutil.rmtree(copied[1])
    prepare_reset(engine.job()).apply()
    with pytest.raises(Refused, match="Run its job again"):
        engine.then(operations.resume, planned)


def test_a_reset_keeps_no_link_to_strangers_under_the_same_ids(engine):
    engine.target.assigns_ids = True
    engine.source.put("A", "ours")
    engine.run()
    engine.target.put("100", "theirs")
    prepare_reset(engine.job()).apply()
    engine.run(conflict="overwrite")
    assert engine.target.values() == {"100": "theirs", "101": "ours"}


def test_forgetting_the_links_makes_the_next_run_adopt(engine, copied):
    prepare_reset(engine.job(), forget=True).apply()
    assert engine.run().counts == {"unchanged": 3}
    assert not Link.objects.filter(created=True).exists()
