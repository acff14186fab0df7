import hashlib
import os

import pytest

from connectors.errors import ItemError
from connectors.item import Unseen
from jobs import housekeeping, operations
from jobs.models import Correction, Exclusion, Execution, Link
from jobs.resolving import resolve
from tests.jobs.rulesets import route, rule_set, rules, script
from tests.trees import make_tree


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_a_faithful_copy_is_verified_with_the_checksums_of_its_bytes(engine, tree, prove):
    written = engine.run()
    proved = prove()
    assert proved.kinds == dict.fromkeys(["a.txt", "b.txt", "d", "d/c.txt"], "verified")
    found = proved.findings["a.txt"]
    assert (found.source_checksum, found.target_checksum) == (sha256("aaa"), sha256("aaa"))
    assert (found.last_execution, proved.summary.totals.bytes) == (written.pk, 9)
    assert (proved.execution.status, proved.execution.counts) == ("completed", {"equal": 4})


def test_each_side_is_blamed_for_its_own_changes(engine, tree, prove):
    source, target = tree
    make_tree(source, {"both": "1", "gone": "2"})
    engine.run()
    make_tree(source, {"a.txt": "AAA", "both": "s", "new": "n"})
    make_tree(target, {"b.txt": "BBB", "both": "t", "foreign": "f"})
    (target / "d/c.txt").unlink()
    (source / "gone").unlink()
    proved = prove()
    assert proved.unverified == {
        "a.txt": "source_changed",
        "b.txt": "target_changed",
        "both": "target_changed",
        "d/c.txt": "missing",
        "new": "missing",
        "gone": "left",
        "foreign": "target_only",
    }
    assert proved.findings["b.txt"].target_checksum == sha256("BBB")
    assert "source has changed too" in proved.findings["both"].remark
    assert proved.summary.totals.verdict == (
        "Not reconciled: 6 exceptions. 1 of 6 source items verified."
    )


@pytest.mark.parametrize(("side", "kind"), [(0, "source_changed"), (1, "target_changed")])
def test_bytes_that_rot_under_an_unchanged_stamp_are_found(
    engine, tree, prove, monkeypatch, side, kind
):
    own_stamp = lambda status: str(status.st_ino)  # noqa: E731
    monkeypatch.setattr("connectors.adapters.filesystem.items.own_stamp", own_stamp)
    engine.run(script=script("pass"))
    path = tree[side] / "a.txt"
    before = path.stat()
    path.write_text("aab")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert prove().unverified == {"a.txt": kind}


def test_new_times_on_the_same_content_are_no_exception(engine, tree, prove):
    engine.run()
    os.utime(tree[0] / "a.txt", (1, 1))
    os.utime(tree[1] / "b.txt", (1, 1))
    assert prove().unverified == {}


def test_a_wiped_target_is_reported_and_not_refused(engine, tree, prove):
    engine.run()
    tree[1].rename(tree[1].with_name("elsewhere"))
    proved = prove()
    assert set(proved.kinds.values()) == {"missing"}
    assert "is gone" in proved.summary.notes[0]
    assert not tree[1].exists()


def test_what_the_job_leaves_out_is_accounted_for_with_the_reason(engine, folders, prove):
    source, target = folders
    make_tree(source, dict.fromkeys(["in.txt", "hand.txt", "x.tmp", "no.bin", "out.txt"], "x"))
    os.mkfifo(source / "pipe")
    routes = rule_set(route(when="name <> 'no.bin'", unmapped="copy"), unmatched="skip")
    job = engine.job(roots="name <> 'out.txt'", rules=routes)
    Exclusion.objects.create(job=job, attribute="extension", value="tmp")
    item = engine.run(until="compute").items.get(source_id="hand.txt").catalog_item
    Correction.objects.create(job=job, catalog_item=item, excluded=True)
    engine.run()
    make_tree(target, {"foreign": ""})
    proved = prove()
    assert proved.unverified == {
        "hand.txt": "excluded",
        "x.tmp": "excluded",
        "no.bin": "not_matched",
        "out.txt": "outside",
        "pipe": "unsupported",
        "foreign": "target_only",
    }
    assert "whose extension is 'tmp'" in proved.findings["x.tmp"].remark
    assert proved.summary.totals.verdict == (
        "Reconciled: no exceptions. 1 of 6 source items verified, 5 left out."
    )


@pytest.mark.parametrize("deleted", [False, True])
def test_a_failure_has_its_last_error_even_after_its_execution_is_deleted(engine, prove, deleted):
    for id in "ABCD":
        engine.source.put(id)
    engine.source.put("E", needs="A")
    engine.target.faults["A"] += [ItemError("First."), ItemError("Too long.")]
    engine.target.faults["B"] += [ItemError("Only once.")]
    engine.run()
    last = engine.run().pk
    del engine.target.items["B"]
    if deleted:
        housekeeping.delete_executions(Execution.objects.all())
    proved = prove()
    assert proved.unverified == {"A": "failed", "B": "missing", "E": "failed"}
    found = proved.findings["A"]
    assert (found.last_execution, found.remark[:9]) == (last, "Too long.")


