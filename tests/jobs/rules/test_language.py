from datetime import UTC, datetime

import pytest
from hypothesis import given, strategies

from connectors.description import Attribute, Description, ItemType
from connectors.errors import Refused
from connectors.item import HIDDEN
from jobs.rules.rule import Rule, RuleError, name_in_rule
from tests.jobs.rules.sample import environment, subject, value


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("touppercase( NAME )", "REPORT.PDF"),
        ("Concatenate(\u2018a\u2019, \u201cit\u2019s\u201d, \u201eb\u201c)", "ait\u2019sb"),
        ("'\u2018a\u2019'", "\u2018a\u2019"),
        ("Concatenate('a',\xa0'b',\r\n 'c',)", "abc"),
        ("Count Values (Keywords[All])", 3),
        ("MultiValueRemoveDuplicates('a,a')", ["a"]),
        (r"Concatenate('C:\new\', 'it''s')", r"C:\new\it's"),
        ("Concatenate(007, -1.50)", "007-1.50"),
        ("Substring('teststring', '3', ' 5 ')", "ststr"),
        ("IF(name = 'report.pdf' AND missing IS NULL, 1, 2)", 1),
        (["name", "Length(#1)", "Concatenate(Step1, step2)"], "report.pdf10"),
        ({"value": "name"}, "name"),
    ],
)
def test_a_rule_is_read_as_people_type_it(rule, expected):
    assert value(rule) == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("", "It is empty"),
        ("Trim('a", "quote is not closed"),
        ("Trim(\u2018a')", "straight quotes"),
        ("Trim(name", "bracket at character 5 is not closed"),
        ("Trim(name))", "Check the brackets"),
        ("Concatenate(name 'a')", "at character 18"),
        ("name + 'a'", "Concatenate"),
        ("cm:title", r"attr\('its name'\)"),
        ("name.upper()", "Unexpected '.'"),
        ("Slugg(name)", "Unknown function 'Slugg'.*'Slug'"),
        ("Substring(name)", r"too few.*Substring\(text, start\[, length\]\)"),
        ("Sysdate(1)", "too many"),
        ("Substring(name, 'x')", "not a whole number"),
        (["name", "step2"], "Step 2: Unknown step"),
        ("keywords[0]", r"counts from \[1\]"),
        ("Trim(keywords[any])", "belongs in a condition"),
        ("MapValue(name, name)", "text in quotes"),
        ("SubStringRegex(name, '(')", "not a regular expression"),
        ("Matches(name, '(a{999}){999}')", "repeats too much"),
        ("GetDataFromSql('db', 'SELECT :a, :b', 1)", "It has :a, :b"),
        ("GetInternalAttributeValue('Colour')", "Use Id, Is_update"),
        ("FormatDate(name, 'YYYY HH24:MM')", "Minutes are MI"),
        ("FormatDate(name, 'YYYY at HH')", "double quotes"),
        ("GetDateFromString(name, 'DD.MM')", "needs YYYY"),
        ("ConvertDateTimezones(name, 'UTC', 'Europe/Berln')", "Europe/Berlin"),
        ("XPath(Body(), '//[')", "not an XPath"),
        ("JsonPath(Body(), 'title')", "not a JSONPath"),
        ("Hash(name, 2)", "from 8 to 64"),
        ("Trim(" * 300 + "name" + ")" * 300, "nested too deeply"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_a_faulty_rule_is_refused_with_its_cause(rule, message):
    with pytest.raises(Refused, match=message):
        Rule(rule)


_PIECES = "( ) [ ] , == < and not in is name keywords 1 'a' null If Trim Values any all step1"


@given(strategies.lists(strategies.sampled_from(_PIECES.split()), max_size=8))
def test_any_text_is_refused_or_can_be_explained(pieces):
    try:
        rule = Rule(" ".join(pieces))
    except Refused:
        return
    assert len(rule.explain(environment(), subject())) == 1


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("ToUpperCase(keywords[all])", ["TAX", "DRAFT", "2020"]),
        ("ToUpperCase(keywords[2])", "DRAFT"),
        ("keywords[-1]", "2020"),
        ("keywords[4]", None),
        ("name[2]", "report.pdf"),
        ("Concatenate(keywords, '-', [1, 2, 3])", ["tax-1", "draft-2", "2020-3"]),
        ("If(keywords[all] == 'tax', ['a', 'b', 'c'], 'no')", ["a", "no", "no"]),
        ("If(keywords[any] == 'tax', ['a', 'b'], 'no')", ["a", "b"]),
        ("If(keywords[2] == 'draft', keywords[all], 'no')", ["tax", "draft", "2020"]),
        ("If(StartsWith(keywords[any], 'x'), 1, 2)", 2),
        ("If(missing[any] == 'a', 1, 2)", 2),
        (r"If(Matches(keywords, '\d'), CalculateNewNumber(keywords, 1), 0)", [0, 0, 2021]),
        ("'tax' in keywords and 'port' in name and name not in ('port')", True),
        ("'10' > '9' and '2020-01-02' < Sysdate() and not missing < 1", True),
        ("Trim(missing)", None),
    ],
)
def test_selectors_and_conditions_choose_among_values(rule, expected):
    assert value(rule) == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (["name", "CalculateNewNumber(step1, 1)"], "Step 2, CalculateNewNumber: .* not a number"),
        ("Concatenate(keywords, ['a', 'b'])", "2 and 3 values"),
        ("CalculateNewNumber('1,234', 1)", "decimal_mark"),
        ("CalculateNewDate('03/04/2020', 1)", "date_order"),
        ("CalculateNewDate('9999-12-31', 0, 0, 1)", "outside the years"),
        ("GetDateFromString('2021-02-30', 'YYYY-MM-DD')", "is no date"),
        ("MapValue('exe', 'folders', 'T')", "no entry in list 'folders'"),
        ("PadLeft(name, 99999999999)", "too large"),
        ("XPath('<a>', '/a')", "Not well-formed"),
        ("XPath(Body(), '/x:a')", "namespace prefix"),
        ("JsonPath('{', '$')", "Not valid JSON"),
        (f"Matches('{'a' * 60}!', '^(a|aa)+$')", "took too long"),
        (f"""JsonPath('["{"a" * 60}!"]', '$[?search(@, "^(a|aa)+$")]')""", "took too long"),
    ],
    ids=lambda each: str(each)[:40],
)
def test_a_fault_fails_the_item_and_names_its_cause(rule, message):
    with pytest.raises(RuleError, match=message):
        value(rule)


