import re

import pytest

from tests.jobs.scripts.conftest import MANUAL
from tests.test_docs import run_commands


@pytest.fixture
def notes(motion, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/hello.txt").write_text("Hello, Acme")
    (tmp_path / "project.yml").write_text(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])


def test_the_manuals_project_runs(motion, notes, tmp_path):
    run_commands(motion, MANUAL)
    assert (tmp_path / "library/hello.txt").read_text() == "Hello, Apex"
    assert motion.json("run", "publish")["counts"] == {"unchanged": 1}


def test_try_tells_the_changes_or_the_fault(motion, notes):
    motion("apply", "project.yml")
    said = motion("try", "rebrand", "--connector", "notes").stdout
    assert "attachment content changed" in said
    assert said.endswith("hello.txt: changed\n")
    motion.apply("scripts: {rebrand: {code: 1 / 0}}")
    trial = motion.json("try", "rebrand", "--connector", "notes", status=1)
    assert (trial["outcome"], trial["line"]) == ("failed", 1)


def test_a_file_is_read_as_editors_save_it_and_survives_a_dump(motion, tmp_path):
    (tmp_path / "tidy.py").write_bytes("\ufeffif itme:\r\n\tprint('é')  \r\n".encode())
    assert "Did you mean 'item'?" in motion.apply("scripts: {tidy: {file: tidy.py}}").stdout
    assert "script tidy: unchanged" in motion.apply(motion("dump").stdout).stdout


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{code: 'if'}", "scripts.tidy.code: Line 1: invalid syntax."),
        ("{file: gone.py}", "scripts.tidy.file: Cannot read"),
        ("{file: wide.py}", "Save it as UTF-8."),
        ("{file: wide.py, code: pass}", "not both"),
    ],
)
def test_apply_names_the_place_of_a_fault(motion, tmp_path, entry, message):
    (tmp_path / "wide.py").write_text("pass", encoding="utf-16")
    (tmp_path / "project.yml").write_text(f"scripts: {{tidy: {entry}}}")
    assert message in motion("apply", "project.yml", status=2).stderr
