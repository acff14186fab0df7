from functools import partial

import pytest

from jobs.undo import operations
from tests.connectors.adapters.database.conftest import database, postgres, sqlite  # noqa: F401
from tests.trees import make_tree


@pytest.fixture
def sync(engine):
    return partial(engine.run, type="sync", allow_deletes=1000)


@pytest.fixture
def undo(engine):
    return partial(engine.then, operations.undo)


@pytest.fixture
def synced(folders, sync):
    """Both folders, after a first sync."""
    make_tree(folders[0], {"a": "one", "b": "two", "d/c": "three"})
    sync()
    return folders
