import json
from contextlib import closing
from io import StringIO

import pytest
from django.core.management import call_command
from standardwebhooks import Webhook, WebhookVerificationError

from audit.errors import Refused
from audit.serializers import first_error
from connectors.errors import ItemError
from connectors.models import Connector
from jobs import operations
from jobs.models import Delivery, Execution
from jobs.reporting import mail, outbox, webhook
from jobs.reporting.serializers import ReportSerializer
from jobs.run.log import read_log
from tests.jobs.conftest import Crash
from tests.servers.receivers import MailServer, webhook_receiver

OPS, HOOK = {"mail": ["ops@example.org"]}, {"webhook": "ops"}
SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
def down(workers, settings):
    """A mail server that has not started."""
    with closing(MailServer()) as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


@pytest.fixture
def mails(down):
    return down.start().messages


@pytest.fixture
def hook(workers, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with webhook_receiver() as server:
        settings.MOTION_WEBHOOKS = {"ops": {"url": server.url, "secret": SECRET}}
        yield server


def test_a_report_has_counts_errors_and_a_link(engine, mails, settings):
    settings.MOTION_SITE_URL = "https://motion.example"
    engine.source.put("R&D <é>", "2")
    engine.target.faults["R&D <é>"] = [ItemError("It is too long.")]
    execution = engine.run(report=OPS)
    [message] = mails
    assert message["To"] == "ops@example.org"
    assert message["Subject"] == "[Motion] job needs attention"
    for part in ("1 imported", "1 failed", "R&D <é>: failed. It is too long."):
        assert part in message.get_content()
    assert f"https://motion.example/admin/jobs/execution/{execution.pk}/" in message.get_content()
    assert "The report to ops@example.org was sent." in "".join(read_log(execution))
    assert not Delivery.objects.exists()


def test_text_forges_neither_a_header_nor_a_line(engine, mails):
    name = "x\r\nBcc: other@example.org\0\udcff"
    engine.source.put(name, "2")
    engine.target.faults[name] = [ItemError("No.\nExecution 9: completed")]
    engine.run(name="two\nlines", report=OPS)
    [message] = mails
    assert "other@" not in str(message.items())
    assert not any(
        line.startswith(("Bcc", "Execution 9:")) for line in message.get_content().splitlines()
    )


def test_a_sensitive_value_is_in_no_report(engine, mails, hook):
    Connector.objects.filter(name="source").update(sensitive=["value"])
    engine.source.put("b", "ann@private.example")
    engine.target.faults["b"] = [ItemError("ann@private.example is taken.")]
    engine.run(report=OPS | HOOK)
    for text in (mails[0].get_content(), hook.posts[0][0].decode()):
        assert "is taken" in text
        assert "private.example" not in text


@pytest.mark.parametrize(
    ("when", "verdict"), [("success", "succeeded"), ("failure", "needs attention")]
)
def test_a_job_chooses_the_outcomes_to_report(engine, mails, when, verdict):
    engine.run(report=OPS | {"when": [when]})
    engine.source.faults["scan"] = [Refused("It is down.")]
    engine.run()
    assert [message["Subject"] for message in mails] == [f"[Motion] job {verdict}"]


def test_plans_and_verifications_are_not_reported(engine, mails):
    engine.then(operations.verify, engine.run(report=OPS))
    engine.run(until=operations.PLAN_ONLY)
    assert len(mails) == 1


def test_a_chain_gives_one_report_with_the_failure_of_its_last_job(engine, workers, mails):
    last = engine.job("last", report={"mail": ["ops@example.org", "dev@example.org"]})
    first = engine.job("first", trigger_job=last, report=OPS | {"when": ["failure"]})
    operations.launch(first, background=True)
    workers.turn()
    engine.source.faults["scan"] = [Refused("It is down.")]
    workers.work()
    assert [(message["To"], message["Subject"]) for message in mails] == [
        ("ops@example.org", "[Motion] first needs attention"),
        ("dev@example.org", "[Motion] last needs attention"),
    ]
    for part in ("(first, migration): completed", "(last, migration): failed", "It is down."):
        assert part in mails[0].get_content()


def test_a_report_waits_for_a_mail_server_that_is_down(engine, workers, down):
    execution = engine.run(report=OPS)
    assert execution.status == "completed"
    assert "is not sent yet. Cannot send through 127.0.0.1" in execution.notes[-1]
    down.start()
    workers.at("01:01")
    assert down.messages == []
    workers.at("01:02")
    workers.at("02:00")
    assert len(down.messages) == 1
    assert Execution.objects.get().notes == execution.notes[:-1]


def test_a_server_that_is_down_is_tried_once_for_all_reports(engine, down, monkeypatch):
    tried, send = [], mail.send
    monkeypatch.setattr(mail, "send", lambda delivery: tried.append(delivery) or send(delivery))
    engine.run(report={"mail": ["a@example.org", "b@example.org"]})
    assert (len(tried), Delivery.objects.exclude(error="").count()) == (1, 2)


@pytest.mark.parametrize("step", ["_claim", "_try"])
def test_a_report_outlasts_a_kill(engine, workers, mails, monkeypatch, step):
    def die(*arguments):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(outbox, step, die)
        with pytest.raises(Crash):
            engine.run(report=OPS)
    workers.at("01:02")
    assert [message["Subject"] for message in mails] == ["[Motion] job succeeded"]


def test_a_refused_address_keeps_the_report_from_no_other(engine, mails):
    execution = engine.run(report={"mail": ["nobody@example.org", "ops@example.org"]})
    assert [message["To"] for message in mails] == ["ops@example.org"]
    assert "550 No such user" in execution.notes[-1]


def test_a_webhook_is_verified_by_the_stock_library(engine, hook):
    execution = engine.run(report=HOOK)
    [(body, headers)] = hook.posts
    event = Webhook(SECRET).verify(body, headers)
    [run] = event["data"]["executions"]
    assert event["type"] == "job.success"
    assert (run["execution"], run["counts"]) == (execution.pk, {"imported": 1})
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"success", b"failure"), headers)


