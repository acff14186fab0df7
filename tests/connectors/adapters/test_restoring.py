"""Originals of folders and tables come back as they were, whatever the job's settings."""

import os
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook, load_workbook

from connectors.adapters.filesystem import FilesystemAdapter
from connectors.adapters.table import TableAdapter
from connectors.description import Attribute, Description, ItemType, Store
from connectors.writing import Change, Transfer
from tests.connectors.adapters.database.test_restoring import delete, restore, saved
from tests.trees import make_tree, mode, snapshot


def opened(adapter, path, columns=(), **settings):
    source = Description([ItemType("row", list(map(Attribute, columns)))])
    transfer = Transfer("1", datetime.now(UTC), source, Store("source"), keep_permissions=False)
    return adapter(adapter.Settings.read({"path": str(path), **settings}), transfer=transfer)


def test_a_tree_comes_back_with_modes_times_and_extended_attributes(tmp_path):
    root = make_tree(tmp_path / "root", {"shut/open": "1", "shut/tool": "2"})
    (root / "shut/link").symlink_to("nowhere")
    for name, bits in {"shut/open": 0o666, "shut/tool": 0o4711, "shut": 0o700}.items():
        (root / name).chmod(bits)
    os.setxattr(root / "shut/open", "user.tag", b"kept")
    before = snapshot(root)
    with opened(FilesystemAdapter, root) as target:
        folder, *files = saved(target, sorted(before))
        assert delete(target, *[item.id for item in files]) == [None] * 3
        (root / "shut").chmod(0o755)
        os.setxattr(root / "shut", "user.added", b"since")
        restore(target, [*files, folder])
        assert target.commit() == {}
        target.seal([Change(folder, folder.id)])
    assert snapshot(root) == before
    assert (os.listxattr(root / "shut"), os.listxattr(root / "shut/open")) == ([], ["user.tag"])


def test_a_file_from_a_private_folder_does_not_come_back_in_an_open_one(tmp_path):
    root = make_tree(tmp_path / "root", {"shut/file": ""})
    (root / "shut").chmod(0o700)
    with opened(FilesystemAdapter, root) as target:
        originals = saved(target, ["shut/file"])
        delete(target, "shut/file", "shut")
        restore(target, originals)
        target.commit()
    assert mode(root / "shut") == 0o700


def test_a_moved_file_is_moved_back(tmp_path):
    root = make_tree(tmp_path / "root", {"old": "1"})
    inode = (root / "old").stat().st_ino
    with opened(FilesystemAdapter, root) as target:
        [original] = saved(target, ["old"])
        (root / "old").rename(root / "new")
        target.restore([Change(original, "old", former=target.find(["new"])["new"])])
        target.commit()
    assert {path.name: path.stat().st_ino for path in root.iterdir()} == {"old": inode}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "id,n,tags\r\n 1 ,007,a|b\r\n2,'=1+1,\r\n"),
        (
            "t.jsonl",
            '{"id": 1, "n": 0.12345678901234567890, "tags": [{"b": null}]}\n{"id": 2, "n": ""}\n',
        ),
    ],
)
def test_rows_come_back_as_they_were_spelt(tmp_path, name, text):
    path = tmp_path / name
    path.write_bytes(text.replace(" 1 ", '" 1 "').encode())
    before = path.read_bytes()
    with opened(
        TableAdapter, path, ["id", "n", "tags"], types={"tags": "text"} if "csv" in name else {}
    ) as target:
        originals = saved(target, ["1", "2"])
        assert delete(target, "1", "2") == [None, None]
        target.commit()
        restore(target, originals)
        target.commit()
    assert path.read_bytes().replace(b'"', b"") == before.replace(b'"', b"")


def test_a_workbooks_cells_keep_their_types(tmp_path):
    rows = [("id", "when", "n", "flag"), (1, datetime(2020, 10, 25, 2, 30), 0.1, True)]
    book, path = Workbook(), tmp_path / "t.xlsx"
    for row in rows:
        book.active.append(row)
    book.save(path)
    with opened(TableAdapter, path, rows[0], timezone="Europe/Berlin") as target:
        originals = saved(target, ["1"])
        delete(target, "1")
        target.commit()
        restore(target, originals)
        target.commit()
    assert list(load_workbook(path).active.values) == rows


def test_restoring_a_row_leaves_a_note_that_was_added_since(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,a,b,note\n1,old,,\n")
    with opened(TableAdapter, path, ["id", "a", "b"]) as target:
        originals = saved(target, ["1"])
        path.write_text("id,a,b,note\n1,new,added,theirs\n")
        restore(target, originals)
        target.commit()
    assert path.read_text() == "id,a,b,note\n1,old,,theirs\n"
