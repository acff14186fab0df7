from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from tests.connectors.adapters.alfresco_bulk.conftest import SIDECAR, Reading, sidecar
from tests.trees import make_tree


def test_the_public_set_gives_versions_and_metadata_in_order(data):
    found = Reading(data / "SinglePassTests")
    kinds = Counter("version" if i.version_of else i.type for i in found.items.values())
    assert kinds == {"folder": 9, "document": 38, "version": 36}
    assert len(found.errors) == 4
    assert all("has no content file" in error for error in found.errors.values())

    gappy = "VersionTests/fileWithGappyVersions.txt"
    assert found.texts[f"{gappy}@2"] == found.texts[f"{gappy}@1"] != found.texts[f"{gappy}@3"]
    assert "version 2" in found.items[f"{gappy}@3"].attributes["description"]
    assert referred(found.items[gappy], PREVIOUS_VERSION) == f"{gappy}@10"
    headless = [i.attributes for id, i in found.items.items() if "NoHead" in id]
    assert [a["version_label"] for a in headless] == ["0", "1", "1.05", "1.1", "1.12", "2"]
    assert [a["version_major"] for a in headless] == [True, True, False, False, False, True]

    item = found.items["MetadataTests/unicodeProperties.txt"]
    assert item.created == datetime(1901, 1, 1, 2, 34, 56, 789000, UTC)
    assert item.attributes["aspects"] == ["cm:dublincore", "app:inlineeditable"]
    assert item.attributes["app:editInline"] is True
    assert item.attributes["cm:author"] == "Пётр Манахі"
    renamed = found.items["MetadataTests/renamedFile.txt"]
    assert renamed.path == "/MetadataTests/renamedFileWasRenamed.txt"
    assert found.items["MetadataTests/directoryFromMetadata"].type == "folder"
    assert any("/VersionTests/directoryWithMetadataVersions" in line for line in found.remarks)


def test_tags_that_are_node_refs_fail_until_they_are_wanted_as_text(data):
    assert "line 10: cm:taggable refers to" in "".join(
        Reading(data / "FailureTests").errors.values()
    )
    kept = Reading(data / "ManualTests/AssociationTest", node_refs="keep")
    assert len(kept.items["multiValuedProperty.txt"].attributes["cm:taggable"]) == 2


def test_a_file_that_only_looks_like_a_version_is_a_document(tmp_path):
    files = ["report.v2", "plan", "plan.v1", "plan.v2", "dir.v3/x", "dir/y", "dir.v1", "plan@1"]
    tree = {name: name for name in files} | {f"plan.v2{SIDECAR}": sidecar({"cm:title": "Own"})}
    found = Reading(make_tree(tmp_path, tree))
    assert found.texts == {name: name for name in files if name not in ("plan.v1", "plan@1")} | {
        "plan@1": "plan.v1",
        "plan@1@": "plan@1",
    }
    assert "/report.v2" in found.remarks[0]


def test_minor_ten_follows_minor_nine_and_one_number_is_used_once(tmp_path):
    files = ["a", "a.v1.10", "a.v1.9", "b", "b.v1", "b.v1.0"]
    found = Reading(make_tree(tmp_path, {name: name for name in files}))
    last = referred(found.items["a"], PREVIOUS_VERSION)
    first = referred(found.items[last], PREVIOUS_VERSION)
    assert found.texts == {first: "a.v1.9", last: "a.v1.10", "a": "a"}
    assert found.errors == {"b": "/b.v1 and /b.v1.0 are the same version. Renumber one."}


def test_settings_give_properties_their_kinds(tmp_path):
    entries = {"x:n": "1.50", "x:on": "2024-02-29", "x:to": "a, b", "x:one": "a, b", "mode": "x"}
    entries["cm:created"] = "2024-07-01T12:00:00"
    make_tree(tmp_path, {"a": "", f"a{SIDECAR}": sidecar(entries)})
    kinds = {"x:n": "decimal", "x:on": "date"}
    item = Reading(tmp_path, types=kinds, multiple=["x:to"], timezone="Europe/Berlin").items["a"]
    assert [item.attributes[key] for key in ("x:n", "x:on", "x:to", "x:one", "metadata_mode")] == [
        *(Decimal("1.50"), date(2024, 2, 29), ["a", " b"], "a, b", "x")
    ]
    assert item.created == datetime(2024, 7, 1, 10, tzinfo=UTC)


ENTITY = '<!DOCTYPE p [<!ENTITY e SYSTEM "good">]>\n<properties>\n<entry key="a">&e;</entry>'


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (sidecar({"cm:title": "R & D"}), "line 4: It is not XML"),
        ("", "line 1: It is not XML"),
        (ENTITY + "</properties>", "line 3: Entities are not expanded"),
        (sidecar({"a": "", "cm:created": "01/02/2024"}), "line 5: cm:created must be a time"),
        (sidecar({"cm:name": "../out"}), "line 4: cm:name must be a name"),
        (sidecar({"a": "<b>x</b>"}), "line 4: a holds markup"),
        (sidecar({"a": "1", " a": "2"}), "line 5: a is given twice"),
    ],
)
def test_a_bad_sidecar_fails_its_item_alone(tmp_path, text, error):
    found = Reading(make_tree(tmp_path, {"good": "", "bad": "", f"bad{SIDECAR}": text}))
    assert list(found.items) == ["good"]
    assert found.errors["bad"].startswith(f"/bad{SIDECAR}, {error}")


def test_links_are_not_followed(tmp_path):
    make_tree(tmp_path, {"secret": sidecar({"cm:title": "Secret"}), "root/a": "", "root/c": ""})
    root = tmp_path / "root"
    for name in (f"a{SIDECAR}", "b", "c.v1"):
        (root / name).symlink_to(tmp_path / "secret")
    (root / "d").symlink_to(tmp_path)
    found = Reading(root)
    assert not found.items
    assert sorted(found.errors) == ["a", "b", "c", "d"]


def test_a_renamed_folder_moves_its_items_and_the_closest_file_sets_the_mode(tmp_path):
    tree = {"f/a": "", "f/a.v1": "", f"f{SIDECAR}": sidecar({"cm:name": "Finance"})}
    make_tree(tmp_path, tree)
    (tmp_path / "f/a").chmod(0o644)
    (tmp_path / "f/a.v1").chmod(0o600)
    items = Reading(tmp_path).items
    assert {(items[id].path, items[id].attributes["mode"]) for id in ("f/a", "f/a@1")} == {
        ("/Finance/a", 0o600)
    }


def test_a_new_version_leaves_the_stamps_of_earlier_ones(tmp_path):
    before = Reading(make_tree(tmp_path, {"a": "2", "a.v1": "1"})).items
    after = Reading(make_tree(tmp_path, {"a": "3", "a.v2": "2"})).items
    assert before["a@1"].stamp == after["a@1"].stamp
    assert before["a"].stamp != after["a"].stamp
