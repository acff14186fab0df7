"""A rule gives a value that can be stored, is refused, or fails its item."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from connectors import values
from connectors.description import Attribute, Description, ItemType
from connectors.errors import Refused
from jobs.rules.casting import json_of
from jobs.rules.declaring import REQUIRED
from jobs.rules.registry import own_functions
from jobs.rules.rule import Rule, RuleError, name_in_rule
from tests.fuzzing.mutations import ANY_TEXT, examples, spliced
from tests.fuzzing.test_clauses import forms, quoted
from tests.jobs.rules.sample import environment, subject

ATTRIBUTES = {
    "odd": "\udcff\0ß",
    "huge": Decimal("1e999999"),
    "nan": float("nan"),
    "raw": b"\xff",
    "first": datetime.min.replace(tzinfo=UTC),
    "last": date.max,
    "noon": time(12),
    "span": timedelta.max,
    "tree": {"a": [{}]},
    "mixed": [None, 1, "a", [2]],
}
DESCRIPTION = Description([ItemType("file", list(map(Attribute, ATTRIBUTES)))])
ATOMS = ANY_TEXT.map(quoted) | st.sampled_from(
    [
        *(*ATTRIBUTES, "name", "keywords", "step1", "#2", "null", "true", "Body()", "[]", "007"),
        *("0", "1", "-1", "1.5", "9" * 99, "''", "'a,b'", "'(a'", "'folders'", "'YYYY-MM-DD'"),
        *("'2020-01-31'", "'//*'", "'$..*'", "'\\1'", "'Asia/Tokyo'", "'parent'", "'content'"),
    ]
)


@st.composite
def calls(draw, arguments):
    function = draw(st.sampled_from(own_functions()))
    least = sum(each.default is REQUIRED for each in function.parameters)
    given = draw(st.lists(arguments, min_size=least, max_size=len(function.parameters)))
    return f"{function.name}({', '.join(given)})"


def compound(inner):
    signs = "{}[{}]|{}[any] == {}|{}[all]|{} < {}|{} in {}|not {}|{} and {}|[{}, {}]|({} is {})"
    return calls(inner) | forms(signs, inner, inner)


STEPS = calls(ATOMS) | st.recursive(ATOMS, compound, max_leaves=6)
EXAMPLES = st.sampled_from([each.rule for f in own_functions() for each in f.examples])
DAMAGED = spliced(EXAMPLES, ATOMS | ANY_TEXT | st.sampled_from("()[],'="))
NOT_TEXT = st.sampled_from([None, 1, 1.5, [], {}, {"value": "a"}, {"value": [{}]}, {"a": 1}])


@examples(300)
@given(STEPS | DAMAGED | st.lists(STEPS | EXAMPLES | NOT_TEXT, max_size=3))
def test_any_rule_gives_a_value_or_a_refusal_or_fails_the_item(spec):
    try:
        rule = Rule(spec)
    except Refused:
        return
    rule.check(DESCRIPTION, ["folders"])
    steps = rule.explain(environment(), subject(**ATTRIBUTES))
    with suppress(Refused, RuleError):
        result = rule.compile(environment())(subject(**ATTRIBUTES))
        assert not steps[-1].error
        assert json_of(result)
        if rule.gives == "values":
            assert values.dumps(values.loads(values.dumps(result))) == values.dumps(result)


@examples(50)
@given(ANY_TEXT.filter(str.strip))
def test_any_text_can_be_written_as_a_literal_and_as_a_name(text):
    item = subject()
    item.item.attributes[text] = "found"
    assert Rule(quoted(text)).compile(environment())(item) == text
    assert Rule(name_in_rule(text)).compile(environment())(item) == "found"
