import pytest

from jobs.rules.registry import own_functions
from tests.jobs.rules import reference
from tests.jobs.rules.sample import as_json


def test_the_docs_hold_the_current_help():
    assert reference.PAGE.read_text("utf-8") == reference.page(), reference.MARK


def test_every_function_has_help_and_an_example():
    assert [each.name for each in own_functions() if not (each.help and each.examples)] == []


@pytest.mark.parametrize(("rule", "result"), [e for f in own_functions() for e in f.examples])
def test_an_example_gives_what_its_help_says(rule, result):
    assert as_json(rule) == result
