from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from audit.errors import Refused
from connectors.models import Connector
from jobs import operations
from jobs.models import Correction, RuleSet
from jobs.workbench import corrections, excluding
from jobs.workbench.workbook import export
from jobs.workbench.workbook.upload import apply_workbook
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, rules
from tests.jobs.workbooks import Owner, as_csv, put, validated

AWKWARD = {
    "code": "007",
    "formula": "=1+1",
    "sign": "-x",
    "spaced": " a\t ",
    "lines": "a\r\nb\rc\n",
    "control": "a\0\x0b\udce9",
    "escape": "Document_x0020_Type",
    "long": "é" * 40_000,
    "emoji": "😀" * 20_000,
    "several": ["a | b", "", None, "c\\"],
    "none": None,
    "number": Decimal("1.50"),
    "large": 2**62,
    "flag": True,
    "day": date(2020, 4, 3),
    "moment": datetime(2020, 4, 3, 1, 2, 3, 4, UTC),
    "bytes": b"\0",
    "structure": {"a": 1},
    "Item": "clashes with a header",
    " item  id": "so does this",
}


def edits():
    return {
        each.catalog_item.systemid: each.edits for each in Correction.objects.all() if each.edits
    }


@pytest.fixture
def failed(engine):
    put(engine, "a", title="A", tags=["x", "y"])
    put(engine, "b", title="B", tags=["x"])
    put(engine, "c", "good", title="C")
    return validated(engine)


def test_the_workbook_shows_an_owner_what_to_correct(failed):
    owner = Owner(failed)
    sheet, cell = owner.sheet, owner.cell("a", "value")
    assert owner.header[1:] == [
        *("Item", "Item ID", "What is wrong", "Leave out", "value", "title", "tags"),
        "Source: value",
    ]
    assert [row[2] for row in owner.rows()[1:]] == ["a", "b"]
    assert owner.cell("a", "What is wrong").value == "value: 'bad' is not one of: good, fine."
    assert cell.comment.text == "'bad' is not one of: good, fine."
    assert cell.fill.fgColor.rgb != owner.cell("a", "title").fill.fgColor.rgb
    assert (cell.number_format, sheet.freeze_panes) == ("@", "C5")
    [offer] = (v for v in sheet.data_validations.dataValidation if cell.coordinate in v.sqref)
    name, cells = offer.formula1.split("!")
    assert [row[0].value for row in owner.book[name][cells]] == ["good", "fine"]


def test_corrected_items_arrive_and_one_is_left_out(engine, failed):
    owner = Owner(failed).type("a", "value", "fine ").type("a", "tags", "x|z | p\\|q\nr")
    outcome = owner.type("a", "title", None).type("b", "Leave out", "Yes").upload(failed)
    assert (str(outcome), outcome.notes) == ("1 item corrected, 1 left out.", [])
    done = engine.then(operations.resume, failed)
    assert (done.status, by_id(done)["b"]) == ("completed", "excluded")
    expected = {"value": "fine", "title": None, "tags": ["x", "z", "p|q", "r"]}
    assert engine.target.items["a"].attributes == expected


@pytest.mark.parametrize("saved", ["xlsx", "utf-8", "utf-16"])
def test_awkward_values_and_ids_come_back_untouched(engine, saved):
    ids = ["007", "7", "=A1", " a ", "a\0\udce9", "a\nb", "x" * 40_000, "É", "E\u0301"]
    for id in ids:
        put(engine, id, **AWKWARD)
    execution = validated(engine)
    owner = Owner(execution)
    for number in range(len(ids)):
        owner.sheet.cell(5 + number, owner.header.index("value") + 1, "good")
    assert "f" not in {cell.data_type for row in owner.sheet for cell in row}
    data = owner.saved() if saved == "xlsx" else as_csv(owner.rows(), saved, delimiter=";")
    outcome = apply_workbook(execution, data)
    assert (outcome.problems, outcome.notes) == ([], [])
    assert list(edits().values()) == [{"value": "good"}] * len(ids)
    engine.then(operations.resume, execution)
    assert engine.target.items["007"].attributes == {"value": "good"} | AWKWARD


def test_rows_and_columns_may_be_sorted_removed_and_added(failed):
    owner = Owner(failed).type("a", "value", "good").type("b", "value", "fine")
    header, *rows = owner.rows()
    kept = [n for n, name in enumerate(header) if name not in ("Item ID", "title", "Leave out")]
    table = [["Notes", *(header[n].upper() for n in reversed(kept))]]
    table += [["checked", *(row[n] for n in reversed(kept))] for row in reversed(rows)]
    outcome = apply_workbook(failed, as_csv([["For Ann"], [], *table]))
    assert edits() == {"a": {"value": "good"}, "b": {"value": "fine"}}
    assert outcome.notes == ["Rows 4, 5: Changes under 'Notes' are ignored, as it cannot be set."]


