import pytest

from connectors.adapters.wagtail import recognising
from tests.jobs.conftest import engine  # noqa: F401


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(recognising, "QUIET", 0)
    monkeypatch.setattr("jobs.run.writer.back_off", lambda *arguments: None)
