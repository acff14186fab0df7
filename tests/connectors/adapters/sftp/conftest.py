import pytest

from connectors.adapters.sftp import SftpAdapter
from tests.connectors.adapters.storage.suite import Site
from tests.jobs.conftest import engine, waits  # noqa: F401


@pytest.fixture
def site(openssh):
    return Site("sftp", lambda: openssh.settings(openssh.new_folder()), openssh)


@pytest.fixture
def root(openssh):
    return openssh.new_folder()


@pytest.fixture
def ends(engine, openssh, root, tmp_path):  # noqa: F811
    """A folder on this machine and one on the server, as the connectors `local` and `server`."""
    engine.connect("local", "filesystem", path=tmp_path / "local")
    engine.connect("server", "sftp", **openssh.settings(root))
    return tmp_path / "local", root


def opened(settings):
    return SftpAdapter(SftpAdapter.Settings.read(settings))