def test_only_changed_cells_become_edits_whatever_has_changed_in_motion(engine, failed):
    owner = Owner(failed).type("a", "value", "good").type("b", "value", "good")
    rules(value="value", title="'new'")
    engine.then(operations.retry, failed, revised=True)
    b = failed.items.get(source_id="b")
    corrections.edit_attributes(failed, {b.pk: {"tags": ["new"], "value": "fine"}})
    outcome = owner.upload(failed)
    assert edits() == {"a": {"value": "good"}, "b": {"tags": ["new"], "value": "good"}}
    assert outcome.notes == ["Row 6: value replaces a correction made since the export."]
    engine.then(operations.resume, failed)
    assert engine.target.items["a"].attributes["title"] == "new"


def test_an_edit_keeps_the_kind_of_a_value_that_no_type_declares(engine):
    put(engine, "a", count=1, price=Decimal("1.234"), day=date(2020, 1, 1), flags=[True], code="1")
    RuleSet.objects.create(name="rules", decimal_mark="comma")
    execution = validated(engine)
    owner = Owner(execution)
    assert owner.cell("a", "price").value == "1,234"
    typed = {"count": "2", "price": 1.235, "day": datetime(2021, 2, 3).date(), "flags": "no | yes"}
    for column, value in (typed | {"code": "002"}).items():
        owner.type("a", column, value)
    owner.cell("a", "day").number_format = "dd/mm/yyyy"
    owner.upload(execution)
    assert edits()["a"] == {
        "count": 2,
        "price": Decimal("1.235"),
        "day": date(2021, 2, 3),
        "flags": [False, True],
        "code": "002",
    }


@pytest.mark.parametrize(
    ("exported", "respelt"),
    [
        *(("007", "7"), ("1.50", "1,5"), ("123456789012345678", "1.23457E+17"), ("=1+1", "2")),
        *(("2020-04-03", "03/04/2020"), ("2020-04-03 10:11:12", "4/3/2020 10:11")),
        *(("true", "WAHR"), ("-x", "#NAME?"), ("2020-04-03", "43924")),
    ],
)
def test_what_a_spreadsheet_respells_on_opening_csv_is_no_edit(engine, exported, respelt):
    put(engine, "a", other=exported)
    execution = validated(engine)
    owner = Owner(execution).type("a", "value", "good").type("a", "other", respelt)
    [note] = apply_workbook(execution, as_csv(owner.rows())).notes
    assert (edits(), "Under 'other'" in note) == ({"a": {"value": "good"}}, True)
    owner.upload(execution)
    assert edits()["a"]["other"] == respelt


@pytest.mark.parametrize("typed", ["2020-04-03", "3 April 2020", "2020/04/03", "04/03/2020"])
def test_an_ambiguous_date_can_be_settled_in_csv(engine, typed):
    put(engine, "a", day="03/04/2020")
    execution = validated(engine)
    apply_workbook(execution, as_csv(Owner(execution).type("a", "day", typed).rows()))
    assert edits() == {"a": {"day": typed}}


def test_a_changed_code_that_may_have_lost_its_zeros_in_csv_is_not_applied(engine):
    put(engine, "a", code="007")
    execution = validated(engine)
    outcome = apply_workbook(execution, as_csv(Owner(execution).type("a", "code", "8").rows()))
    assert ("may have lost leading zeros" in outcome.problems[0], edits()) == (True, {})


@pytest.mark.parametrize("flawed", ["a b ", "a\xa0b", "a\tb", "a b_x000D_"])
def test_removing_what_cannot_be_seen_is_an_edit(engine, flawed):
    put(engine, "a", title=flawed)
    execution = validated(engine)
    Owner(execution).type("a", "title", "a b").upload(execution)
    assert edits() == {"a": {"title": "a b"}}


def test_letters_that_the_files_character_set_lost_are_not_applied(engine):
    put(engine, "a", city="Zürich")
    put(engine, "b", city="Łódź")
    execution = validated(engine)
    owner = Owner(execution).type("a", "value", "good").type("b", "value", "good")
    [problem] = apply_workbook(execution, as_csv(owner.rows(), "cp1252")).problems
    assert problem.startswith("Row 3 (b): city: The file's character set has lost letters.")
    assert edits() == {"a": {"value": "good"}}


def test_a_workbook_of_an_earlier_execution_is_matched_by_id(engine, failed):
    owner = Owner(failed).type("b", "value", "good").type("b", "tags", "y | z")
    del engine.source.items["a"]
    later = validated(engine, until="compute")
    outcome = owner.upload(later)
    assert outcome.problems == [f"Row 5 (a): Execution {later.pk} has no such item."]
    assert edits() == {"b": {"value": "good", "tags": ["y", "z"]}}


