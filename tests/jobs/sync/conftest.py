from functools import partial

import pytest

from tests.connectors.adapters.database.conftest import database, postgres, sqlite  # noqa: F401


@pytest.fixture
def sync(engine):
    return partial(engine.run, type="sync")
