import pytest

from tests.jobs.conftest import engine  # noqa: F401


@pytest.fixture(autouse=True)
def _own_cache(settings, tmp_path):
    settings.MOTION_HOME = tmp_path / "home"
    settings.MOTION_HOME.mkdir()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "package"
