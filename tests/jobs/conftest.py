import pytest

from connectors.models import Connector, connector
from connectors.registry import adapter_class
from jobs import operations
from jobs.models import Job
from jobs.run import foreground
from tests.jobs.memory import SYSTEMS, MemoryAdapter


class Crash(BaseException):
    """Stands for a killed process: nothing in the runner handles it."""


class Engine:
    """Runs the job `job` in this process, from the connector `source` to `target`."""

    def __init__(self):
        self.source, self.target = SYSTEMS["source"], SYSTEMS["target"]
        for name in ("source", "target"):
            Connector.objects.create(name=name, adapter="memory", settings={"system": name})

    def connect(self, name, adapter, **settings):
        settings = {k: str(v) if k == "path" else v for k, v in settings.items()}
        fields = {"adapter": adapter, "settings": settings}
        return Connector.objects.update_or_create(name=name, defaults=fields)[0]

    def job(self, name="job", source="source", target="target", **fields):
        ends = {"source": source, "target": target}
        fields |= {end: Connector.objects.get(name=value) for end, value in ends.items()}
        return Job.objects.update_or_create(name=name, defaults={"runners": 1} | fields)[0]

    def run(self, *, until="", scan=True, **fields):
        return foreground.run(operations.launch(self.job(**fields), until=until, scan=scan))

    def compute(self, **fields):
        return self.run(type="computation", **fields)

    def then(self, operation, execution, **options):
        execution.refresh_from_db()
        return foreground.run(operation(execution, **options))


def by_id(execution, field="status"):
    return dict(execution.items.values_list("source_id", field))


@pytest.fixture
def engine(db, monkeypatch, settings):
    SYSTEMS.clear()
    # In a long run its thread would wait a minute for the test's own transaction.
    settings.MOTION_LEASE_SECONDS = 36_000
    find = lambda name: MemoryAdapter if name == "memory" else adapter_class(name)  # noqa: E731
    monkeypatch.setattr(connector, "adapter_class", find)
    return Engine()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the engine would have slept."""
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    return slept


@pytest.fixture
def folders(engine, tmp_path):
    """Make `source` and `target` folders, and return their paths."""
    for name in ("source", "target"):
        engine.connect(name, "filesystem", path=tmp_path / name)
    (tmp_path / "source").mkdir()
    return tmp_path / "source", tmp_path / "target"
