from urllib.parse import quote

import pytest

from connectors import selftest
from connectors.adapters.imap import ImapAdapter, fetching
from connectors.adapters.imap.session import Session
from connectors.errors import Away, Refused, Stop
from jobs import operations
from tests.connectors.adapters.imap.conftest import mail, opened, subjects
from tests.jobs.conftest import by_id
from tests.servers.certificates import certificates
from tests.servers.dovecot import PASSWORD, TOKEN, Dovecot

ALL = [f"INBOX/{subject}" for subject in "abcd"]


def check(account, **settings):
    with opened(account, **settings) as source:
        return source.check()


def refusal(account, **settings):
    with pytest.raises(Stop) as caught:
        check(account, **settings)
    assert not isinstance(caught.value, Away)
    return str(caught.value)


def test_tls_and_starttls_are_verified(dovecot, account, tmp_path):
    stranger = str(certificates(tmp_path).ca_file)
    for url in account.settings["url"], f"imap://127.0.0.1:{dovecot.port}":
        assert check(account, url=url).endswith("in 1 folder")
        assert "`ca_file`" in refusal(account, url=url, ca_file=stranger, allow_plaintext=True)
        assert "mismatch" in refusal(account, url=url.replace("127.0.0.1", "localhost"))
    assert "Check the port" in refusal(account, url=f"imaps://127.0.0.1:{dovecot.port}")
    assert "Cannot read" in refusal(account, ca_file=str(tmp_path / "none"))


@pytest.mark.server
def test_a_password_goes_in_clear_only_on_request():
    with Dovecot(tls=False) as server:
        account, url = server.account(), f"imap://127.0.0.1:{server.port}"
        assert "`allow_plaintext`" in refusal(account, url=url)
        assert not list(account.home.glob("rawlog/*"))
        assert check(account, url=url, allow_plaintext=True)


def test_a_token_signs_in_and_a_wrong_secret_stops(account):
    assert check(account, password="", token=TOKEN)
    for secret in {"password": "s3cret"}, {"password": "", "token": "s3cret"}:
        message = refusal(account, **secret)
        assert "Authentication failed" in message
        assert f"`{list(secret)[-1]}`" in message
        assert "s3cret" not in message


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"url": "https://mail.test"}, "Expected a URL"),
        ({"url": "imaps://ann:s3cret/x@mail.test"}, "%2F"),
        ({"url": "imaps://ann:s3cret@mail.test"}, "settings of their own"),
        ({"password": ""}, "either"),
        ({"token": "t"}, "either"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, fault):
    good = {"url": "imaps://mail.test", "username": "ann", "password": "s3cret"}
    with pytest.raises(Refused, match=fault) as caught:
        ImapAdapter.Settings.read(good | settings)
    assert "s3cret" not in str(caught.value)


def test_a_frozen_server_is_away(dovecot, account):
    with opened(account, timeout=1) as source:
        source.check()
        with dovecot.frozen(), pytest.raises(Away, match="timed out"):
            source.check()


@pytest.fixture
def outage(dovecot, account, monkeypatch):
    """Four messages, and the server stops in the middle of the third."""
    with account.owner() as owner:
        for subject in "abcd":
            owner.add("INBOX", mail(subject))
    monkeypatch.setattr(fetching, "PIECE", 200)
    fetch, stops = Session.fetch, []

    def stopping(session, name, validity, uids, fields):
        if uids == "3" and "<200." in fields and not stops:
            stops.append(dovecot.stop())
        return fetch(session, name, validity, uids, fields)

    monkeypatch.setattr(Session, "fetch", stopping)
    yield
    dovecot.start()
    assert stops


def test_a_server_that_comes_back_costs_nothing(dovecot, outage, engine, target, monkeypatch):
    monkeypatch.setattr("jobs.run.waiting.Patience.wait", lambda *_: dovecot.start())

    assert engine.run().status == "completed"

    assert subjects(target) == ALL
    assert sorted(path.read_bytes() for path in target.glob("*/*")) == list(map(mail, "abcd"))


def test_a_server_that_stays_away_stops_the_execution(dovecot, outage, engine, target):
    execution = engine.run(patience=0)

    assert execution.status == "failed"
    assert f"The mail server 127.0.0.1:{dovecot.tls_port} gave no answer" in execution.error
    assert "failed" not in by_id(execution).values()
    dovecot.start()
    assert engine.then(operations.resume, execution).status == "completed"
    assert subjects(target) == ALL


def test_the_self_test_passes(engine, account):
    with account.owner() as owner:
        owner.add("INBOX", mail("a"))
    assert selftest.run(engine.connect("mail", "imap", **account.settings)).status == "passed"


def test_the_command_copies_a_folder(dovecot, account, motion, tmp_path):
    with account.owner() as owner:
        owner.do("CREATE", "Entwürfe #1")
        owner.add("Entwürfe #1", mail("a"))
    server = f"127.0.0.1:{dovecot.port}"
    url = f"imap://{account.name}:{quote(PASSWORD, safe='')}@{server}/Entwürfe #1"
    assert "not trusted" in motion("copy", url, "out", status=2).stderr
    motion.env = motion.env | {"SSL_CERT_FILE": str(dovecot.ca_file), "IMAP_TOKEN": TOKEN}

    motion("copy", f"imap://{account.name}@{server}/Entwürfe #1", "out")

    assert subjects(tmp_path / "out") == ["a"]
