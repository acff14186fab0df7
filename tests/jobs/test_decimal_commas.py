"""`1.234` is not guessed at in a table with signs of decimal commas."""

from decimal import Decimal

import pytest

from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, rules


def run(engine, tmp_path, text, typed_by, **settings):
    (tmp_path / "t.csv").write_text(text)
    settings |= {"types": {"value": "decimal"}} if typed_by == "source" else {}
    engine.connect("source", "table", path=tmp_path / "t.csv", **settings)
    if typed_by == "type":
        object_type("row", value={"type": "double"})
    computed = {"value": "CalculateNewNumber(value, 0)"} if typed_by == "rule" else {}
    return engine.run(rules=rules(**computed))


WAYS = pytest.mark.parametrize("typed_by", ["source", "rule", "type"])


@WAYS
@pytest.mark.parametrize("text", ['id,value\na,1.234\nb,"12,5"\n', "id;value\na;1.234\nb;12\n"])
def test_it_fails_and_names_the_setting(engine, tmp_path, text, typed_by):
    execution = run(engine, tmp_path, text, typed_by)
    assert by_id(execution) == {"a": "failed", "b": "imported"}
    assert "Set decimal_mark" in by_id(execution, "error")["a"]
    run(engine, tmp_path, text, typed_by, decimal_mark="comma")
    assert engine.target.values()["a"] == 1234


@WAYS
def test_it_needs_no_setting_among_decimal_points(engine, tmp_path, typed_by):
    run(engine, tmp_path, 'id,value,pages\na,1.234,"1,2"\nb,12.5,3\n', typed_by)
    assert engine.target.values() == {"a": Decimal("1.234"), "b": Decimal("12.5")}


def test_a_later_row_casts_doubt_on_an_earlier_one(engine, tmp_path):
    run(engine, tmp_path, "id,value\na,1.234\n", "source")
    later = run(engine, tmp_path, 'id,value\na,1.234\nb,"12,5"\n', "source")
    assert by_id(later)["a"] == "failed"


def test_the_index_of_a_folder_is_read_alike(engine, folders, tmp_path):
    (folders[0] / "a").touch()
    (tmp_path / "index.csv").write_text("path;amount\na;2.500\n")
    index = {"path": str(tmp_path / "index.csv")}
    engine.connect("source", "filesystem", path=folders[0], metadata=index)
    execution = engine.run(rules=rules(amount="CalculateNewNumber(amount, 0)"))
    assert "Set decimal_mark" in execution.items.get().error
