from io import BytesIO

import pytest
from openpyxl import Workbook

from audit.errors import Refused
from jobs.authoring.lists import missing_values, read_entries
from jobs.authoring.loading import load_list

ENTRIES = [["007", "Café"], ["pdf", "Reports"]]


@pytest.mark.parametrize(
    "data",
    [
        "007,Café\npdf,Reports".encode(),
        "007\tCafé\r\n\r\n pdf \t Reports\r\n".encode("utf-16"),
        "Old Name;New Name\r007;Café\rpdf;Reports\r;\r".encode("cp1252"),
        "Our folders\n\nKEY,VALUE\n007,Café\npdf,Reports\n".encode("utf-8-sig"),
        "note,to,from\nx,Café,007\n,Reports,pdf\n".encode(),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(data):
    assert read_entries(data, "list.csv") == ENTRIES


def test_a_workbooks_numbers_become_text():
    workbook, file = Workbook(), BytesIO()
    workbook.create_sheet("Codes").append([7, 1.5])
    workbook.save(file)
    assert read_entries(file.getvalue(), "list.xlsx", sheet="Codes") == [["7", "1.5"]]


def test_a_first_row_that_is_no_clear_header_is_an_entry_and_the_user_is_told():
    found = read_entries(b"Old town,New town\na,b", "list.csv")
    assert len(found) == 2
    assert "the first maps 'Old town' to 'New town'" in found.note
    assert read_entries(b"Old town,New town\na,b", "list.csv", header=True) == [["a", "b"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\nc,Doe, Jo", "row 2: It has 3 cells"),
        (b"a\nb", "one column"),
        (b"\n", "empty"),
        (b"Title\na,b", "row 1: 'Title' has no value"),
        (b"key,value", "no entries"),
        (b"a,1\nb,2\na,3", "rows 1 and 3"),
    ],
)
def test_what_cannot_be_pairs_is_refused(data, message):
    with pytest.raises(Refused, match=message):
        read_entries(data, "list.csv")


def test_a_key_can_be_repeated_only_with_its_value(db):
    assert load_list("m", b"a,1\na,1\nb,2", "list.csv")[0].entries == [["a", "1"], ["b", "2"]]
    with pytest.raises(Refused, match="Key 'a' has two values"):
        load_list("m", b"a,3", "list.csv", add=True)
    assert load_list("m", b"a,3", "list.csv")[0].entries == [["a", "3"]]


def test_missing_values_are_those_of_the_items_that_take_the_route(rule_set):
    routes = """
        - when: name = 'd.txt'
        - attributes: {a: "MapValue(ToUpperCase(extension), 'm')"}
    """
    rule_set(routes, more="mapping_lists: {m: {entries: {docx: Drafts}}}")
    assert missing_values("m") == [("PDF", 2)]


def test_missing_values_show_nothing_sensitive(rule_set):
    rule_set("- attributes: {a: \"MapValue(Email, 'm')\"}", "shop", "mapping_lists: {m: {}}")
    assert dict(missing_values("m")) == {"office@example.org": 1, "(hidden)": 1}


def test_the_user_is_told_of_an_encoding_that_had_to_be_guessed():
    data = "007,Café".encode("cp1252")
    assert "read as Windows-1252" in read_entries(data, "list.csv").note
    assert "Windows-1252" not in read_entries(data, "list.csv", encoding="cp1252").note


def test_a_title_above_entries_is_skipped_if_it_is_set_apart():
    entries = read_entries("Our folders\n\n007,Café\npdf,Reports".encode(), "l.csv")
    assert (entries, "(Our folders) is taken for a title" in entries.note) == (ENTRIES, True)


def test_a_title_above_an_unknown_header_names_the_remedy():
    data = "Liste\nArt;Ordner\n007;Café\npdf;Reports".encode()
    with pytest.raises(Refused, match=r"row 2 a header, say that there is a header \(--header\)"):
        read_entries(data, "l.csv")
    assert read_entries(data, "l.csv", header=True) == ENTRIES
