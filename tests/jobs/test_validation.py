from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from jobs.rules.context import Environment
from jobs.rules.definitions import AttributeType
from jobs.rules.validation import Validator

LISBON = ZoneInfo("Europe/Lisbon")


def check(value, hidden=(), **facts):
    environment = Environment({}, b"", datetime.now(LISBON), LISBON, "", "", None)
    attributes = {"x": value}
    faults = Validator([AttributeType("X", **facts)], environment).check(attributes, hidden)
    return attributes["x"], faults.get("x")


@pytest.mark.parametrize(
    ("value", "facts", "typed"),
    [
        ("007", {}, "007"),
        (7, {"type": "id"}, "7"),
        ("Cafe\u0301", {"allowed": ["Café"]}, "Cafe\u0301"),
        ("42", {"type": "integer", "allowed": ["41", "42"]}, 42),
        ("1.50", {"type": "double"}, Decimal("1.50")),
        ("Yes", {"type": "boolean"}, True),
        ("2020-04-03", {"type": "datetime"}, date(2020, 4, 3)),
        ("2020-04-03 09:00", {"type": "datetime"}, datetime(2020, 4, 3, 9, tzinfo=LISBON)),
        (" ", {"type": "integer"}, None),
        ("", {"min_length": 2, "pattern": "a+"}, ""),
        ("a", {"repeating": True}, ["a"]),
        (["a"], {}, "a"),
    ],
)
def test_a_valid_value_gets_its_declared_type(value, facts, typed):
    result, fault = check(value, **facts)
    assert (result, type(result), fault) == (typed, type(typed), None)


@pytest.mark.parametrize(
    ("value", "facts", "words"),
    [
        (" ", {"required": True}, "is required"),
        ([], {"required": True, "repeating": True}, "is required"),
        (["a", "b"], {}, "has 2 values"),
        (["a", "bcd"], {"repeating": True, "max_length": 2}, "'bcd' has 3 characters"),
        ("a", {"min_length": 2}, "the least is 2"),
        ("123-4x", {"pattern": r"\d+-\d"}, "does not match"),
        ("c", {"allowed": ["a", "b"]}, "not one of: a, b"),
        (1.5, {"type": "integer"}, "not a whole number"),
        (True, {"type": "double"}, "not a number"),
        (b"bytes", {}, "not text"),
        ("03/04/2020", {"type": "datetime"}, "date_order"),
    ],
)
def test_an_invalid_value_is_explained_and_left_as_it_is(value, facts, words):
    result, fault = check(value, **facts)
    assert result == value
    assert words in fault


@pytest.mark.parametrize("facts", [{"max_length": 2}, {"type": "datetime"}, {"allowed": ["a"]}])
def test_a_fault_does_not_show_a_hidden_value(facts):
    assert "secret" not in check("secret", hidden={"x"}, **facts)[1]
