from contextlib import nullcontext

import pytest

from connectors.adapters.remote import RemoteAdapter
from connectors.conformance import CHECKS, Status, Subject
from tests.connectors.adapters.database.test_conformance import APPLICABLE, UNDECLARED, samples
from tests.servers.connector import ServedConnector

__all__ = ["samples"]
FILESYSTEM_LACKS = {"references", "cycles", "chains", "atomic", "snapshots", "versions"}
FILESYSTEM_LACKS |= {"chooses_ids", "unique_names", "lists"}


@pytest.fixture(scope="module")
def folder():
    with ServedConnector("filesystem", {"path": "/nowhere"}) as server:
        yield server


@pytest.fixture(scope="module")
def database():
    with ServedConnector("database", {"url": "sqlite:////nowhere"}) as server:
        yield server


def status_of(check, settings, *samples):
    result = check.run(Subject(RemoteAdapter, lambda: nullcontext(settings), *samples))
    if result.error:
        raise result.error
    return result.status


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_a_served_folder_conforms(check, folder, tmp_path):
    status = status_of(check, folder.point_at({"path": str(tmp_path / "root")}))
    applies = FILESYSTEM_LACKS.isdisjoint((check.needs, check.given))
    assert status == (Status.PASSED if applies else Status.SKIPPED)


@pytest.mark.parametrize("check", APPLICABLE, ids=str)
def test_a_served_database_conforms(check, database, sqlite, samples):
    settings = database.point_at({"url": sqlite().url, "create_tables": "true"})
    status = status_of(check, settings, samples)
    assert status == (Status.SKIPPED if check.needs in UNDECLARED else Status.PASSED)
