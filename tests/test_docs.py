"""The manual's examples run, and its tables keep up with the code."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from audit.entries import defaults
from connectors.registry import adapter_class, adapter_names
from motion.cli import COMMANDS
from motion.projects.applying import SECTIONS
from tests import datasets
from tests.trees import snapshot

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def page(name):
    return (ROOT / name).read_text()


def run_commands(motion, text):
    lines = re.findall(r"^motion (.*)", text, re.M)
    assert lines
    for line in lines:
        motion(*shlex.split(line.replace("/tmp/", ""), comments=True))


def test_the_readmes_first_copy_runs(motion, tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    run_commands(motion, page("README.md"))
    assert snapshot(tmp_path / "docs-copy") == snapshot(tmp_path / "docs")


def test_the_project_file_example_runs(motion, public_data, tmp_path):
    text = page("docs/project-files.md")
    datasets.copy_chinook(public_data, tmp_path / "chinook.db")
    (tmp_path / "project.yml").write_text(re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    run_commands(motion, text)
    assert motion.items(2)["Customer:1"]["status"] == "imported"


def test_every_command_key_and_setting_is_documented():
    names = {"docs/commands.md": list(COMMANDS), "docs/project-files.md": []}
    for serializer in SECTIONS.values():
        names["docs/project-files.md"] += defaults(serializer).keys() - {"settings"}
    for adapter in adapter_names():
        names[f"docs/adapters/{adapter}.md"] = list(adapter_class(adapter).Settings.base_fields)
    for name, expected in names.items():
        assert [word for word in expected if not re.search(f"`{word}[` ]", page(name))] == []


def test_the_contents_name_every_page():
    contents, docs = page("docs/README.md"), ROOT / "docs"
    names = {str(path.relative_to(docs)) for path in docs.rglob("*.md")} - {"README.md"}
    assert [name for name in names if f"]({name})" not in contents] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_a_page_and_a_heading(path):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / link if link else path
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            plain = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
            assert anchor in [heading.replace(" ", "-") for heading in plain]
