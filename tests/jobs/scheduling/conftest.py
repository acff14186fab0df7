from datetime import UTC, datetime

import pytest
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from jobs.run import background


class Workers:
    """Stands for a cluster, at the time of day that a test sets."""

    def __init__(self):
        self.set("01:00")

    def set(self, clock, day=1):
        hour, minute = map(int, clock.split(":"))
        self.now = datetime(2020, 6, day, hour, minute, tzinfo=UTC)

    def tick(self, clock, day=1):
        self.set(clock, day)
        background.tick()

    def turn(self):
        row = OrmQ.objects.earliest("pk")
        row.delete()
        import_string(row.task["func"])(*row.task["args"])

    def work(self):
        while OrmQ.objects.exists():
            self.turn()

    def at(self, clock, day=1):
        self.tick(clock, day)
        self.work()


@pytest.fixture
def workers(transactional_db, engine, monkeypatch):
    engine.source.put("a", "1")
    workers = Workers()
    monkeypatch.setattr(timezone, "now", lambda: workers.now)
    # A default holds the function itself.
    for model, names in _STAMPED.items():
        for name in names:
            field = import_string(model)._meta.get_field(name)
            monkeypatch.setitem(field.__dict__, "_get_default", timezone.now)
    return workers


_STAMPED = {
    "jobs.models.Execution": ["created_at", "requested_at"],
    "jobs.models.schedule.Delivery": ["created_at", "due_at"],
}
