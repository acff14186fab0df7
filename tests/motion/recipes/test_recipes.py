"""What holds for every recipe, and the command."""

import re
import shlex

import pytest
from django.core.management import call_command, get_commands, load_command_class
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.errors import Refused
from connectors.models import Connector
from jobs.models import Job
from motion.recipes import filling
from motion.recipes.recipe import recipe_named, recipes


@pytest.mark.parametrize("recipe", recipes().values(), ids=recipes())
def test_a_recipe_applies_as_written_and_its_steps_are_real(recipe, start, monkeypatch):
    # Without them, nothing is asked of the example hosts.
    for variable in re.findall(r"\$\{(\w+)\}", recipe.text):
        monkeypatch.delenv(variable, raising=False)
    start(recipe.name)
    assert {job.source.read_only for job in Job.objects.all()} == {True}
    assert not any(connector.secrets for connector in Connector.objects.all())
    assert any(not blank.is_name for blank in recipe.blanks)

    steps = [shlex.split(step, comments=True) for step in recipe.steps()]
    commands = {words[1]: words[2:] for words in steps if words[0] == "motion"}
    assert commands.keys() >= {"apply", "plan", "run", "verify"}
    assert commands["run"] == [Job.objects.get().name]
    for name, arguments in commands.items():
        parser = load_command_class(get_commands()[name], name).create_parser("motion", name)
        parser.parse_args(arguments)


def test_init_writes_a_file_and_says_what_is_next(motion, tmp_path):
    assert "motion apply file-share.yml\n" in motion("init", "file-share").stdout
    assert (tmp_path / "file-share.yml").read_text() == recipe_named("file-share").as_file()


def test_init_lists_prints_and_refuses(capsys, tmp_path):
    call_command("init")
    assert re.search(r"^file-share +A file share$", capsys.readouterr().out, re.M)
    call_command("init", "file-share", output="-")
    assert capsys.readouterr().out == recipe_named("file-share").as_file()

    (tmp_path / "mine.yml").write_text("mine")
    (tmp_path / "link.yml").symlink_to(tmp_path / "absent")
    refusals = {"mine.yml": "exists", "link.yml": "exists", "": "a folder", "a/b": "Cannot write"}
    for name, message in refusals.items():
        with pytest.raises(Refused, match=message):
            call_command("init", "file-share", output=str(tmp_path / name))
    assert (tmp_path / "mine.yml").read_text() == "mine"
    with pytest.raises(Refused, match="Did you mean 'file-share'"):
        call_command("init", "fileshare")


AWKWARD = st.text() | st.text("\n\r\x85\u2028\ufeff\udce9\\\"' #:,[]{}&*!|>-<a")


@settings(max_examples=25)
@given(AWKWARD, st.lists(AWKWARD, max_size=3), AWKWARD.filter(lambda name: name != "library"))
def test_what_is_typed_stays_a_value_and_changes_nothing_else(path, patterns, name):
    recipe = recipe_named("file-share")
    values = {"connectors.share.path": path, "connectors.share.exclude": patterns}
    text = filling.filled(recipe, values | {"connectors.share": name, "jobs.copy-share": name})
    share, library = recipe.data["connectors"].values()
    assert filling.read(text, "").data == {
        "connectors": {name: share | {"path": path, "exclude": patterns}, "library": library},
        "jobs": {name: {"source": name, "target": "library"}},
    }
    assert len(text.splitlines()) == len(recipe.text.splitlines())
