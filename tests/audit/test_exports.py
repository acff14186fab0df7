import io

import openpyxl

from audit import exports


def test_rows_past_the_end_of_a_sheet_continue_on_the_next(monkeypatch):
    monkeypatch.setattr(exports, "SHEET_ROWS", 3)
    file = io.BytesIO()
    exports.write_workbook(file, ["n"], [[n] for n in range(5)])
    sheets = [[cell.value for cell in sheet["A"]] for sheet in openpyxl.load_workbook(file)]
    assert sheets == [["n", 0, 1], ["n", 2, 3], ["n", 4]]


def test_no_csv_cell_starts_a_formula_and_numbers_stay_numbers():
    lines = exports.csv_lines(["=h"], [["=1", " +1", "@a", "-1", -1, "a=b"]], ";")
    assert "".join(lines).splitlines() == ["'=h", "'=1;' +1;'@a;'-1;-1;a=b"]


def test_text_that_looks_guarded_is_guarded_again_so_that_it_reads_back():
    assert list(exports.csv_lines(["'=1", "'a"], [])) == ["''=1,'a\r\n"]
