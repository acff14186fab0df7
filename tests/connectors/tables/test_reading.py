from datetime import date, datetime
from decimal import Decimal

import pytest

from audit import limits
from audit.exports import csv_lines
from connectors.errors import Refused
from connectors.tables.reading import as_text, open_table
from tests.connectors.tables.books import patched, saved, workbook

CLEAN = "Number,Title\n007,Café\n8,\n"
ROWS = [["Number", "Title"], ["007", "Café"], ["8", None]]


def read(source, name="t.csv", **how):
    data = source.encode() if isinstance(source, str) else source
    with open_table(data, name, **how) as table:
        return [table.header, *(row.cells for row in table)]


@pytest.mark.parametrize(
    "source",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",,\n", "\n,\n")),
        CLEAN.rstrip(",\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Index of the share\n" + CLEAN,
        "Index, as of May\n\n" + CLEAN.replace(",", ";"),
        "Index,\n,\n" + CLEAN,
        ",Number,Title\n,007,Café\n,8,\n",
        ' Number ,Title\xa0\n="007","Café"\n"8",""\n',
    ],
)
def test_a_csv_file_reads_the_same_however_it_was_saved(source):
    assert read(source) == ROWS


def test_a_late_accent_decides_the_encoding():
    assert read(("a,b\n" + "1,2\n" * 100_000 + "é,€\n").encode("cp1252"))[-1] == ["é", "€"]


def test_another_encoding_can_be_named():
    assert read("a\nЖизнь".encode("cp1251"), encoding="cp1251") == [["a"], ["Жизнь"]]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Name\nDoe, Jo\nRoe, Al\n", [["Name"], ["Doe, Jo"], ["Roe, Al"]]),
        ("Tags\na;b\nc\n", [["Tags"], ["a;b"], ["c"]]),
        ("a;b, net\nx;1,5\ny;2\n", [["a", "b, net"], ["x", "1,5"], ["y", "2"]]),
        ("a,b\n1,x;y\n2,z;w\n", [["a", "b"], ["1", "x;y"], ["2", "z;w"]]),
        ('a,b\n"1\r\n2","say ""x"""\n', [["a", "b"], ["1\r\n2", 'say "x"']]),
        ("a,A,,b\n1,2,3,4\n", [["a", "A (2)", "Column C", "b"], ["1", "2", "3", "4"]]),
        ("a,a,a (2)\n1,2,3\n", [["a", "a (3)", "a (2)"], ["1", "2", "3"]]),
        (",a\n0,x\n", [["Column A", "a"], ["0", "x"]]),
        ("Exported:,today\na,b,c\n1,2,3\n", [["a", "b", "c"], ["1", "2", "3"]]),
        ("a,b,c\n1\0,2,x|y\n", [["a", "b", "c"], ["1\0", "2", "x|y"]]),
        ("Name,Title\n1,Café\0\n", [["Name", "Title"], ["1", "Café\0"]]),
        ("", [[]]),
    ],
)
def test_every_value_keeps_its_column(text, rows):
    assert read(text) == rows


def test_expected_names_and_header_row_find_the_header():
    text = "Owner,Finance\nNumber,Title\n007,Café\n8,\n"
    assert read(text, expected=["number"]) == read(text, header_row=2) == ROWS


def test_without_a_header_every_row_is_given():
    assert read("pdf;Reports;\n\ndocx\n", header=False) == [[], ["pdf", "Reports"], ["docx", None]]


def test_rows_are_numbered_as_in_a_spreadsheet_and_columns_found_loosely():
    with open_table(b'Title\n\nFile name,b\n"1\n2",3\n\n4,5\n', "t.csv") as table:
        assert [row.number for row in table] == [4, 6]
        assert table.column(" FILENAME") == 0
        assert "Row 3 is taken for the header" in table.remarks[0]
        with pytest.raises(Refused, match=r"no column 'file nme'. Did you mean 'File name'"):
            table.column("file nme")


