"""Make Motion's own database ready before a command uses it."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder

from audit.errors import Refused
from connectors import secrets
from connectors.locks import exclusive
from motion.models import Installation


def prepare_database() -> None:
    """Create or upgrade the schema, and refuse half a restore or a wrong secret key."""
    with upgraded() as installation:
        if installation.restoring:
            raise Refused(
                "A restore into this installation was cut short. Run `motion restore FILE` again."
            )
    secrets.decrypt(installation.key_check)


@contextmanager
def upgraded() -> Iterator[Installation]:
    """No other command starts during the block."""
    # Connecting is inside the lock too: SQLite's switch to WAL does not wait for other processes.
    try:
        with exclusive("schema"):
            upgrade()
            yield Installation.objects.get_or_create(
                pk=1, defaults={"key_check": lambda: secrets.encrypt({})}
            )[0]
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        raise Refused(
            f"Cannot use Motion's own database: {cause}. Check MOTION_HOME and DATABASE_URL."
        ) from None


def upgrade() -> None:
    if _has_unapplied_migrations():
        call_command("migrate", verbosity=0, skip_checks=True)


def _has_unapplied_migrations() -> bool:
    """By file name, which is much quicker than loading them."""
    applied = MigrationRecorder(connection).applied_migrations()
    return any(
        (app.label, module.name) not in applied
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([f"{app.path}/migrations"])
    )
