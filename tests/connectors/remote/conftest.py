from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from connectors.adapters.remote.line import Line
from connectors.conformance import file_samples
from connectors.description import Store
from connectors.remote.messages import Message
from connectors.writing import Transfer
from tests.connectors.adapters.database.conftest import database, postgres, sqlite
from tests.jobs.conftest import engine, waits
from tests.servers.connector import ServedConnector

__all__ = ["database", "engine", "postgres", "sqlite", "waits"]


def transfer(description=None, **fields):
    source = description or file_samples().description
    return Transfer("ab", datetime.now(UTC), source, Store("elsewhere"), **fields)


@pytest.fixture
def serve():
    """Takes what ServedConnector does. The server ends with the test."""
    with ExitStack() as stack:
        yield lambda *ends, **options: stack.enter_context(ServedConnector(*ends, **options))


@pytest.fixture
def traffic(monkeypatch):
    """Each exchange but `hold`: its method, path, and the bodies of request and reply."""
    exchanges, send = [], Line.send

    def recording(self, method, path, data=b"", media_type=""):
        reply = send(self, method, path, data, media_type)
        if not path.endswith("/hold"):
            request = Message.unpack(data, media_type).body if data else None
            exchanges.append((method, path, request, reply.body))
        return reply

    monkeypatch.setattr(Line, "send", recording)
    return exchanges


@pytest.fixture
def memory(engine, serve):
    """Serves the engine fixture's `target` system."""
    return lambda **options: serve("memory", {"system": "target"}, **options)
