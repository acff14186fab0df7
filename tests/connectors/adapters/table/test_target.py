import json
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from connectors.errors import Conflict, ItemError, Retry, Stop
from connectors.item import Attachment
from connectors.writing import Written
from tests.connectors.adapters.table.driving import change, row, scan, target, write
from tests.connectors.tables.books import parts, saved, workbook

ENDINGS = ["csv", "tsv", "xlsx", "jsonl"]
TEXTS = st.lists(
    st.sampled_from([*"'=-\",;\t\r\n <&é5\x01\ufeff", "_x000D_", "_x0020_", "sep="]), min_size=1
).map("".join)
VALUES = st.one_of(
    *(TEXTS, st.none(), st.booleans(), st.integers(), st.floats(), st.decimals(), st.binary()),
    *(st.dates(), st.times(), st.datetimes(timezones=st.just(UTC)), st.lists(TEXTS)),
)


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=40)
@given(text=TEXTS, first=VALUES, second=VALUES)
def test_what_was_written_is_what_a_new_reader_finds(tmp_path_factory, ending, text, first, second):
    path = tmp_path_factory.mktemp("table") / f"t.{ending}"
    for value in (first, second):
        [written] = write(path, row("1", a=text, b=value))
        with target(path) as adapter:
            found = adapter.find(["1"])["1"]
            assert (found.attributes["a"], found.stamp) == (text, written.stamp)
            assert adapter.digest(["1"]) == {"1": written.digest}
            assert adapter.compare(change(adapter, row("1", a=text, b=value))) == []


def test_no_text_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    [written] = write(tmp_path / "t.csv", row("1", a="=1+1", b="-5"))
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffid,a,b\r\n1,'=1+1,-5\r\n".encode()
    assert "apostrophe" in written.note
    write(tmp_path / "t.xlsx", row("1", a="=1+1"))
    assert load_workbook(tmp_path / "t.xlsx").active["B2"].data_type == "s"


def test_a_workbook_gets_typed_cells_and_text_for_what_a_cell_would_round(tmp_path):
    cells = {"a": date(2020, 4, 3), "b": Decimal("1.5"), "c": 10**17 + 1}
    cells["d"] = datetime(2020, 4, 3, 12, tzinfo=UTC)
    write(tmp_path / "t.xlsx", row("007", **cells), timezone="Europe/Lisbon")
    assert list(load_workbook(tmp_path / "t.xlsx").active.values)[1] == (
        *("007", datetime(2020, 4, 3), 1.5, "100000000000000001", datetime(2020, 4, 3, 13)),
    )


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("t.xlsx", "x" * 32_768, "32,767 characters"), ("t.csv", "\0", "NUL")],
    ids=["long", "nul"],
)
def test_a_value_that_does_not_fit_fails_its_item(tmp_path, name, value, message):
    failed, _ = write(tmp_path / name, row("1", a=value), row("2"))
    assert message in str(failed)
    assert list(scan(tmp_path / name)) == ["2"]


