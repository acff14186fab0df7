from textwrap import dedent

import pytest
import yaml

from audit.errors import Refused
from connectors.models import Connector
from jobs.models import Job
from motion.projects import applying
from motion.projects.dumping import dump

PROJECT = """\
connectors:
  share: {adapter: filesystem, path: ./share, read_only: yes, exclude: "*.tmp"}
  archive: {adapter: offline, path: archive, zip: no}
  shop: {adapter: database, url: "postgresql://ann:s3cret@127.0.0.1/shop", rate_limit: 5}
jobs:
  007:
    source: share
    target: archive
    root_ids: [007, NO, 1.50]
    filter_after: name <> 'Café'
    description:
"""


@pytest.fixture
def apply(db, tmp_path):
    def apply(content):
        data = content if isinstance(content, bytes) else dedent(content).encode()
        (tmp_path / "project.yml").write_bytes(data)
        return applying.apply(tmp_path / "project.yml")

    return apply


def connector(name):
    return Connector.objects.get(name=name)


def test_scalars_stay_text_until_a_field_types_them(apply, tmp_path):
    apply(PROJECT)
    assert Job.objects.get(name="007").root_ids == ["007", "NO", "1.50"]
    assert connector("share").read_only is True
    assert connector("archive").settings == {"path": str(tmp_path / "archive"), "zip": False}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(apply, encoding):
    apply(PROJECT)
    assert all(
        "unchanged" in line for line in apply(PROJECT.replace("\n", "\r\n").encode(encoding))
    )


def test_only_a_change_makes_a_revision_and_nothing_is_deleted(apply):
    apply(PROJECT)
    apply(PROJECT)
    assert apply("jobs: {'007': {source: share, target: archive}}") == ["job 007: revised"]
    assert (Job.history.count(), Connector.history.count(), Connector.objects.count()) == (2, 3, 3)
    assert Job.objects.get().root_ids == []


def test_a_dump_has_no_secret_and_applying_it_changes_nothing(apply):
    apply(PROJECT)
    text = dump()
    assert "s3cret" not in text + str(
        list(Connector.history.values()) + list(Connector.objects.values())
    )
    assert yaml.safe_load(text)["jobs"]["007"]["root_ids"] == ["007", "NO", "1.50"]
    assert all("unchanged" in line for line in apply(text))
    assert connector("shop").secrets == {"password": "s3cret"}


def test_a_variable_is_stored_as_written_and_read_at_use(apply, monkeypatch, tmp_path):
    apply("""
        connectors:
          share: {adapter: filesystem, path: "${SHARE}/$${kept}"}
          shop: {adapter: database, url: "postgresql://ann:${PW}@127.0.0.1/shop"}
    """)
    assert "${PW}" in dump()
    with pytest.raises(Refused, match="SHARE is not set"):
        connector("share").open()
    monkeypatch.setenv("SHARE", str(tmp_path))
    assert connector("share").open().settings["path"] == tmp_path / "${kept}"


def test_entries_can_share_keys_through_an_anchor(apply):
    apply("""
        connectors:
          one: &folder {adapter: filesystem, path: one, read_only: true}
          two: {<<: *folder, path: two}
    """)
    assert connector("two").read_only
    assert connector("two").settings["path"].endswith("two")


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 30}]\n" for n in range(9))
FAULTS = [
    (
        PROJECT + "    confict: ignore",
        "line 12: jobs.007.confict: Unknown key. Did you mean 'conflict'",
    ),
    (PROJECT + "    conflict: merge", "line 12: jobs.007.conflict: Unknown value 'merge'. Choose"),
    (PROJECT + "    target: shop", "line 12: jobs.007.target: This key is given twice"),
    (PROJECT + "    read_back: maybe", "read_back: Expected true or false"),
    (PROJECT + "    roots: name = 'a'", "Give roots or root_ids, not both"),
    (PROJECT + "    filter_while: name = ", "line 12: jobs.007.filter_while: "),
    (PROJECT + "    filter_while: nmae = 'a'", "Did you mean 'name'"),
    (PROJECT + "    references: [children]", "Did you mean 'child'"),
    (PROJECT + "    id: 5", "jobs.007.id: Unknown key"),
    (PROJECT + "\tsource: share", "line 12: .*spaces, not tabs"),
    (PROJECT + "job: {}", "line 12: job: Unknown key. Did you mean 'jobs'"),
    (PROJECT.replace("target: archive", "target: share"), "line 8: .*read-only"),
    (PROJECT.replace("target: archive", "target: archiv"), "Did you mean 'archive'"),
    (PROJECT.replace("    target: archive\n", ""), "line 6: .*needs a target"),
    (PROJECT.replace("offline", "ofline"), "line 3: .*Did you mean 'offline'"),
    (
        PROJECT.replace("zip: no", "zipp: no"),
        "line 3: connectors.archive.zipp: .*Did you mean 'zip'",
    ),
    (PROJECT.replace("zip: no", "zip: [a]"), "zip: Expected a single value"),
    (PROJECT.replace("path: archive, ", ""), "connectors.archive.path: This field is required"),
    (PROJECT.replace('"*.tmp"', "*.tmp"), "line 2: Not valid YAML.*quote"),
    (PROJECT.encode("cp1252"), "line 10: .*Save the file as UTF-8"),
    (PROJECT.replace("[007, NO, 1.50]", "[]"), "root_ids: The list is empty"),
    ("", "Expected the sections"),
    ("jobs: [a]", "Expected entries by name"),
    ("[" * 5000, "nested 20 deep"),
    ("a: &a [*a]", "nested 20 deep"),
    (BOMB, "values at most"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_with_its_place_and_nothing_is_applied(apply, tmp_path, content, message):
    (tmp_path / "share").mkdir()
    with pytest.raises(Refused, match=message):
        apply(content)
    assert not Connector.history.exists()
