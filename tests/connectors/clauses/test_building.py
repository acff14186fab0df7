import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.clauses import Clause
from connectors.clauses.building import OPERATORS, build, rows_of

TEXT = st.text("ab%_!'\"\\ -/*;$\n7.é", min_size=1, max_size=6)
ROW = st.fixed_dictionaries(
    {
        "join": st.sampled_from(["and", "or"]),
        "attribute": TEXT | st.sampled_from(["date", "select", "sysdate", "null", "where"]),
        "operator": st.sampled_from(OPERATORS),
        "value": TEXT,
    }
)


@given(st.lists(ROW, min_size=1, max_size=4))
def test_rows_come_back_from_their_clause(rows):
    rows[0]["join"] = "and"
    assert rows_of(build(rows)) == rows


@pytest.mark.parametrize(
    ("attribute", "operator", "value", "clause"),
    [
        ("name", "contains", "5%_!", "name LIKE '%5!%!_!!%' ESCAPE '!'"),
        ("First Name", "starts with", "it's", "\"First Name\" LIKE 'it''s%'"),
        ("code", "matches", "007", "code = '007'"),
        ("size", "greater", "100", "size > 100"),
    ],
)
def test_a_value_stays_text(attribute, operator, value, clause):
    assert build([{"attribute": attribute, "operator": operator, "value": value}]) == clause


def test_a_list_is_read_as_alternatives():
    assert build(rows_of("a in ('x', 'y')")) == "a = 'x' OR a = 'y'"


@pytest.mark.parametrize(
    "clause",
    [
        *("a LIKE 'x_y%'", "a LIKE 'x%y'", "a LIKE 'x'", "a > '9'", "NOT a = 'x'", "a = b"),
        *("a IN ('x', 'y') AND b = 'z'", "a = 'x' -- why", "a = 'x' b = 'y'", "and a = 'x'"),
    ],
)
def test_a_clause_that_says_more_has_no_rows(clause):
    assert rows_of(clause) is None


@pytest.mark.parametrize(
    ("clause", "names"),
    [
        ("objecttypename IN ('a', 'b') AND name = 'x'", {"a", "b"}),
        ("objecttypename = 'a' OR name = 'x'", None),
        ("NOT objecttypename = 'a'", None),
    ],
)
def test_a_clause_tells_the_only_types_that_it_can_match(clause, names):
    assert Clause(clause).type_names() == names
