from dataclasses import replace
from itertools import count

import pytest

from audit.roles import Role
from connectors import selftest
from connectors.conformance import CHECKS
from connectors.errors import Refused, Stop
from connectors.item import Attachment, Item
from connectors.models import Connector, SelfTest
from tests.api.conftest import Api
from tests.console.conftest import Console
from tests.jobs.conftest import engine
from tests.jobs.repositories import REPOSITORIES, RepositoryAdapter, repositories
from tests.trees import make_tree, snapshot

__all__ = ["engine", "repositories"]


@pytest.fixture
def target(repositories, monkeypatch):
    monkeypatch.setattr(selftest, "CHECKS", [CHECKS[0], CHECKS[-1]])
    return Connector.objects.get(name="target")


def failing(fault):
    def method(*arguments):
        raise fault

    return method


def test_the_command_checks_a_folder_and_leaves_it_as_it_was(motion):
    share = make_tree(motion.cwd / "share", {"a/b.txt": "b"})
    before = snapshot(share)
    motion.apply(
        "connectors:\n"
        "  share: {adapter: filesystem, path: share, include: '*.txt'}\n"
        "  locked: {adapter: filesystem, path: share, read_only: true}\n"
        "  absent: {adapter: filesystem, path: absent}\n"
    )
    assert "passed   items come back as written" in motion("selftest", "share").stdout
    read = motion.json("selftest", "locked")
    assert read["counts"] == {"passed": sum(not check.writes for check in CHECKS)}
    assert snapshot(share) == before
    motion("selftest", "absent", status=2)


def test_the_scratch_folder_goes_after_an_interrupt_or_else_next_time(target, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(RepositoryAdapter, "write", failing(KeyboardInterrupt()))
        with pytest.raises(KeyboardInterrupt):
            selftest.run(target)
    assert (set(REPOSITORIES), SelfTest.objects.get().status) == ({"source", "target"}, "failed")

    with monkeypatch.context() as patch:
        patch.setattr(RepositoryAdapter, "remove_scratch", failing(Stop("It is locked.")))
        record = selftest.run(target)
    assert (record.status, record.counts) == ("failed", {"passed": 2})
    assert f"{record.scratch} may be left" in record.error
    assert selftest.run(target).status == "passed"
    assert set(REPOSITORIES) == {"source", "target"}


def test_an_account_that_may_not_write_is_told_what_to_do(target, monkeypatch):
    monkeypatch.setattr(RepositoryAdapter, "make_scratch", failing(Stop("Forbidden.")))
    with pytest.raises(Refused, match=r"Forbidden\. A `read_only` connector"):
        selftest.run(target)


def test_the_reading_checks_end_on_an_endless_system(repositories, monkeypatch):
    def scan(self):
        return (Item(str(number), "document", "a", "1") for number in count())

    def read(self, items):
        endless = Attachment("content", lambda: iter(lambda: b"x" * 999, None))
        return [replace(item, attachments=[endless]) for item in items]

    monkeypatch.setattr("connectors.conformance.glimpse._MOST_BYTES", 2000)
    for name, method in {"scan": scan, "read": read, "samples": lambda self: None}.items():
        monkeypatch.setattr(RepositoryAdapter, name, method)
    record = selftest.run(Connector.objects.get(name="source"))
    assert (record.status, "no scratch place" in record.scope) == ("passed", True)


def test_console_and_api_queue_it_and_show_what_failed(target, monkeypatch):
    api, console = Api("bo", Role.ADMINISTRATOR), Console("ada", Role.ADMINISTRATOR)
    url = f"connectors/{target.pk}/selftest/"
    api.get(url, 404)
    assert api.post(url, 202)["status"] == "queued"
    assert "waits for a worker" in console.post("connectors_connector_start_selftest", target.pk)
    target.secrets = {"name": "target"}
    target.save()
    monkeypatch.setattr(RepositoryAdapter, "write", failing(KeyError("<b>target")))
    selftest.run_queued(target.pk)
    assert api.get(url)["counts"] == {"failed": 2}
    assert "&lt;b&gt;(hidden)" in console.text("connectors_connector_selftest", target.pk)