def test_a_csv_file_keeps_its_dialect_title_rows_and_columns(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes('Stock\n\nID;Mine;A\n1;née;old\n"x";"as ""is""";'.encode("cp1252"))
    path.chmod(0o640)
    *_, failed = write(path, row("1", a="new"), row("2", b="é"), row("3", a="日本"))
    text = 'Stock\n\nID;Mine;A;b\n1;née;new;\n"x";"as ""is""";;\n2;;;é\n'
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (text.encode("cp1252"), 0o640)
    assert "cp1252" in str(failed)


def test_json_lines_keep_other_lines_and_keys(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"id":1,"mine":1.10}\n{ "x" : 1 }\n')
    write(path, row("1", a=[Decimal("0.1"), date(2020, 4, 3)]))
    first, second = path.read_text().splitlines()
    assert json.loads(first, parse_float=str)["mine"] == "1.10"
    assert (json.loads(first)["a"], second) == ([0.1, "2020-04-03"], '{ "x" : 1 }')


def test_a_workbook_keeps_its_formulas_styles_charts_and_other_sheets(tmp_path):
    book = workbook(["id", "a", "Twice"], ["1", 5, "=B2*2"], ["x", "=B2"], Other=[["kept"]])
    book.active["B2"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(book.active, 2, 1, 2, 2))
    book.active.add_chart(chart)
    path = tmp_path / "t.xlsx"
    path.write_bytes(before := saved(book))
    *_, failed = write(path, row("1", a=6), row("2", b="new"), row("x", a=1), id="id")
    assert "Cell B3 has a formula" in str(failed)
    sheet = load_workbook(path).active
    assert list(sheet.values) == [
        ("id", "a", "Twice", "b"),
        ("1", 6, "=B2*2", None),
        ("x", "=B2", None, None),
        ("2", None, None, "new"),
    ]
    assert sheet["B2"].font.bold
    after = parts(path.read_bytes())
    assert {name for name, part in parts(before).items() if after[name] != part} == {
        *("xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml")
    }


def test_a_protected_sheet_is_refused(tmp_path):
    book = workbook(["id"])
    book.active.protection.sheet = True
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(Stop, match="protected"):
        write(tmp_path / "t.xlsx", row("1"))


@pytest.mark.parametrize(("reshaped", "kept"), [(True, "y"), (False, None)])
def test_only_a_reshaped_item_keeps_the_cells_that_it_does_not_name(tmp_path, reshaped, kept):
    write(tmp_path / "t.csv", row("1", a="x", b="y"))
    write(tmp_path / "t.csv", row("1", a="z"), reshaped=reshaped)
    assert scan(tmp_path / "t.csv")["1"].attributes == {"id": "1", "a": "z", "b": kept}


def test_a_note_beside_a_row_is_no_edit_but_keeps_it_from_being_deleted(tmp_path):
    path = tmp_path / "t.csv"
    [written] = write(path, row("1", a="x"))
    path.write_text("id,a,b,Note\n1,x,,mine\n")
    with target(path) as adapter:
        assert adapter.digest(["1"]) == {"1": written.digest}
        [result] = adapter.delete(list(adapter.find(["1"]).values()))
    assert isinstance(result, Conflict)


def test_a_save_between_write_and_commit_is_not_overwritten(tmp_path):
    path = tmp_path / "t.csv"
    with target(path) as adapter:
        adapter.begin()
        adapter.write([change(adapter, row("1"))])
        path.write_text("id\nmine\n")
        with pytest.raises(Retry):
            adapter.commit()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "id\nmine\n")


@pytest.mark.parametrize("ending", ENDINGS)
def test_later_batches_do_not_read_the_file_again(tmp_path, ending):
    with target(tmp_path / f"t.{ending}") as adapter:
        adapter.begin()
        contents = adapter.contents()
        for batch in range(3):
            items = [row(f"{batch}-{n}", a=f"{n}" * 300) for n in range(1000)]
            adapter.write([change(adapter, item) for item in [*items, row("0", b=batch)]])
            adapter.commit()
        assert adapter.contents() is contents
    found = scan(tmp_path / f"t.{ending}")
    assert (len(found), str(found["0"].attributes["b"])) == (3001, "2")


def test_a_replaced_attachment_leaves_one_file(tmp_path):
    for content in (b"one", b"two"):
        item = replace(
            row("1"), name="../a.txt", attachments=[Attachment("content", [content].copy)]
        )
        write(tmp_path / "t.csv", item)
    assert [path.read_bytes() for path in (tmp_path / "t.csv.files").iterdir()] == [b"two"]
    [written] = write(tmp_path / "u.csv", item, skip_files=True)
    assert isinstance(written, Written)
    assert written.note == "Its attachments are not written."


def test_a_repeated_id_on_the_target_fails_its_item(tmp_path):
    (tmp_path / "t.csv").write_text("id,a\n1,x\n1,y\n")
    with target(tmp_path / "t.csv") as adapter:
        assert isinstance(adapter.find(["1"])["1"], ItemError)


def test_the_digest_covers_a_cell_that_a_script_added(tmp_path):
    path = tmp_path / "t.csv"
    [written] = write(path, row("1", added="script"), reshaped=True, scripted=True)
    with target(path, scripted=True) as adapter:
        assert adapter.digest(["1"]) == {"1": written.digest}
        path.write_bytes(path.read_bytes().replace(b"script", b"by hand"))
        assert adapter.digest(["1"]) != {"1": written.digest}
