import json
import os

import pytest
from django.core.management import call_command

from audit import outputs
from audit.errors import Refused
from jobs.models import ObjectType, RuleSet
from tests.jobs.conftest import engine
from tests.trees import contents, mode

__all__ = ["engine"]


def write(path, data, **options):
    with outputs.new_file(path, **{"overwrite": False} | options) as file:
        file.write(data)


@pytest.mark.parametrize("command", ["sync download job", "rules export mine", "types export mine"])
def test_a_command_replaces_a_file_only_on_request(engine, tmp_path, command):
    RuleSet.objects.create(name="mine"), ObjectType.objects.create(name="mine")
    (path := tmp_path / "file").write_text("precious")
    engine.run(type="sync")
    arguments = [*command.split(), "--output", str(path)]
    with pytest.raises(Refused, match="--overwrite"):
        call_command(*arguments)
    assert path.read_text() == "precious"
    call_command(*arguments, "--overwrite")
    assert path.read_text() != "precious"


def test_a_listing_replaces_an_earlier_one(engine, tmp_path):
    engine.source.put("new")
    (path := tmp_path / "items.jsonl").write_text("earlier")
    call_command("items", engine.run().pk, "--output", path)
    assert json.loads(path.read_text())["id"] == "new"


def test_a_write_that_fails_leaves_the_former_file_and_nothing_else(tmp_path):
    write(tmp_path / "file", b"first")
    with pytest.raises(TypeError):
        write(tmp_path / "file", None, overwrite=True)
    assert contents(tmp_path) == {"file": "first"}


def test_an_empty_public_file_is_replaced_by_a_private_one_behind_its_link(tmp_path):
    (tmp_path / "file").touch(0o644)
    (tmp_path / "link").symlink_to("file")
    write(tmp_path / "link", b"new")
    assert ((tmp_path / "file").read_bytes(), mode(tmp_path / "file")) == (b"new", 0o600)


def test_a_pipe_is_written_and_stays_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


def test_standard_output_by_its_path_is_added_to(capfd):
    print("first", flush=True)
    with outputs.opened("/dev/stdout", overwrite=False) as file:
        file.write(b"second")
        file.flush()
    assert capfd.readouterr().out == "first\nsecond"
