"""An execution's log. Storages cannot append, so each flush is a file, and names sort by time."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import Error
from django.utils import timezone

from audit.commands import printable
from connectors import clock
from jobs.models import Execution

logger = logging.getLogger(__name__)


def _folder(execution: Execution) -> str:
    return f"logs/{execution.pk}-{execution.uid.hex[:8]}"


class Log:
    def __init__(self, execution: Execution) -> None:
        self.folder = _folder(execution)
        self.level = logging.getLevelNamesMapping()[execution.spec.log_level.upper()]
        self._lines: list[tuple[datetime, str]] = []

    def write(self, level: int, message: str, *, always: bool = False) -> None:
        if always or level >= self.level:
            line = f"{logging.getLevelName(level):7} {printable(message)}"
            self._lines.append((timezone.now(), line))

    def flush(self) -> None:
        if not self._lines:
            return
        lag = clock.lag()
        text = "".join(
            f"{(time + lag).isoformat(timespec='milliseconds')} {line}\n"
            for time, line in self._lines
        )
        name = f"{self.folder}/{timezone.now() + lag:%Y%m%dT%H%M%S%f}-{os.getpid()}.log"
        try:
            default_storage.save(name, ContentFile(text.encode()))
        except Error:
            raise
        except Exception as fault:  # Each storage class has errors of its own.
            logger.error("The storage did not take %s: %s\n%s", name, fault, text.rstrip())
        self._lines.clear()


def _files(execution: Execution) -> list[str]:
    with suppress(FileNotFoundError):
        folder = _folder(execution)
        return [f"{folder}/{name}" for name in sorted(default_storage.listdir(folder)[1])]
    return []


def read_log(execution: Execution) -> Iterator[str]:
    for name in _files(execution):
        with default_storage.open(name) as file:
            yield file.read().decode()


def log_deleter(execution: Execution) -> Callable[[], None]:
    """A function that deletes its log, for when the execution itself has gone."""
    folder, files = _folder(execution), _files(execution)

    def delete() -> None:
        for name in (*files, folder):
            default_storage.delete(name)

    return delete
