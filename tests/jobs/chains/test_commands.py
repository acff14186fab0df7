import json
import signal

import pytest
from django.core.management import call_command

from connectors.errors import Stop
from jobs.models import Execution
from jobs.run import runner

FIND = "type: computation, source: source, trigger: {job: next, statuses: [computed]}"


@pytest.fixture
def command(capsys):
    def command(*arguments):
        try:
            call_command(*arguments)
        except SystemExit as exit:
            return exit.code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return command


def test_run_reports_each_job_and_resume_goes_on_with_the_chain(project, engine, command):
    engine.source.put("a")
    engine.run()
    project.jobs(
        find=FIND,
        next="type: deletion, target: target, trigger: {job: last}",
        last="type: computation, source: source",
    )
    status, out = command("run", "find")
    assert status == 1
    assert "(find) completed: 1 computed" in out
    assert "(next) held" in out
    assert "To do: 1 delete" in out
    held = str(Execution.objects.get(status="held").pk)
    status, out = command("resume", held, "--allow-deletes", "1", "--json")
    reply = json.loads(out)
    assert (status, reply["actions"]) == (0, {"delete": 1})
    assert [(each["job"], each["triggered_by"]) for each in reply["chain"]] == [("last", int(held))]
    assert reply["triggered"] == [reply["chain"][0]["execution"]]


def test_a_stop_that_comes_as_one_job_ends_keeps_the_next_from_starting(
    project, engine, command, monkeypatch
):
    def conclude_and_be_stopped(execution_id, conclude=runner.conclude):
        conclude(execution_id)
        signal.raise_signal(signal.SIGTERM)

    engine.source.put("a")
    project.jobs(find=FIND, next="source: source, target: target")
    monkeypatch.setattr(runner, "conclude", conclude_and_be_stopped)
    status, out = command("run", "find")
    assert (status, engine.target.items) == (1, {})
    assert "(find) completed" in out
    assert "(next) aborted" in out


def test_a_refusal_further_down_needs_attention(project, engine, command):
    engine.source.put("a")
    project.jobs(find=FIND, next="source: source, target: target")
    engine.target.faults["check"].append(Stop("Down."))
    status, out = command("run", "find", "--sample", "1", "--json")
    reply = json.loads(out)
    assert (status, reply["status"], reply["sample"]) == (1, "completed", 1)
    assert "Down." in reply["chain"][0]["error"]
