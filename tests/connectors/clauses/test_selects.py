import hashlib
from decimal import Decimal

import pytest

from connectors.errors import Stop
from connectors.models import ListedValue, ValueList
from tests.connectors.clauses.conftest import item


@pytest.mark.parametrize(
    "select",
    [
        "SELECT TOP 5 [id] FROM dbo.[node] n WITH (NOLOCK) WHERE n.a = ';)'",
        "select `id` /* ) */ from t where a::text ~ $$it's$$",
        "WITH n AS (SELECT 1 id FROM dual) SELECT n.id FROM n, s.m WHERE n.id = s.m.id(+)",
    ],
)
def test_the_source_gets_a_sub_select_as_it_was_written(site, select):
    site.holds(item(select), item("other"))
    site.source.select = lambda sql: iter([sql])
    assert site.ids(f"systemid IN ( {select} )") == {select}


@pytest.mark.parametrize(
    ("select", "inside", "outside"),
    [
        ("SELECT 'x'", {"x"}, {"y"}),
        ("SELECT 'x' UNION SELECT NULL", {"x"}, set()),
        ("SELECT 'x' WHERE 0", set(), {"x", "y", "null"}),
    ],
)
@pytest.mark.parametrize("column", ["locale", "v"])
def test_null_in_a_sub_select_follows_sql(site, column, select, inside, outside):
    site.holds(item("x", {"locale": "x"}, v="x"), item("y", {"locale": "y"}, v="y"), item("null"))
    assert site.ids(f"{column} IN ({select})") == inside
    assert site.ids(f"{column} NOT IN ({select})") == outside


def test_selected_numbers_match_text_ids(site):
    site.holds(*map(item, ["1", "20", "300", "01"]))
    site.source.select = lambda sql: iter([1, 20.0, Decimal("3E+2")])
    assert site.ids("systemid IN (SELECT id FROM t)") == {"1", "20", "300"}


def test_values_too_long_for_an_index_row_are_compared_in_full(site):
    long = hashlib.shake_128().hexdigest(10_000)
    site.holds(item("a", v=long + "a"), item("b", v=long + "b"))
    assert site.ids(f"v IN (SELECT '{long}a')") == {"a"}


def test_nested_clauses_keep_their_lists_until_each_ends(site):
    site.holds(item("a"), item("b"))
    with site.matching("name IN (SELECT 'a')") as outer:
        assert site.ids("name IN (SELECT 'b')") == {"b"}
        assert outer.get().name == "a"
    assert not ListedValue.objects.exists()


def test_a_list_left_by_a_crash_is_removed(site):
    site.catalog.value_lists.create().entries.create(kind="t", prefix="a", key="a")
    with site.matching("name = 'a'"):
        assert not ListedValue.objects.exists()


def test_a_sub_select_that_breaks_off_leaves_nothing(site):
    def select(sql):
        yield from range(6000)
        raise Stop("The connection was lost.")

    site.source.select = select
    with pytest.raises(Stop):
        site.ids("name IN (SELECT id FROM t)")
    assert not ValueList.objects.exists()
