import json

from tests.trees import make_tree

PROJECT = """
connectors:
  old: {adapter: table, path: old.csv, id: "No"}
  new: {adapter: table, path: new.csv, id: "No"}
scripts:
  greet: {kind: job, code: print(item.name)}
jobs:
  greet: {type: script, source: old, script: greet}
  move: {source: old, target: new, conflict: overwrite}
  check: {type: comparison, source: old, target: new}
"""


def test_a_comparison_exits_with_1_and_a_plan_shows_its_differences(motion, tmp_path):
    make_tree(tmp_path, {"old.csv": "No,Title\n1,One\n2,Two\n", "new.csv": "No,Title\n1,Eins\n"})
    motion.apply(PROJECT)
    compared = motion.json("run", "check", status=1)
    assert compared["counts"] == {"different": 1, "missing": 1}

    assert "Updates: 1\n  1\n    Title: Eins → One\n" in motion("plan", "move").stdout
    planned = motion.json("plan", "move")
    assert (planned["status"], planned["actions"]) == ("planned", {"create": 1, "update": 1})
    assert (planned["plan"]["creates"], planned["plan"]["hold"]) == (1, "")
    listed = motion("items", planned["execution"], "--plan", "updates", "--format", "jsonl")
    [field] = json.loads(listed.stdout)["differences"]["fields"]
    assert (field["name"], field["source"], field["target"]) == ("Title", "One", "Eins")
