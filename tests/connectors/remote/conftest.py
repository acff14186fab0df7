from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from connectors.conformance import file_samples
from connectors.description import Store
from connectors.writing import Transfer
from tests.connectors.adapters.database.conftest import sqlite
from tests.jobs.conftest import engine, waits
from tests.servers.connector import ServedConnector

__all__ = ["engine", "sqlite", "waits"]


def transfer(description=None, **fields):
    source = description or file_samples().description
    return Transfer("ab", datetime.now(UTC), source, Store("elsewhere"), **fields)


@pytest.fixture
def serve():
    """Takes what ServedConnector does. The server ends with the test."""
    with ExitStack() as stack:
        yield lambda *ends, **options: stack.enter_context(ServedConnector(*ends, **options))
