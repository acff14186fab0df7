from tests.connectors.adapters.cmis.conftest import cmis
from tests.connectors.adapters.opentext.conftest import migration, server
from tests.jobs.conftest import engine, waits
from tests.jobs.proving.conftest import prove

__all__ = ["cmis", "engine", "migration", "prove", "server", "waits"]
