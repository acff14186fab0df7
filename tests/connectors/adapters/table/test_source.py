from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from connectors.errors import ItemError, Refused, Stop
from connectors.item import Item
from tests.connectors.adapters.table.driving import scan, source
from tests.trees import make_tree


@pytest.fixture
def table(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return save


def read(path, **settings):
    with source(path, **settings) as adapter:
        items = [item for item in adapter.scan() if isinstance(item, Item)]
        return dict(zip((i.id for i in items), adapter.read(items), strict=True)), adapter.remarks()


def test_a_row_is_a_whole_item_whose_cells_stay_text(table):
    [item] = scan(table("Number;Name;Size\n007;Plan;\n"), id="number").values()
    assert (item.id, item.type, item.name, item.whole) == ("007", "row", "Plan", True)
    assert item.attributes == {"Number": "007", "Name": "Plan", "Size": None}


def test_columns_give_fields_references_and_typed_values(table):
    path = table("id;Kind;When;Cost;Tags;Up\n1;memo;03/04/2020 12:00;1.234,5;a|b;2|3\n")
    settings = {
        "columns": {"type": "kind", "modified": "When"},
        "types": {"Cost": "decimal"},
        "multiple": ["tags"],
        "value_separator": "|",
        "references": {"Up": "strong"},
        "date_order": "dmy",
        "timezone": "Europe/Lisbon",
    }
    item = scan(path, **settings)["1"]
    assert (item.type, item.modified) == ("memo", datetime(2020, 4, 3, 11, tzinfo=UTC))
    assert (item.attributes["Cost"], item.attributes["Tags"]) == (Decimal("1234.5"), ["a", "b"])
    assert item.references == [("Up", "2"), ("Up", "3")]
    with source(path, **settings) as adapter:
        assert [kind.name for kind in adapter.describe().item_types] == ["memo"]


def test_an_ambiguous_date_fails_its_row_until_a_setting_settles_it(table):
    path, types = table("id,Due\n1,03/04/2020\n2,2020-04-03\n"), {"Due": "date"}
    found, remarks = read(path, types=types)
    assert "t.csv, row 2, Due: '03/04/2020' can be" in str(found["1"])
    assert found["2"].attributes["Due"] == date(2020, 4, 3)
    assert remarks == ["t.csv, row 2: Cannot read Due."]
    assert (
        scan(path, types=types)["1"].stamp != scan(path, types=types, date_order="dmy")["1"].stamp
    )


def test_without_an_id_rows_keep_theirs_when_sorted_and_twins_both_count(table):
    before = scan(table("a,b\n1,x\n2,y\n1,x\n"))
    assert len(before) == 3
    assert scan(table("b,a\ny,2\nx,1\nx,1\n")).keys() == before.keys()


def test_repeated_and_empty_ids_are_named(table):
    path = table("N,a\n1,x\n1,y\n,z\n2,w\n2,w\n")
    found, remarks = read(path, id="N")
    assert "rows 2 and 3: They have the same N, '1'" in str(found["1"])
    assert "row 4: Its N is empty" in str(found["(row 4)"])
    assert "rows 5 and 6: They are the same" in remarks[2]
    assert [item.whole for item in scan(path, id="N").values()] == [False, False, True]
    assert list(scan(path, id=["N", "a"]))[:2] == ["1,x", "1,y"]


def test_a_file_is_attached_and_its_change_is_the_rows(table, tmp_path):
    make_tree(tmp_path, {"docs/a.txt": "one"})
    path = table("id,File\n1,\\docs\\a.txt\n2,\n")
    item = read(path, file="file")[0]["1"]
    assert (item.path, b"".join(item.attachments[0].chunks())) == ("/docs/a.txt", b"one")
    (tmp_path / "docs/a.txt").write_text("other")
    after = scan(path, file="file")
    assert (after["1"].stamp != item.stamp, after["1"].whole, after["2"].whole) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize("name", ["gone.txt", "../beside.txt", "link", "{outside}", "."])
def test_a_name_that_is_no_file_below_the_root_fails_its_row(table, tmp_path, name):
    make_tree(tmp_path, {"root/a.txt": "", "beside.txt": ""})
    (tmp_path / "root/link").symlink_to(tmp_path / "beside.txt")
    path = table(f"id,File\n1,{name.format(outside=tmp_path / 'beside.txt')}\n2,a.txt\n")
    found, _ = read(path, file="File", file_root=str(tmp_path / "root"))
    assert isinstance(found["1"], ItemError)
    assert found["2"].attachments


def test_a_column_that_is_not_there_stops_the_scan(table):
    with pytest.raises(Stop, match=r"no column 'Numbr'. Did you mean 'Number'"):
        scan(table("Number\n1\n"), id="Numbr")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoding": "base64"}, "Unknown encoding"),
        ({"separator": "ab"}, "no separator"),
        ({"types": {"a": "dat"}}, "Did you mean 'date'"),
        ({"columns": {"title": "a"}}, "'title' is unknown"),
        ({"date_order": "ymd"}, "Expected dmy or mdy"),
    ],
)
def test_a_wrong_setting_is_refused(settings, message):
    with pytest.raises(Refused, match=message):
        source("/t.csv", **settings)
