"""How far a ZIP file may unpack."""

from io import BytesIO
from zipfile import ZIP_BZIP2, ZipFile

import pytest

from audit import limits
from audit.errors import Refused
from connectors.adapters.offline.parts import Part
from connectors.adapters.offline.snapshot import Snapshot
from connectors.adapters.wem_package.packages import open_package
from connectors.errors import ItemError
from connectors.item import Body
from connectors.tables.workbooks import check_size
from connectors.writing import Change
from tests.connectors.adapters.test_offline import Shelf, content, page


def claiming(path, unpacked, size=0):
    """A ZIP file of `size` bytes, or a few hundred, whose directory adds up to `unpacked`."""
    with ZipFile(path, "w") as archive:
        padding = max(size - 100, 0)
        archive.writestr("a", bytes(padding))
        archive.filelist[0].file_size = unpacked
    assert path.stat().st_size == size or not size
    return path


def workbook(path):
    check_size(BytesIO(path.read_bytes()), path.name)


def package(path):
    open_package(path, limits.PACKAGE_EXPANSION).close()


@pytest.mark.parametrize(
    ("read", "size", "most", "named"),
    [
        (workbook, 0, limits.UNPACKED_BYTES, "100 times"),
        (workbook, limits.MB, limits.WORKBOOK_EXPANSION * limits.MB, "100 times"),
        (package, 0, limits.UNPACKED_BYTES, "200 times"),
        (package, limits.MB, limits.PACKAGE_EXPANSION * limits.MB, "200 times"),
    ],
)
def test_a_file_may_unpack_to_its_limit_and_no_further(tmp_path, read, size, most, named):
    read(claiming(tmp_path / "a.zip", most, size))
    with pytest.raises(Refused, match=named):
        read(claiming(tmp_path / "a.zip", most + 1, size))


def test_a_workbook_has_a_limit_whatever_its_own_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 60 * limits.MB)
    workbook(claiming(tmp_path / "a.zip", 60 * limits.MB, limits.MB))
    with pytest.raises(Refused, match="up to 60 MB"):
        workbook(claiming(tmp_path / "a.zip", 60 * limits.MB + 1, limits.MB))


@pytest.mark.parametrize(
    "read",
    [
        workbook,
        lambda path: list(open_package(path, 1).chunks("index.jsonl")),
        lambda path: Part(path).verify(),
    ],
    ids=["workbook", "wem", "offline"],
)
def test_a_method_that_could_fill_memory_is_refused(tmp_path, read):
    with ZipFile(tmp_path / "a.zip", "w", ZIP_BZIP2) as archive:
        archive.writestr("index.jsonl", "")
    with pytest.raises((Refused, ItemError), match="Deflate"):
        read(tmp_path / "a.zip")


def test_an_offline_archive_takes_a_log_however_well_it_shrinks(tmp_path):
    shelf, log = Shelf(tmp_path), bytes(limits.UNPACKED_BYTES + 1)
    part = shelf.part(shelf.export([page("log", log)]), 1)
    assert part.stat().st_size * limits.PACKAGE_EXPANSION < len(log)
    assert content(*shelf.read("log")) == log


def test_an_offline_body_is_kept_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OFFLINE_RECORD_BYTES", limits.MB)
    shelf = Shelf(tmp_path)
    fits, larger = (page("a", body=Body("xml", "a" * (limits.MB + more))) for more in (0, 1))
    shelf.export([fits])
    assert shelf.read("a")[0].body == fits.body
    with shelf.begin(1) as target:
        assert "at most 1 MB" in str(*target.write([Change(larger)]))


def test_a_snapshot_cannot_count_parts_without_end(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OFFLINE_PARTS", 5)
    snapshot = Snapshot(Shelf(tmp_path).export(end=False))
    (snapshot.path / "unfinished").write_text("5")
    assert len(snapshot.committed()) == 5
    (snapshot.path / "unfinished").write_text("6")
    with pytest.raises(Refused, match="more than 5 parts"):
        snapshot.committed()
