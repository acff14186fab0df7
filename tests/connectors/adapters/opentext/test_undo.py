import pytest

from connectors.adapters.opentext.session import Session
from jobs import operations
from tests.connectors.adapters.opentext.driving import errors_of, settings_of
from tests.doubles.opentext import ContentServer
from tests.jobs.conftest import Crash


def test_an_undo_killed_between_a_documents_versions_goes_on(migration, server, monkeypatch):
    def crashing(session, method, path, **content):
        reply = request(session, method, path, **content)
        if method == "DELETE":
            raise Crash
        return reply

    with ContentServer() as old:
        document = old.add("/a.txt", b"1", b"2")
        migration.read_from("opentext", **settings_of(old))
        migration.run()
        old.add_version(document, b"3"), old.add_version(document, b"4")
        old.move(document, old.root, "b.txt")
        delta = migration.run()

    request = Session.request
    with monkeypatch.context() as patch:
        patch.setattr(Session, "request", crashing)
        with pytest.raises(Crash):
            migration.undo(delta)
    # It is neither as the delta left it, nor as it was before.
    assert server.tree() == {"/b.txt": [b"1", b"2", b"3"]}

    resumed = migration.engine.then(operations.resume, delta.job.executions.latest("pk"))
    assert (resumed.status, errors_of(resumed)) == ("completed", {})
    assert server.tree() == {"/a.txt": [b"1", b"2"]}
