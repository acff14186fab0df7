from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class MotionConfig(AppConfig):
    name = "motion"

    def ready(self) -> None:
        connection_created.connect(_switch_off_jit)


def _switch_off_jit(connection: Any, **details: Any) -> None:
    """PostgreSQL overrates a range of keys, and would compile a query that reads only a page."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")
