import pytest

from connectors.adapters.smb import SmbAdapter
from tests.connectors.adapters.storage.suite import Site
from tests.jobs.conftest import engine, waits  # noqa: F401


def opened(settings):
    return SmbAdapter(SmbAdapter.Settings.read(settings))


@pytest.fixture
def site(samba):
    return Site("smb", lambda: samba.settings(samba.new_folder()), samba)


@pytest.fixture
def share(samba, engine):  # noqa: F811
    """A function that makes a connector for a new folder of the share, and returns its path."""

    def connect(name, **settings):
        folder = samba.new_folder()
        engine.connect(name, "smb", **samba.settings(folder, **settings))
        return folder

    return connect
