"""Fill an empty installation from a backup. It is marked meanwhile, so that no command uses it."""

import json
import os
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from audit import limits, revisions
from audit.errors import Refused
from audit.flushing import flush
from audit.models import Revision
from connectors import secrets
from jobs.models import Cluster, Execution
from jobs.restored import settling
from jobs.storage.sharing import require_shared
from motion import startup
from motion.backups import archive, manifest, tables
from motion.backups.manifest import Manifest
from motion.backups.room import Room
from motion.home import replace_key
from motion.models import Installation

_ELSEWHERE = "Restore into a new MOTION_HOME, or with PostgreSQL into a new database."


def check(path: Path, room: Room | None = None) -> tuple[Manifest, int]:
    """Read it all, and refuse a backup that could not be restored. Also gives its size unpacked."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise Refused(f"Cannot read {path}. Name a file that `motion backup` wrote.")
    with archive.reading(path) as members:
        name, total, content = next(members, ("", 0, None))
        if not (content and name == manifest.NAME):
            raise archive.damaged(path)
        text = content.read(limits.FILE_BYTES)
        for name, size, _ in members:
            if not manifest.MEMBER.fullmatch(name):
                raise archive.damaged(path)
            total += size
            if room and name.startswith(manifest.TABLES):
                room.for_rows(size)
            elif room:
                room.for_file(name, size)
    try:
        record = json.loads(text)
        _require_known(record)
        about = Manifest(**record)
    except (ValueError, TypeError, KeyError):
        raise archive.damaged(path) from None
    _key_for(about)
    return about, total


def _require_known(record: dict[str, Any]) -> None:
    known = MigrationLoader(None).disk_migrations
    if record["format"] > manifest.FORMAT or {*map(tuple, record["migrations"])} - known.keys():
        raise Refused(
            f"That backup is from Motion {record['version']}, and has newer data than this Motion "
            f"{version('motion-migrate')} knows. Upgrade Motion and its dependencies first."
        )


def _key_for(about: Manifest) -> str:
    given = os.environ.get("MOTION_SECRET_KEY")
    key = given or about.secret_key or settings.SECRET_KEY
    if secrets.opens(about.key_check, key):
        return key
    if about.secret_key:
        raise Refused("MOTION_SECRET_KEY is not this backup's key. Unset it: the backup has that.")
    raise Refused(
        "That backup does not hold its secret key, and this is another. Set MOTION_SECRET_KEY to "
        "the key of the installation that made it."
    )


def restore(path: Path, *, nothing_since: bool = False) -> list[str]:
    """Returns what a person should know. After a kill, it can be called again.

    With `nothing_since`, no execution has run since the backup, so its links are the truth.
    """
    about, _ = check(path, Room())
    taken_at, key = datetime.fromisoformat(about.taken_at), _key_for(about)
    lines = [f"Restored the backup of {taken_at:%Y-%m-%d %H:%M} UTC, from Motion {about.version}."]
    with startup.upgraded() as installation:
        require_shared()
        with transaction.atomic():
            if not installation.restoring:
                _require_empty()
            Installation.objects.update(restoring=True)
        with transaction.atomic():
            tables.clear()
        _go_back_to(about.migrations)
        _load(path, about)
        if key != settings.SECRET_KEY:
            replace_key(settings.MOTION_HOME, key)
            flush(settings.MOTION_HOME)
        startup.upgrade()
        with transaction.atomic():
            settling.forget_processes()
            if not nothing_since:
                lines += settling.expect_lost_executions(taken_at)
            changes = {"backup": [None, about.taken_at], "nothing since": [None, nothing_since]}
            revisions.record(installation, "Restore", Revision.Type.CHANGED, changes)
            Installation.objects.update(key_check=about.key_check, restoring=False)
    return lines


def _require_empty() -> None:
    if running := Execution.objects.filter(status__in=Execution.ACTIVE).first():
        raise Refused(f"Execution {running.pk} has not ended in this installation. {_ELSEWHERE}")
    if Cluster.objects.alive().exists():
        raise Refused("This installation's workers are running. Stop them first.")
    # All configuration leaves a revision.
    if Revision.objects.exists() or User.objects.exists():
        raise Refused(f"This installation is not empty, and nothing is overwritten. {_ELSEWHERE}")


def _go_back_to(migrations: list[tuple[str, str]]) -> None:
    """Give the empty tables the shape of an older backup's. Its rows are upgraded later."""
    theirs = {(app, name) for app, name in migrations}
    if newer := set(tables.migrations()) - theirs:
        apps = sorted({app for app, _ in newer})
        last = [max((n for a, n in theirs if a == app), default=None) for app in apps]
        MigrationExecutor(connection).migrate(list(zip(apps, last, strict=True)))


def _load(path: Path, about: Manifest) -> None:
    with transaction.atomic(), archive.reading(path) as members:
        for name, size, content in members:
            top, _, rest = name.partition("/")
            if top == manifest.TABLES:
                tables.load(rest.partition("/")[0], content.read())
            # The storage may have outlived the database. Names are never used twice.
            elif top in manifest.STORED and not _is_stored(name, size):
                default_storage.delete(name)
                file = File(content, name)
                file.size = size
                default_storage.save(name, file)
        tables.continue_after(about.last_ids)
    os.sync()


def _is_stored(name: str, size: int) -> bool:
    return default_storage.exists(name) and default_storage.size(name) >= size