def test_a_workbook_of_another_job_or_installation_is_refused(engine, failed, settings):
    owner = Owner(failed).type("a", "value", "good")
    with pytest.raises(
        Refused, match=r"has rows of the job 'job', and execution \d+ is of 'other'"
    ):
        owner.upload(validated(engine, name="other"))
    settings.SECRET_KEY = "another"
    with pytest.raises(Refused, match="from another Motion"):
        owner.upload(failed)
    assert edits() == {}


def test_a_workbook_without_its_keys_is_refused(failed):
    with pytest.raises(Refused, match="no column 'Key"):
        apply_workbook(failed, as_csv(row[1:] for row in Owner(failed).rows()))


def test_repeated_added_and_relabelled_rows_are_reported_and_not_applied(engine):
    for id in "abcd":
        put(engine, id)
    execution = validated(engine)
    header, a, b, c, d = ([*row[:5], "good"] for row in Owner(execution).rows())
    header[5], b[2], d[4] = "value", "c", "perhaps"
    outcome = apply_workbook(execution, as_csv([header, a, a, b, c, d, ["", "e", "e"]]))
    assert [problem.partition(". ")[0] for problem in outcome.problems] == [
        "Row 2 (a): The item is in rows 2, 3",
        "Row 3 (a): The item is in rows 2, 3",
        "Row 4 (c): Its key belongs to another id",
        "Row 6 (d): Leave out: Write yes or nothing, and not 'perhaps'.",
        "Row 7 (e): Its key is missing or damaged",
    ]
    assert edits() == {"c": {"value": "good"}}


def test_a_row_whose_item_has_arrived_or_is_excluded_meanwhile_is_reported(engine, failed):
    owner = Owner(failed).type("a", "value", "good")
    owner.upload(failed)
    engine.then(operations.resume, failed)
    again = owner.upload(failed)
    assert (again.problems, again.notes) == ([], ["Row 5: The item has arrived by now."])
    excluding.exclude(failed.items.get(source_id="b"))
    outcome = owner.type("a", "title", "late").type("b", "value", "good").upload(failed)
    assert [problem.partition(" it first")[0] for problem in outcome.problems] == [
        "Row 5 (a): The item has arrived by now. Start a new execution with "
        "`motion run job --until validate`, and correct it there.",
        "Row 6 (b): The item is excluded by now. Include",
    ]
    assert edits() == {"a": {"value": "good"}}


def test_a_text_that_no_cell_can_hold_is_replaced_whole_or_not_at_all(engine):
    put(engine, "a", text="x" * 40_000)
    execution = validated(engine)
    owner = Owner(execution)
    owner.cell("a", "text").value += "more"
    assert "only its start" in owner.upload(execution).problems[0]
    owner.type("a", "text", "short").upload(execution)
    assert edits() == {"a": {"text": "short"}}


def test_a_sensitive_value_is_neither_exported_nor_edited(engine):
    Connector.objects.filter(name="source").update(sensitive=["value"])
    put(engine, "a", "zebra", title=None)
    object_type("thing", title={"required": True})
    execution = engine.run(rules=rules(value="value"))
    owner = Owner(execution)
    assert ("zebra" in repr(owner.rows()), owner.cell("a", "value").value) == (False, "(hidden)")
    outcome = owner.type("a", "title", "T").type("a", "value", "typed").upload(execution)
    assert "under 'value' are ignored" in outcome.notes[0]
    engine.then(operations.resume, execution)
    assert engine.target.items["a"].attributes == {"value": "zebra", "title": "T"}


def test_a_conflict_is_settled_by_another_path_even_without_rules(engine, folders):
    for folder in folders:
        folder.mkdir(exist_ok=True)
        (folder / "a.txt").write_text(folder.name)
    execution = engine.run()
    Owner(execution).type("a.txt", "path", "/b.txt").upload(execution)
    engine.then(operations.resume, execution)
    assert [(folders[1] / name).read_text() for name in ("a.txt", "b.txt")] == ["target", "source"]


def test_errors_beyond_one_workbook_are_announced(failed, monkeypatch):
    monkeypatch.setattr(export, "MOST_ROWS", 1)
    owner = Owner(failed)
    assert (len(owner.rows()), "1 more" in owner.sheet["A1"].value) == (2, True)


@pytest.mark.parametrize(("typed", "corrected"), [("03.04.2020", True), ("3/4/2020", False)])
def test_a_failing_date_is_corrected_in_csv_by_any_clear_spelling(engine, typed, corrected):
    object_type("thing", value={"type": "datetime"})
    put(engine, "a", "03/04/2020")
    execution = engine.run(rules=rules())
    rows = Owner(execution).type("a", "value", typed).rows()
    [note] = apply_workbook(execution, as_csv(rows)).notes
    assert edits() == ({"a": {"value": typed}} if corrected else {})
    assert ("check that day and month" in note) == corrected
