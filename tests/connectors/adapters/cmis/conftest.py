import os
from contextlib import ExitStack

import pytest

from tests.doubles.cmis import Cmis
from tests.jobs.conftest import engine, waits

__all__ = ["engine", "waits"]

PRODUCTS = ("alfresco", "nuxeo", "standard")
# Otherwise the products take turns, on few items: all checks on all of them take minutes.
IS_THOROUGH = bool(os.environ.get("MOTION_TEST_ALL_PRODUCTS"))


@pytest.fixture
def cmis(engine, waits):
    """A function that starts a repository as the connector `name`, whose root is /Library."""
    with ExitStack() as stack:

        def start(name, product="standard", page=100, **settings):
            server = stack.enter_context(Cmis(product, page))
            if name == "source":
                server.repository.add("/Library")
            engine.connect(name, "cmis", **server.settings | {"root": "/Library"} | settings)
            return server

        yield start
