import pytest
from openpyxl import load_workbook

from jobs.models import Orphan
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set, script

HEADER = "id,Title,Parent\n"


@pytest.fixture
def tables(engine, tmp_path):
    source, target = tmp_path / "source.csv", tmp_path / "target.csv"
    source.write_text(f"{HEADER}1,one,\n2,two,1\n3,three,\n")
    engine.connect("source", "table", path=source, references={"Parent": "strong"})
    engine.connect("target", "table", path=target, encoding="utf-8")
    return source, target


def append(path, text):
    path.write_text(path.read_text() + text)


def titles():
    return rule_set(route(type="page", attributes={"Heading": "Title"}))


def test_rows_leave_with_those_that_they_refer_to(tables, sync):
    source, target = tables
    sync()
    source.write_text(f"{HEADER}3,drei,\n")
    assert sync().actions == {"update": 1, "delete": 2}
    assert target.read_text() == source.read_text()


def test_a_row_that_somebodys_row_refers_to_is_orphaned_with_what_it_needs(tables, sync):
    source, target = tables
    sync()
    append(target, "9,theirs,2\n")
    source.write_text(f"{HEADER}3,three,\n")
    assert by_id(sync()) == {"1": "orphaned", "2": "orphaned"}
    assert dict(Orphan.objects.values_list("target_id", "referrers")) == {"1": ["2"], "2": ["9"]}


def test_a_row_with_somebodys_note_is_orphaned(tables, sync):
    source, target = tables
    sync()
    target.write_text("id,Title,Parent,Note\n1,one,,\n2,two,1,\n3,three,,keep\n")
    source.write_text(f"{HEADER}1,one,\n2,two,1\n")
    assert by_id(sync()) == {"3": "orphaned"}
    assert "keep" in target.read_text()


@pytest.mark.parametrize("ruled", [False, True])
def test_a_mirror_removes_extra_rows_but_not_one_without_an_id(tables, sync, ruled):
    _, target = tables
    fields = {"mirror": True, "rules": titles() if ruled else None}
    sync(**fields)
    before = target.read_text()
    append(target, ",Total\n9,extra\n")
    assert by_id(sync(**fields)) == {"9": "deleted"}
    assert target.read_text().rstrip(",\n") == f"{before},Total"


def test_a_mirror_leaves_rows_of_another_type(engine, sync, tmp_path):
    target = tmp_path / "target.csv"
    engine.connect("target", "table", path=target, encoding="utf-8")
    engine.source.put("A", "one")
    sync(mirror=True)
    assert target.read_text().startswith("systemid,name,objecttypename,")
    append(target, "B,B,thing\nC,C,other\n")
    assert by_id(sync(mirror=True)) == {"B": "deleted"}


def test_a_deletion_job_deletes_a_row_that_rules_made(tables, engine):
    _, target = tables
    engine.run(rules=titles())
    assert by_id(engine.run(name="deletion", type="deletion", root_ids=["3"])) == {"3": "deleted"}
    assert "three" not in target.read_text()


def test_a_deletion_job_deletes_rows_in_place(tables, engine):
    source, _ = tables
    engine.run(type="deletion", target="source", roots="Title = 'two'", expand_strong=False)
    assert source.read_text() == f"{HEADER}1,one,\n3,three,\n"


def test_a_column_that_a_script_fills_goes_with_its_row(tables, sync):
    source, _ = tables
    filling = script("item.attributes['Added'] = 'yes'")
    sync(script=filling)
    source.write_text(f"{HEADER}1,one,\n2,two,1\n")
    assert by_id(sync(script=filling)) == {"3": "deleted"}


def test_a_dropped_column_is_emptied_and_keeps_no_row(tables, engine, sync):
    source, target = tables
    sync()
    before = target.read_text()
    source.write_text("id,Parent\n1,\n2,1\n3,\n")
    execution = sync()
    assert sorted(target.read_text().split()) == ["1,,", "2,,1", "3,,", HEADER.strip()]
    engine.then(undo, execution)
    assert target.read_text() == before
    sync()
    source.write_text("id,Parent\n1,\n2,1\n")
    execution = sync()
    assert (by_id(execution), execution.closing_notes) == ({"3": "deleted"}, [])


@pytest.mark.parametrize("slip", ["", "1"])
def test_nothing_is_deleted_while_a_rows_id_cannot_be_read(tables, engine, sync, slip):
    source, target = tables
    engine.connect("source", "table", path=source, id="id")
    sync()
    source.write_text(f"{HEADER}1,one,\n{slip},two,1\n")
    assert "delete" not in sync().actions
    source.write_text(f"{HEADER}1,one,\n2,two,1\n")
    assert sync().actions.get("delete") == 1
    assert target.read_text() == source.read_text()


@pytest.mark.parametrize("formula", [False, True])
def test_a_workbooks_rows_move_up_unless_something_names_them(tables, engine, sync, formula):
    source, path = tables[0], tables[1].with_suffix(".xlsx")
    engine.connect("target", "table", path=path, sheet="Items")
    sync()
    if formula:
        book = load_workbook(path)
        book.create_sheet("Sums")["A1"] = "=Items!B4"
        book.save(path)
    ids = [row[0] for row in load_workbook(path).active.values]
    source.write_text(f"{HEADER}1,one,\n3,three,\n4,four,\n")
    sync()
    source.write_text(f"{HEADER}3,drei,\n4,four,\n")
    assert sync().actions == {"update": 1, "delete": 1}
    left = [None if id in ("1", "2") else id for id in [*ids, "4"]]
    held = [row[0] for row in load_workbook(path, read_only=True).active.values]
    assert held == (left if formula else ["id", "3", "4"])
