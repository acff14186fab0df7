import pytest

from tests.connectors.adapters.opentext.driving import Migration
from tests.doubles.opentext import ContentServer
from tests.jobs.conftest import engine, waits

__all__ = ["engine", "waits"]


@pytest.fixture
def server():
    with ContentServer() as server:
        yield server


@pytest.fixture
def migration(engine, server, tmp_path, waits):
    return Migration(engine, server, tmp_path)
