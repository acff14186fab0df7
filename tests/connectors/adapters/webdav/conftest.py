from contextlib import ExitStack

import pytest

from connectors.adapters.webdav import WebdavAdapter
from tests.jobs.conftest import engine
from tests.servers.proxy import Proxy

__all__ = ["engine"]


@pytest.fixture
def share(apache):
    with apache.share() as share:
        yield share


@pytest.fixture
def proxy(share):
    """Stands in front of the share, whose `url` then leads through it."""
    with Proxy(share.url) as proxy:
        share.url = proxy.url + proxy.target.path
        yield proxy


@pytest.fixture
def dav(share):
    """A function that opens the share, with any other settings."""
    with ExitStack() as stack:

        def open(**settings):
            form = WebdavAdapter.Settings
            typed = form.prepare(share.settings | settings, share.folder)
            return stack.enter_context(WebdavAdapter(form.read(typed)))

        yield open


@pytest.fixture
def upload(engine, share, tmp_path):
    """A function that copies `tmp_path/source` to the share, and gives the execution."""

    def run(settings=(), **job):
        typed = WebdavAdapter.Settings.prepare(share.settings | dict(settings), tmp_path)
        engine.connect("source", "filesystem", path=tmp_path / "source")
        engine.connect("target", "webdav", **typed)
        return engine.run(**job)

    return run
