from email.message import EmailMessage
from email.policy import SMTP

import pytest

from connectors import scanning
from connectors.adapters.imap import ImapAdapter
from connectors.models import Connector
from tests.jobs.conftest import engine, waits

__all__ = ["engine", "waits"]


def mail(subject, answers="", attachment=None):
    """Its Message-ID is made of its subject, and it answers the messages of these subjects."""
    message = EmailMessage(SMTP)
    message["From"], message["To"] = "Ann <ann@example.com>", "bob@example.com"
    message["Date"], message["Subject"] = "Fri, 01 Mar 2024 09:30:00 +0100", subject
    message["Message-ID"] = f"<{subject}@example.com>"
    if answers:
        message["References"] = " ".join(f"<{each}@example.com>" for each in answers.split())
    message.set_content(f"About {subject}.")
    if attachment is not None:
        message.add_attachment(attachment, "application", "pdf", filename="plan.pdf")
    return message.as_bytes()


def opened(account, **settings):
    return ImapAdapter(ImapAdapter.Settings.read(account.settings | settings))


def scan():
    connector = Connector.objects.get(name="source")
    with connector.open() as source:
        return scanning.scan(scanning.catalog_of(connector), source)


def subjects(folder):
    """What a target holds: the folder and the subject of each message, in order."""
    files = (path.relative_to(folder) for path in folder.rglob("*.eml"))
    return sorted(str(path.parent / path.name.split()[2]) for path in files)


@pytest.fixture
def account(dovecot):
    dovecot.start()
    return dovecot.account()


@pytest.fixture
def target(engine, account, tmp_path):
    """Jobs go from the account to this folder."""
    engine.connect("source", "imap", **account.settings)
    engine.connect("target", "filesystem", path=tmp_path / "target")
    return tmp_path / "target"
