from contextlib import ExitStack
from dataclasses import replace

import pytest

from connectors.adapters.webdav import WebdavAdapter
from connectors.conformance import file_samples
from tests.connectors.adapters.storage.suite import Site, StorageSuite


@pytest.fixture
def site(apache):
    with ExitStack() as stack:

        def new_root():
            share = stack.enter_context(apache.share())
            return WebdavAdapter.Settings.prepare(share.settings, share.folder)

        yield Site("webdav", new_root, apache)


class TestWebdav(StorageSuite):
    def samples(self, adapter):
        """A name costs requests in every check, so `test_writing` tries the others once."""
        return replace(super().samples(adapter), items=file_samples(["café #1 50%?"]).items)
