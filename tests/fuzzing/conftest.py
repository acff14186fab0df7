from tests.connectors.clauses.conftest import site
from tests.jobs.conftest import engine

__all__ = ["engine", "site"]
