import pytest

from tests.connectors.adapters.storage.suite import Site
from tests.jobs.conftest import engine, waits  # noqa: F401


@pytest.fixture
def site(openssh):
    return Site("sftp", lambda: openssh.settings(openssh.new_folder()), openssh)