def test_what_an_export_guarded_reads_back_as_it_was():
    cells = ["=1+1", "-5", "@x", " +1", "'quoted'", "\tx"]
    assert read("".join(csv_lines(list("abcdef"), [cells])))[1] == cells


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b'a,b\n1,"x\n2,y\n', "t.csv, line 2: A quote is not closed"),
        ("t.csv", b'a,b\n1,"x\n2,"y"\n', "t.csv, line 2: A quote is not closed"),
        ("t.csv", b"a,b\n1,2\n3,4,5\n", "row 3: Column C has a value but no header"),
        (
            "t.csv",
            b"a,b\n" + b"x" * (limits.CELL_CHARACTERS + 1),
            "line 2: It has more than 10,000,000",
        ),
        ("t.csv", b"a,b\n\x81\x8d,\x90\n", "not text in UTF-8"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls workbook"),
        ("t.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("t.xlsx", b"a,b\n", "not a workbook"),
        ("t.jsonl", b'{"a": 1}\n[1]\n', "line 2: This is not an object"),
        ("t.jsonl", b'{"a": 1, "a": 2}\n', "line 1: A key occurs twice"),
        ("t.jsonl", b'{"a": ' + b"[" * 5000, "line 1: It nests"),
    ],
    ids=range(11),
)
def test_a_fault_is_refused_with_its_place(name, data, message):
    with pytest.raises(Refused, match=message):
        read(data, name)


def test_json_lines_have_the_keys_of_all_rows_and_exact_numbers():
    text = '{"a": [1]}\n\n{"b": 0.12345678901234567891, "a": 1.5}'
    rows = [["a", "b"], [[1], None], [1.5, Decimal("0.12345678901234567891")]]
    assert read(text, "t.jsonl") == rows


def test_a_workbooks_cells_are_typed_and_padded_as_shown():
    cells = [7, 1234, 2.5, True, date(2020, 4, 3), datetime(2020, 4, 3), "Due_x0020_Date"]
    book = workbook(["Index"], [], list("abcdefg"), cells)
    book.active["A4"].number_format = "000"
    book.active["B4"].number_format = '"N-"000\\-00'
    assert read(saved(book), "t.xlsx")[1] == ["007", "N-012-34", *cells[2:]]


def test_a_workbooks_stated_size_is_not_trusted():
    assert read(patched(saved(workbook(*ROWS)), b'ref="A1:B3"', b'ref="A1"')) == ROWS


def test_a_formula_gives_its_result_and_is_refused_without_one():
    data = saved(workbook(["a", "b"], [1, "=A2*2"]))
    with pytest.raises(Refused, match="row 2: The formula in column B was never calculated"):
        read(data)
    assert read(patched(data, b"</f><v></v>", b"</f><v>2</v>"))[1] == [1, 2]


def test_of_several_sheets_one_must_stand_out_or_be_named():
    data = saved(workbook(Notes=[["Read", "me"]], Files=ROWS))
    assert read(data, sheet="files") == read(data, expected=["Number"]) == ROWS
    assert read(saved(workbook(Files=ROWS))) == ROWS
    with pytest.raises(Refused, match="several sheets: Notes, Files"):
        read(data)


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    data = patched(saved(workbook(*ROWS)), b"<sheetData>", b"<sheetData>" + b" " * 60_000_000)
    with pytest.raises(Refused, match="would unpack to 57 MB"):
        read(data)


def test_cells_as_text():
    cells = [7.0, None, True, date(2020, 4, 3), Decimal("1E+3")]
    assert list(map(as_text, cells)) == ["7", "", "true", "2020-04-03", "1000"]


@pytest.mark.parametrize(
    "source",
    [
        "Register of documents, 2020\n\n" + CLEAN,
        "Department:,Finance\n" + CLEAN,
        "Department:,Finance\nYear:,2020\n" + CLEAN,
    ],
)
def test_a_title_may_be_as_wide_as_the_table(source):
    assert read(source) == ROWS


def test_a_title_may_be_nearly_as_wide_as_the_table():
    assert read("Report;printed 2020-01-02\nid;title;x\n1;a;b")[0] == ["id", "title", "x"]
    with pytest.raises(Refused, match="If row 1 is a title, set `header_row`"):
        read("Report;printed\nid;title;x\nA;a;b")


@pytest.mark.parametrize(("row", "remarks"), [("1,Rome", 0), ("Ann,Rome", 1)])
def test_a_header_may_have_an_empty_row_below_it(row, remarks):
    with open_table(f"who,city\n\n{row}\nBo,Oslo\n".encode(), "t.csv") as table:
        assert (table.header, len(table.remarks)) == (["who", "city"], remarks)
