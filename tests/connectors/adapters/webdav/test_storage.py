from contextlib import ExitStack

import pytest

from connectors.adapters.webdav import WebdavAdapter
from tests.connectors.adapters.storage.suite import Site, StorageSuite


@pytest.fixture
def site(apache):
    with ExitStack() as stack:

        def new_root():
            share = stack.enter_context(apache.share())
            return WebdavAdapter.Settings.prepare(share.settings, share.folder)

        yield Site("webdav", new_root, apache)


class TestWebdav(StorageSuite):
    pass