def test_a_conflict_is_an_exception_until_it_is_resolved(engine, tree, prove):
    make_tree(tree[1], {"a.txt": "theirs"})
    written = engine.run()
    proved = prove()
    assert proved.unverified == {"a.txt": "conflict"}
    assert proved.findings["a.txt"].remark.startswith("The target already has this item")
    resolve(written, "target")
    assert prove().unverified == {"a.txt": "kept"}
    engine.run()
    proved = prove()
    assert (proved.unverified, proved.summary.totals.exceptions) == ({"a.txt": "kept"}, 0)
    make_tree(tree[0], {"a.txt": "newer"})
    assert prove().summary.totals.exceptions == 1


def test_a_policy_that_ignores_conflicts_hides_none(engine, tree, prove):
    make_tree(tree[1], {"a.txt": "theirs"})
    assert engine.run(conflict="ignore").status == "completed"
    assert prove().unverified == {"a.txt": "conflict"}


def test_one_target_item_does_not_prove_two_of_the_source(engine, folders, prove):
    make_tree(folders[0], {"a": "same"})
    engine.run(rules=rules(path="'/one'"))
    make_tree(folders[0], {"b": "same"})
    assert prove().kinds == {"a": "verified", "b": "conflict"}


def test_an_item_without_its_required_reference_is_partially_imported(engine, prove):
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.run(root_ids=["B"], expand_strong=False)
    proved = prove()
    assert proved.kinds == {"A": "outside", "B": "partially_imported"}
    assert "reference needs to A" in proved.findings["B"].remark


def test_what_a_scan_cannot_see_is_neither_verified_nor_gone(engine, prove):
    engine.source.put("A")
    engine.source.put("B")
    engine.run()
    del engine.source.items["B"]
    engine.source.unseen = [Unseen("B", "No access.", prefix=True)]
    proved = prove()
    assert proved.unverified == {"B": "unseen", "B…": "unscanned"}
    assert proved.findings["B…"].remark == "No access."
    engine.source.unseen, engine.source.scope = [], "narrower"
    assert prove().unverified == {"B": "unreached"}


def test_all_of_a_migrations_executions_count_whatever_their_roots(engine, tree, prove):
    engine.run(root_ids=["a.txt"])
    engine.run(root_ids=["b.txt"])
    engine.run(name="other", root_ids=["d/c.txt"])
    (tree[1] / "a.txt").unlink()
    assert prove().unverified == {"a.txt": "missing", "d": "outside", "d/c.txt": "outside"}


def test_results_are_compared_after_rules_and_script(engine, tree, prove):
    code = "for name in list(attachments): attachments[name] = attachments[name].read().upper()"
    moving = rules(path="Concatenate('/new', path)")
    assert engine.run(rules=moving, script=script(code)).status == "completed"
    proved = prove()
    found = proved.findings["a.txt"]
    assert (proved.unverified, found.target_id) == ({"new": "target_only"}, "new/a.txt")
    assert found.source_checksum == found.target_checksum == sha256("AAA")
    rules(path="Concatenate('/newer', path)")
    assert prove().findings["a.txt"].remark == "It now belongs at newer/a.txt."


def test_a_value_that_each_run_makes_anew_is_checked_against_what_was_written(engine, prove):
    engine.source.put("A")
    engine.source.put("B")
    engine.run(rules=rules(value="Sysdate()"))
    engine.target.put("B", "edited")
    assert prove().kinds == {"A": "verified", "B": "target_changed"}
    rules(value="'fixed'")
    assert prove().kinds["A"] == "source_changed"


def test_a_sync_is_reconciled_with_what_it_has_yet_to_remove(engine, tree, prove):
    source, _ = tree
    engine.run(type="sync")
    (source / "a.txt").rename(source / "moved.txt")
    engine.job(roots="name <> 'b.txt'")
    proved = prove()
    assert proved.unverified == {"a.txt": "left", "b.txt": "left", "moved.txt": "missing"}
    assert proved.summary.proof.totals["outside"] == [1, 3]
    engine.run(allow_deletes=5)
    assert prove().unverified == {"b.txt": "outside"}


def test_an_orphan_is_listed_with_what_holds_it(engine, tree, prove):
    source, target = tree
    engine.run(type="sync")
    make_tree(target, {"d/foreign": "x"})
    (source / "d/c.txt").unlink()
    (source / "d").rmdir()
    engine.run()
    proved = prove()
    assert proved.unverified == {"d": "orphaned", "d/foreign": "target_only"}
    assert "foreign" in proved.findings["d"].remark