def test_a_check_finds_unknown_names_and_unused_steps():
    description = Description([ItemType("file", [Attribute("title", "text")])])
    rule = Rule(["TITLE", "titel", "Values(MapValue(step2, 'folder'), Reference('up'))"])
    findings = rule.check(description, ["folders"])
    assert [each[:2] for each in findings] == [("warning", 1), ("error", 2), *[("error", 3)] * 2]
    assert "'title'" in findings[1].message
    assert "'folders'" in findings[2].message


@pytest.mark.parametrize("name", ["title", "cm:title", "it's", "name", "step1", "in", "null"])
def test_any_attribute_can_be_named(name):
    assert value(name_in_rule(name), **{name: "found"}) == "found"


def test_only_what_reaches_the_result_in_clear_is_revealed():
    rule = Rule("If(a == 1, Hash(b), Concatenate(Pseudonym(c), D))")
    assert (rule.reads, rule.reveals) == ({"a", "b", "c", "d"}, {"d"})


def test_an_explanation_hides_sensitive_values_and_a_body_that_repeats_them():
    steps = ["Trim(pin)", "CalculateNewNumber(pin, 1)", "XPath(Body(), '//title')", "Hash(step3)"]
    results = Rule(steps).explain(environment(), subject(pin="Taxes"), {"pin"})
    assert "Taxes" not in repr(results)
    assert [each.value for each in results] == [HIDDEN, None, HIDDEN, value("Hash('Taxes')")]


def test_a_rule_tells_what_it_needs_and_gives():
    assert Rule("GetInternalAttributeValue('is_update')").volatile
    assert Rule("GetInternalAttributeValue('Content_hash')").needs_content
    assert Rule("CalculateNewDate(creationtime, 1)").kind == "datetime"
    assert Rule("Coalesce(Reference('parent'), ReferenceTo('a'))").gives == "references"
    assert Rule("Rendition('content')").gives == "renditions"


def test_a_time_is_compared_with_text_as_an_instant():
    moment = datetime(2020, 1, 1, 11, tzinfo=UTC)
    assert value("seen == '2020-01-01 12:00+01:00'", seen=moment) is True
