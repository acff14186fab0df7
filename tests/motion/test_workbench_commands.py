import pytest

from tests.tutorial import correct_cells

PROJECT = """
connectors:
  share: {adapter: filesystem, path: share}
  library: {adapter: filesystem, path: library}
object_types:
  report:
    attributes:
      path: {pattern: '/\\w\\.txt'}
      tags: {repeating: true}
rule_sets:
  tidy:
    routes:
      - {name: all, type: report, attributes: {path: path}}
jobs:
  tidy: {source: share, target: library, rules: tidy}
"""


@pytest.fixture
def motion(motion, tmp_path):
    """In execution 1, a.txt has arrived and b.tmp has failed."""
    (tmp_path / "share").mkdir()
    for name in ("a.txt", "b.tmp"):
        (tmp_path / "share" / name).write_text(name)
    motion.apply(PROJECT)
    assert "motion errors 1 --output" in motion("run", "tidy", status=1).stderr
    return motion


def test_an_item_is_corrected_and_goes_on_step_by_step(motion, tmp_path):
    assert motion("errors", 1).stdout.startswith("b.tmp: path: '/b.tmp' does not match")
    correct = ("correct", 1, "--item", "b.tmp", "--set")
    assert "Did you mean 'path'?" in motion(*correct, "pth=/b.txt", status=2).stderr
    result = motion(*correct, "path=/b.txt", "--set", "tags=x", "--set", "tags=y=z")
    assert (result.stdout, "motion resume 1" in result.stderr) == ("1 item corrected.\n", True)
    assert motion.json("resume", 1, "--until", "validate")["status"] == "validated"
    assert motion.items(1)["b.tmp"]["target_attributes"] == {"path": "/b.txt", "tags": ["x", "y=z"]}
    motion("resume", 1)
    assert (tmp_path / "library" / "b.txt").read_text() == "b.tmp"


def test_a_plain_retry_says_that_the_rules_have_been_revised(motion):
    motion.apply(PROJECT.replace(r"\.txt", r"\.t.."))
    assert "motion retry 1 --revised" in motion("retry", 1, status=1).stderr
    assert motion.json("retry", 1, "--revised")["counts"] == {"imported": 2}


def test_items_are_excluded_by_value_and_included_by_id(motion):
    assert motion("exclude", 1, "--where", "extension=tmp").stdout == "1 item excluded.\n"
    assert motion("values", 1, "extension").stdout.split() == ["1", "tmp", "(excluded)", "1", "txt"]
    assert "has no item 'c'" in motion("include", 1, "--item", "c", status=2).stderr
    assert motion("include", 1, "--item", "b.tmp").stdout == "1 item included.\n"


def test_resetting_an_imported_item_needs_its_own_confirmation(motion):
    assert "Add --imported" in motion("reset-items", 1, "--item", "a.txt", status=2).stderr
    assert motion("reset-items", 1, "--all").stdout == "1 item reset.\n"
    assert motion("reset-items", 1, "--all", "--imported").stdout == "2 items reset.\n"


def test_a_workbook_is_not_overwritten_and_a_rejected_row_needs_attention(motion, tmp_path):
    motion("errors", 1, "--output", "errors.xlsx")
    correct_cells(tmp_path / "errors.xlsx", [("b.tmp", "Leave out", "maybe")])
    assert "--overwrite" in motion("errors", 1, "--output", "errors.xlsx", status=2).stderr
    assert motion.json("correct", 1, "--workbook", "errors.xlsx", status=1)["rejected"] == 1