def test_an_extra_is_an_exception_on_a_mirror(engine, tree, prove):
    engine.run(type="sync", mirror=True)
    make_tree(tree[1], {"foreign": "x"})
    proved = prove()
    assert (proved.unverified, proved.summary.totals.exceptions) == ({"foreign": "extra"}, 1)


def test_an_id_that_returned_is_not_also_a_leftover(engine, tree, prove):
    engine.run()
    (tree[0] / "a.txt").unlink()
    engine.run()
    make_tree(tree[0], {"a.txt": "aaa"})
    proved = prove()
    assert (proved.unverified, proved.execution.findings.count()) == ({}, 4)
    assert Link.objects.count() == 4


def test_verifying_a_sync_checks_that_what_it_deleted_is_gone(engine, tree):
    source, target = tree
    make_tree(source, {"e.txt": "e"})
    engine.run(type="sync")
    (source / "a.txt").unlink()
    (source / "e.txt").rename(source / "f.txt")
    make_tree(source, {"b.txt": "new"})
    synced = engine.run()
    verified = engine.then(operations.verify, synced)
    assert verified.status == "completed"
    assert verified.items.get(source_id="a.txt").status == "not_present"
    make_tree(target, {"a.txt": "back"})
    assert engine.then(operations.verify, synced).items.get(source_id="a.txt").status == "different"


def test_a_job_that_takes_only_recent_changes_is_proved_as_a_whole(engine, tree, prove):
    engine.run(roots="lastmodificationtime > :last_success")
    (tree[1] / "a.txt").unlink()
    assert prove().unverified == {"a.txt": "missing"}


@pytest.mark.parametrize("linked", [False, True])
def test_a_failure_stands_until_a_run_has_settled_it(engine, prove, linked):
    if linked:
        engine.source.put("A", "old")
        engine.run(type="sync")
    engine.source.put("A", "new")
    engine.target.faults["A"] += [ItemError("Too long.")] * 5
    assert engine.run(type="sync").counts == {"failed": 1}
    engine.target.faults.clear()
    engine.target.put("A", "new")
    found = prove().findings["A"]
    assert (found.kind, found.remark[:9]) == ("failed", "Too long.")
    engine.run(type="sync")
    assert prove().unverified == {}


@pytest.mark.parametrize("keys", [{}, {"mirror": True}, {"roots": "name <> 'b.txt'"}])
def test_what_left_and_stays_for_another_job_is_an_exception(engine, tree, prove, keys):
    engine.run(name="first")
    engine.run(type="sync", **keys)
    (tree[0] / "a.txt").unlink()
    engine.run(type="sync")
    found = prove().findings["a.txt"]
    assert (found.kind, found.remark) == (
        "left",
        "It was deleted at the source. Job 'first' holds it, so it stays.",
    )


@pytest.mark.parametrize("mirror", [False, True])
def test_other_jobs_items_are_listed_and_are_no_exception(engine, tree, prove, tmp_path, mirror):
    engine.run(type="sync", mirror=mirror, root_ids=["a.txt"])
    engine.run(name="sibling", root_ids=["b.txt"])
    (tree[0] / "b.txt").unlink()
    make_tree(tmp_path / "second", {"theirs": "x"})
    engine.connect("second", "filesystem", path=tmp_path / "second")
    engine.run(name="other", source="second")
    make_tree(tree[1], {"foreign": "x"})
    proved = prove()
    listed = {id for id, kind in proved.kinds.items() if kind == "target_only"}
    assert (listed, proved.summary.totals.exceptions) == ({"b.txt", "theirs", "foreign"}, 0)
    assert "'sibling' holds it" in proved.findings["b.txt"].remark


@pytest.mark.parametrize(("mirror", "kind"), [(False, "unreached"), (True, "left")])
def test_what_scans_no_longer_reach_is_listed_while_on_the_target(engine, prove, mirror, kind):
    for id in "ABC":
        engine.source.put(id)
    engine.run(type="sync", mirror=mirror)
    del engine.source.items["B"], engine.source.items["C"], engine.target.items["C"]
    engine.source.scope = "narrower"
    proved = prove()
    assert proved.unverified == {"B": kind, "C": "out_of_scope"}
    assert proved.summary.totals.exceptions == mirror


def test_a_containers_time_is_no_difference_under_any_name(engine, tree, prove, monkeypatch):
    monkeypatch.setattr("jobs.proving.judging.TIMES", ())
    engine.connect("target", "table", path=tree[1] / "files.csv")
    os.utime(tree[0] / "d", (1, 1))
    engine.run(type="sync")
    os.utime(tree[0] / "d", (9, 9))
    assert prove().unverified == {}
