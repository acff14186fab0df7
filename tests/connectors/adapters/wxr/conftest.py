import pytest

from tests.connectors.adapters.wxr.exports import Scanned, xml
from tests.jobs.conftest import engine  # noqa: F401


@pytest.fixture
def path(tmp_path):
    return tmp_path / "export.xml"


@pytest.fixture
def scan(path):
    """A function that writes records to `path` as an export, and scans it."""

    def scan(*records, **settings):
        path.write_bytes(xml(*records).encode())
        return Scanned(path, **settings)

    return scan
