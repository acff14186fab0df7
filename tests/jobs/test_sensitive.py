import pytest
from django.apps import apps

from connectors.concealing import conceal
from connectors.errors import ItemError, Refused
from connectors.item import Body
from connectors.models import Connector
from jobs import operations
from jobs.run.log import read_log
from jobs.workbench import corrections
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import object_type, rules, script

SECRET = "zebra-crossing"


def stored(execution):
    rows = [list(model.objects.values_list()) for model in apps.get_models()]
    return (repr(rows) + "".join(read_log(execution))).lower()


def mark():
    Connector.objects.filter(name="source").update(sensitive=["value"])


@pytest.fixture
def engine(engine):
    engine.source.put("a", SECRET)
    return engine


@pytest.mark.parametrize("rule", [None, "ToUpperCase(value)"])
def test_a_sensitive_value_arrives_and_is_not_stored(engine, rule):
    mark()
    logging = script("logger.error(item.attributes['value'])")
    execution = engine.run(rules=rule and rules(value=rule), script=logging, audit="trace")
    assert engine.target.values()["a"].lower() == SECRET
    assert SECRET not in stored(execution)
    assert engine.run().counts == {"unchanged": 1}


def test_a_pseudonym_can_be_reviewed_before_it_is_written(engine):
    mark()
    execution = engine.run(rules=rules(value="Hash(value)"), until="validate")
    shown = execution.items.get().result.attributes["value"]
    assert engine.then(operations.resume, execution).counts == {"imported": 1}
    assert engine.target.values() == {"a": shown}
    assert SECRET not in stored(execution)


def test_no_error_quotes_a_sensitive_value(engine):
    mark()
    engine.target.faults["a"].append(ItemError(f"{SECRET} is taken."))
    assert by_id(engine.run(), "error") == {"a": "(hidden) is taken."}
    engine.run(rules=rules(value="CalculateNewNumber(Substring(value, 1, 5), 1)"))
    object_type("thing", value={"max_length": 3})
    execution = engine.run(rules=rules())
    assert by_id(execution, "step") == {"a": "validate"}
    assert "zebra" not in stored(execution)
    with pytest.raises(Refused, match="is sensitive"):
        corrections.edit_attributes(execution, {execution.items.get().pk: {"value": "x"}})


def test_marking_it_later_cleans_earlier_executions(
    engine, django_capture_on_commit_callbacks, monkeypatch
):
    monkeypatch.setattr("connectors.concealing._wipe", lambda: None)
    object_type("thing", value={"max_length": 14})
    engine.source.put("b", SECRET + "s")
    execution = engine.run(rules=rules(value="ToUpperCase(value)"), audit="trace")
    assert SECRET in stored(execution)
    mark()
    with django_capture_on_commit_callbacks(execute=True):
        conceal(Connector.objects.get(name="source"))
    assert SECRET not in stored(execution)


def test_what_a_rule_takes_from_a_body_that_repeats_a_secret_is_not_stored(engine):
    mark()
    engine.source.items["a"].body = Body("xml", f"<pin>{SECRET}</pin>")
    execution = engine.run(rules=rules(value="XPath(Body(), '/pin')"))
    assert engine.target.values() == {"a": SECRET}
    assert SECRET not in stored(execution)
