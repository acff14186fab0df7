"""Write a backup, while Motion may be running."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.utils import timezone

from audit.errors import Refused
from jobs.models import Execution
from jobs.pruning.operations import kept_away
from motion.backups import archive, manifest, tables
from motion.backups.manifest import Manifest
from motion.models import Installation


def back_up(path: Path, *, with_key: bool = True, overwrite: bool = False) -> Manifest:
    """It holds a generated key, which is nowhere else, and never one from the environment."""
    if path.exists() and not path.is_file():
        raise Refused(f"{path} is a folder, a pipe or a device. Name a file for the backup.")
    generated = not os.environ.get("MOTION_SECRET_KEY")
    with archive.writing(path, overwrite=overwrite) as writer, kept_away():
        with tables.snapshot():
            about = _manifest(settings.SECRET_KEY if with_key and generated else "")
            writer.add(manifest.NAME, json.dumps(asdict(about), indent=1).encode())
            # A session's key would let whoever reads the backup into the console.
            for table in sorted({*tables.names()} - {Session._meta.db_table}):
                for number, part in enumerate(tables.dump(table)):
                    writer.add(f"{manifest.TABLES}/{table}/{number}.jsonl", part)
        # Files are saved before the rows that name them, so all of those are there by now.
        for name in _stored(about.last_ids.get(Execution._meta.db_table, 0)):
            # Somebody may have deleted the execution meanwhile.
            with suppress(FileNotFoundError), default_storage.open(name) as file:
                writer.add_file(name, file, file.size)
    return about


def _manifest(secret_key: str) -> Manifest:
    return Manifest(
        format=manifest.FORMAT,
        version=version("motion-migrate"),
        taken_at=timezone.now().isoformat(),
        migrations=tables.migrations(),
        last_ids=tables.last_ids(),
        key_check=Installation.objects.get().key_check,
        secret_key=secret_key,
    )


def _stored(last_execution: int) -> Iterator[str]:
    for top in manifest.STORED:
        for folder in _listed(top)[0]:
            number = folder.partition("-")[0]
            if number.isdecimal() and int(number) <= last_execution:
                names = (f"{top}/{folder}/{name}" for name in _listed(f"{top}/{folder}")[1])
                # The others, such as .DS_Store, are not Motion's, and a restore would refuse them.
                yield from filter(manifest.MEMBER.fullmatch, names)


def _listed(folder: str) -> tuple[list[str], list[str]]:
    with suppress(FileNotFoundError):
        return default_storage.listdir(folder)
    return [], []
