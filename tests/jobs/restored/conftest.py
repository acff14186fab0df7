import pytest

from motion.backups import restoring, tables, taking
from motion.startup import prepare_database
from tests.connectors.adapters.database.conftest import database, postgres, sqlite  # noqa: F401
from tests.connectors.adapters.wordpress.conftest import known_sites  # noqa: F401
from tests.jobs.repositories import repositories  # noqa: F401
from tests.jobs.sync.conftest import sync  # noqa: F401
from tests.jobs.websites import sites  # noqa: F401


class Backup:
    def __init__(self, path):
        self.path = path

    def take(self):
        prepare_database()
        taking.back_up(self.path, overwrite=True)

    def restore(self, **options):
        """All that Motion has recorded since is lost."""
        tables.clear()
        return restoring.restore(self.path, **options)


@pytest.fixture
def backup(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)
    return Backup(tmp_path / "backup.tar.gz")
