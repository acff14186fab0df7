import os
from contextlib import nullcontext

import pytest

from connectors.adapters.filesystem import FilesystemAdapter
from connectors.conformance import CHECKS, Status, Subject
from connectors.item import Unseen
from tests.trees import make_tree


def scan(root):
    with FilesystemAdapter(FilesystemAdapter.Settings.read({"path": str(root)})) as adapter:
        return {found.id: found for found in adapter.scan()}


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check, tmp_path):
    subject = Subject(FilesystemAdapter, lambda: nullcontext({"path": str(tmp_path / "root")}))
    result = check.run(subject)
    assert result.status != Status.FAILED, result.message


def test_an_item_has_the_documented_id_path_extension_and_parent(tmp_path):
    found = scan(make_tree(tmp_path, {"a/b.tar.gz": "12", ".profile": ""}))
    file = found["a/b.tar.gz"]
    assert (file.type, file.name, file.path) == ("file", "b.tar.gz", "/a/b.tar.gz")
    assert (file.attributes["extension"], file.attributes["size"]) == ("gz", 2)
    assert file.references == [("parent", "a")]
    assert (found["a"].type, found["a"].references) == ("folder", [])
    assert found[".profile"].attributes["extension"] == ""


def test_a_folder_that_cannot_be_listed_is_unseen(tmp_path, monkeypatch):
    make_tree(tmp_path, {"shut/a": "", "open/b": ""})
    real = os.open

    def refusing(name, *arguments, **options):
        if name == "shut":
            raise PermissionError(13, "Permission denied")
        return real(name, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)
    found = scan(tmp_path)
    assert found.keys() == {"shut", "shut/", "open", "open/b"}
    assert found["shut/"] == Unseen("shut/", "Cannot list /shut: Permission denied.", prefix=True)


def test_motions_own_home_is_not_scanned(tmp_path, settings):
    settings.MOTION_HOME = make_tree(tmp_path, {"home/secret_key": "", "a": ""}) / "home"
    assert scan(tmp_path).keys() == {"a"}