def test_a_webhook_is_tried_under_one_id_until_it_is_given_up(engine, workers, hook):
    hook.statuses = [503] * 20
    engine.run(report=HOOK)
    for day in range(2, 16):
        workers.at("01:00", day)
    assert len(hook.posts) == len(outbox.WAITS) + 1
    assert len({headers["webhook-id"] for _, headers in hook.posts}) == 1
    assert "was given up. It answered 503" in Execution.objects.get().notes[-1]

    call_command("reports", "--json", stdout=(listed := StringIO()))
    assert [row["due_at"] for row in json.loads(listed.getvalue())] == [None]
    hook.statuses = []
    call_command("reports", "send", stderr=StringIO())
    assert not Delivery.objects.exists()


def test_a_redirect_is_not_followed(engine, hook):
    hook.statuses = [307]
    assert "follows no redirect" in engine.run(report=HOOK).notes[-1]
    assert len(hook.posts) == 1


def test_a_silent_receiver_is_not_waited_for(engine, hook, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)
    hook.answering.clear()
    assert "did not answer" in engine.run(report=HOOK).notes[-1]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ({"secret": ""}, "OPS_SECRET"),
        ({"secret": "é"}, "OPS_SECRET"),
        ({"url": "in-the-url"}, "OPS_URL"),
    ],
)
def test_a_faulty_webhook_names_its_variable_and_not_its_value(
    engine, hook, settings, fault, remedy
):
    settings.MOTION_WEBHOOKS["ops"] |= fault
    [error] = outbox.send_test(engine.job(report=HOOK)).values()
    assert remedy in error
    assert "in-the-url" not in error
    assert hook.posts == []


def test_a_test_report_tells_how_each_receiver_fared(engine, mails, settings):
    settings.MOTION_WEBHOOKS = {}
    errors = outbox.send_test(engine.job(report=OPS | HOOK | {"when": ["failure"]}))
    assert errors["ops@example.org"] == ""
    assert "MOTION_WEBHOOK_OPS_URL" in errors["webhook ops"]
    assert mails[0]["Subject"] == "[Motion] job sends a test report"
    assert not Delivery.objects.exists()


@pytest.mark.parametrize(
    ("report", "key", "message"),
    [
        ({"mail": "ops"}, "mail", "no mail address"),
        ({"mail": "a@example.org\nBcc: b@example.org"}, "mail", "no mail address"),
        ({"webhook": "https://hooks.example/x"}, "webhook", "MOTION_WEBHOOK_OPS_URL"),
        (OPS | {"when": "failed"}, "when", "'failure'?"),
        ({"when": "failure"}, "mail", "Give addresses"),
        ({"email": "a@example.org"}, "email", "'mail'?"),
    ],
)
def test_a_faulty_report_is_refused_at_its_key(report, key, message):
    serializer = ReportSerializer(data=report)
    assert not serializer.is_valid()
    keys, error = first_error(serializer.errors)
    assert keys == [key]
    assert message in error
