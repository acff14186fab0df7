from itertools import count

import pytest

from tests.connectors.adapters.database.driving import Db


@pytest.fixture
def sqlite(tmp_path):
    """A function that makes a SQLite database from a script. With none, there is no file yet."""
    numbers = count()

    def make(script=None):
        database = Db(f"sqlite:///{tmp_path}/{next(numbers)}.db")
        return database.run(script) if script else database

    return make


@pytest.fixture
def postgres(new_postgres):
    return lambda script=None: Db(new_postgres()).run(script or "SELECT 1")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.server)])
def database(request):
    """Each of the two functions above in turn."""
    return request.getfixturevalue(request.param)
