"""Job scripts run where their connector is served. No outage fails an item."""

import pytest

from connectors.errors import Away, Refused
from connectors.models import Connector
from connectors.operations import scan
from jobs import operations, trials
from jobs.models import Execution
from jobs.run.log import read_log
from jobs.run.waiting import Patience
from jobs.scripts.host import Host
from motion.serving.scripts import allowing_scripts
from tests.jobs.comparing.test_script_jobs import OLDER
from tests.jobs.conftest import by_id
from tests.jobs.remote.conftest import named
from tests.jobs.rulesets import script
from tests.trees import make_tree


def process(engine, code, patience=60, **keys):
    return engine.run(type="script", script=script(code, "job", **keys), patience=patience)


def test_it_is_refused_before_it_starts_unless_it_stays_on_the_engine(engine, folders, relay):
    make_tree(folders[0], {"a.tmp": "", "b": "Text"})
    server = relay("source")
    code = """
if item.name == "a.tmp":
    connector.delete(item)
else:
    print(connector.read("b").attachments["content"].read(), connector.find("c"))
    datasource
"""
    with pytest.raises(Refused, match=r"--allow-scripts.*on_engine"):
        process(engine, code)
    assert not Execution.objects.exists()
    with server.open() as adapter, pytest.raises(Refused, match="has not allowed"):
        adapter.run_script(None)
    execution = process(engine, code, on_engine=True)
    assert [path.name for path in folders[0].iterdir()] == ["b"]
    assert "b'Text' None" in "".join(read_log(execution))
    assert "line 6: Connector 'source' is remote" in by_id(execution, "error")["b"]


@pytest.mark.parametrize(
    ("fields", "flag"),
    [({}, True), ({"read_only": True}, False), ({"read_only_tags": ["a"]}, False)],
)
def test_scripts_are_not_allowed_where_writing_is_not(fields, flag):
    with pytest.raises(Refused, match=r"read-only.*Leave out --allow-scripts"):
        allowing_scripts(Connector(name="served", **fields), read_only=flag)


def test_it_has_the_datasource_and_its_log_and_faults_come_back(engine, people, relay):
    relay("source", scripts=True)
    code = OLDER + "logger.warning('%s on %s', item.attributes['value'], connector.name)\n"
    execution = process(engine, code + "1 / (item.attributes['id'] - 2)")
    assert people("SELECT age FROM person") == [(31,), (40,), (51,)]
    assert execution.counts == {"processed": 2, "failed": 1}
    [error] = filter(None, by_id(execution, "error").values())
    assert error == "Script 'job', line 6: ZeroDivisionError: division by zero"
    [line] = [line for line in "".join(read_log(execution)).split("\n") if "Bob on source" in line]
    assert "WARNING" in line.upper()

    trial = trials.try_out(script(OLDER, "job"), named("source"), next(iter(by_id(execution))))
    assert (trial.outcome, "readonly" in trial.message) == ("failed", True)
    Connector.objects.update(sensitive=["value"])
    scan(named("source"))
    shown = script(f"print(connector.find({trial.item!r}).attributes)", "job")
    assert "'value': '(hidden)'" in trials.try_out(shown, named("source")).log[0].text


def test_it_reads_attachments_there_and_keeps_to_its_limit(engine, folders, relay, monkeypatch):
    make_tree(folders[0], {"a": "Fine", "b": "Slow"})
    relay("source", scripts=True)
    monkeypatch.setattr("connectors.remote.content.Shelf.content", None)
    code = "import time\ntime.sleep(60 * (attachments['content'].read() == b'Slow'))"
    execution = process(engine, code, seconds=2)
    assert by_id(execution) == {"a": "processed", "b": "failed"}
    assert "line 2: It ran past its limit of 2 s" in by_id(execution, "error")["b"]


@pytest.mark.parametrize("on_engine", [False, True])
def test_a_server_lost_during_a_script_fails_no_item(
    engine, folders, relay, monkeypatch, on_engine
):
    make_tree(folders[0], dict.fromkeys("abc", ""))
    server, log, stopped = relay("source", scripts=True), Host._log, []

    def stop_once(self, level, text):
        if text == "b" and not stopped:
            stopped.append(text)
            # The call that is under way cannot be waited for from inside it.
            monkeypatch.setattr("motion.serving.connector.STOPPING_SECONDS", 0)
            server.stop()
        log(self, level, text)

    monkeypatch.setattr(Host, "_log", stop_once)
    code = """
print(item.name)
import time; time.sleep(0.5 * (item.name == "b"))
try:
    connector.find("a")
except Exception:
    pass
"""
    execution = process(engine, code, patience=0, on_engine=on_engine)
    assert (execution.status, by_id(execution)["b"]) == ("failed", "computed")
    assert "motion resume" in execution.error
    engine.connect("source", "filesystem", path=folders[0])
    relay("source", scripts=True)
    assert engine.then(operations.resume, execution).counts == {"processed": 3}


def test_a_handler_that_met_an_outage_gets_its_item_again(engine, monkeypatch):
    engine.source.put("a", 0)
    handle, outages = Host.handle_error, [Away("Gone.")]

    def handle_unless_away(*arguments, **facts):
        if outages:
            raise outages.pop()
        return handle(*arguments, **facts)

    monkeypatch.setattr(Host, "handle_error", handle_unless_away)
    monkeypatch.setattr(Patience, "wait", lambda self, fault: None)
    mend = "item.attributes['value'] = 1; status_info.status = Status.FAILED_RETRYABLE"
    divide = script("1 / item.attributes['value']", "job")
    execution = engine.run(
        type="script", script=divide, error_script=script(mend, "error_handling")
    )
    assert execution.counts == {"processed": 1}


def test_a_script_that_fails_while_its_system_is_away_fails_no_item(engine):
    engine.source.put("a")
    # The first two checks are those before the execution and at its start.
    engine.source.faults["check"] = [None, None, Away("Gone.")]
    execution = process(engine, "raise TimeoutError", patience=0)
    assert (execution.status, execution.counts) == ("failed", {"computed": 1})
