import shutil

from tests.trees import contents, make_tree

PROJECT = """
connectors:
  share: {adapter: filesystem, path: share}
  copy: {adapter: filesystem, path: copy}
jobs:
  keep: {type: sync, source: share, target: copy}
"""


def test_a_sync_is_seeded_watched_resolved_and_allowed_to_delete(motion, tmp_path):
    share, copy = make_tree(tmp_path / "share", {"a": "one", "b": "two"}), tmp_path / "copy"
    motion.apply(PROJECT)
    motion("sync", "download", "keep", "--output", "state.json")
    assert "exists" in motion("sync", "download", "keep", "-o", "state.json", status=2).stderr
    shutil.copytree(share, copy)
    assert motion.json("sync", "upload", "keep", "state.json")["counts"] == {"unchanged": 2}

    make_tree(share, {"a": "ours"})
    make_tree(copy, {"a": "theirs"})
    [status] = motion.json("sync", "status")
    assert (status["job"], status["changes"], status["token"][-2:]) == ("keep", 1, ":2")
    assert "motion resolve 2 --keep" in motion("run", "keep", status=1).stderr
    assert "no item 'x'" in motion("resolve", 2, "--keep", "source", "--item", "x", status=2).stderr
    assert motion.json("resolve", 2, "--keep", "source", "--item", "a")["actions"] == {"update": 1}
    assert motion("sync", "batches", "keep").stdout.split()[-5:] == ["finished", "1", "1", "0", "0"]

    for path in share.iterdir():
        path.unlink()
    held = motion.json("run", "keep", status=1)
    assert (held["status"], held["actions"], len(contents(copy))) == ("held", {"delete": 2}, 2)
    assert motion.json("run", "keep", "--allow-deletes", 2)["counts"] == {"deleted": 2}
    assert motion("sync", "roll-back", "keep", "start").stdout.endswith(":0\n")
    assert motion.json("sync", "tokens", "keep")[0]["reason"] == "rolled_back"
