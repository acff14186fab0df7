"""Tables through the command, as users run it."""

import time

import pytest

from tests.connectors.adapters.table.driving import scan
from tests.trees import make_tree


def test_a_copy_through_every_format_gives_the_same_table_and_then_moves_only_changes(
    motion, tmp_path
):
    text = '\ufeffTitle,id,Note\r\nCafé,007,"a, b"\r\n\'=1+1,8,-5\r\n'
    (tmp_path / "a.csv").write_bytes(text.encode())
    for pair in (("a.csv", "b.xlsx"), ("b.xlsx", "c.jsonl"), ("c.jsonl", "d.csv")):
        motion("copy", *pair)
    assert (tmp_path / "d.csv").read_bytes() == text.encode()
    (tmp_path / "a.csv").write_text(text.replace("-5", "6"))
    assert motion.json("copy", "a.csv", "b.xlsx")["counts"] == {"imported": 1, "unchanged": 1}
    assert motion.json("verify", 4)["counts"] == {"equal": 2}


def test_a_folder_that_is_named_like_a_table_is_a_folder(motion, tmp_path):
    make_tree(tmp_path, {"in.csv/a.txt": "x"})
    motion("copy", "in.csv", "out")
    assert (tmp_path / "out/a.txt").read_text() == "x"


def test_files_go_into_a_table_and_come_back(motion, tmp_path):
    make_tree(tmp_path, {"in/docs/a.txt": "x", "in/b; c.txt": ""})
    motion("copy", "in", "t.csv")
    motion("copy", "t.csv", "out")
    assert [(tmp_path / "out" / n).read_text() for n in ("docs/a.txt", "b; c.txt")] == ["x", ""]


def test_references_are_stored_as_the_targets_ids(motion, tmp_path):
    (tmp_path / "a.csv").write_text("N,Code,Up\n1,A,2\n2,B,1\n3,C,3\n")
    motion.apply("""
        connectors:
          a: {adapter: table, path: a.csv, id: N, references: {Up: strong}}
          b: {adapter: table, path: b.csv, id: Code}
        jobs:
          j: {type: migration, source: a, target: b}
    """)
    motion("run", "j")
    found = scan(tmp_path / "b.csv", id="Code")
    assert {id: item.attributes["Up"] for id, item in found.items()} == {
        "A": "B",
        "B": "A",
        "C": "C",
    }


@pytest.mark.parametrize("name", ["b.csv", "b.xlsx"])
def test_a_killed_copy_finishes_with_each_row_once(motion, tmp_path, name):
    (tmp_path / "a.csv").write_text("id,a\n" + "".join(f"{n},{n * n}\n" for n in range(7000)))
    process, path = motion.start("copy", "a.csv", name), tmp_path / name
    while process.poll() is None and not (path.exists() and path.stat().st_size > 8000):
        time.sleep(0.002)
    motion.end_processes()
    assert motion.json("copy", "a.csv", name)["status"] == "completed"
    found = scan(path)
    assert list(found) == list(map(str, range(7000)))
    assert motion.json("copy", "a.csv", name)["counts"] == {"unchanged": 7000}
    assert not list(tmp_path.glob(".motion-*"))


def test_an_edit_of_a_cell_is_noticed_where_a_rule_gives_the_type(motion, tmp_path):
    (tmp_path / "a.csv").write_text("id,kind,a\n1,memo,x\n")
    motion.apply("""
        connectors: {a: {adapter: table, path: a.csv}, b: {adapter: table, path: b.csv}}
        object_types: {memo: {attributes: {label: {type: string}}}}
        rule_sets: {r: {routes: [{type_rule: kind, attributes: {label: ToUpperCase(a)}}]}}
        jobs: {j: {source: a, target: b, rules: r}}
    """)
    motion("run", "j")
    written = tmp_path / "b.csv"
    written.write_bytes(written.read_bytes().replace(b"X", b"mine"))
    assert motion.json("verify", 1, status=1)["counts"] == {"different": 1}
    (tmp_path / "a.csv").write_text("id,kind,a\n1,memo,y\n")
    assert motion.json("run", "j", status=1)["counts"] == {"conflict": 1}
    assert b"mine" in written.read_bytes()
