import pytest

from connectors import sql
from connectors.clauses import index
from connectors.models import IndexedValue
from tests.connectors.clauses.conftest import item


def test_only_the_attributes_that_a_clause_names_are_indexed(site):
    site.holds(item("a", v="x", w="y"))
    site.ids("name LIKE 'a%' AND creationtime > '2020-01-01' AND systemid IN ('a', 'b')")
    assert not IndexedValue.objects.exists()
    site.ids("v = 'x'")
    assert IndexedValue.objects.get().key == "x"


def test_the_index_follows_changes_and_leaves_other_rows_alone(site):
    site.holds(item("same", v=1), item("changed", v=1), item("gone", v=1))
    assert site.ids("v = 1") == {"same", "changed", "gone"}
    untouched = IndexedValue.objects.earliest("item")
    site.holds(item("same", v=1), item("changed", v="x"), item("new", v=1))
    assert site.ids("v = 1") == {"same", "new"}
    assert site.ids("v = 'x'") == {"changed"}
    assert IndexedValue.objects.count() == 3
    assert IndexedValue.objects.earliest("item") == untouched


def test_an_interrupted_build_is_finished_by_the_next_clause(site, monkeypatch):
    site.holds(*(item(str(n), v=n, w=n) for n in range(5)))
    monkeypatch.setattr(index, "BATCH", 2)
    insert, calls = sql.insert, []

    def insert_and_die(*arguments):
        insert(*arguments)
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(sql, "insert", insert_and_die)
    with pytest.raises(KeyboardInterrupt):
        site.ids("v = w")
    assert site.ids("v = w") == set("01234")
    assert IndexedValue.objects.count() == 10
