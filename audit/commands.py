"""What all of Motion's commands share: refusals, JSON output and the name of who is asking."""

import getpass
import json
import os
from typing import Any, TypeVar

from django.core.management.base import BaseCommand
from django.db.models import Model

from audit.actors import Actor, Channel, acting
from audit.errors import Refused, did_you_mean

M = TypeVar("M", bound=Model)
ATTENTION, REFUSED = 1, 2


def printable(text: str) -> str:
    """Keep users' text from forging a line or steering a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def named(model: type[M], name: str) -> M:
    objects = model._default_manager
    if found := objects.filter(name=printable(name)).first():
        return found
    hint = did_you_mean(name, objects.values_list("name", flat=True))
    raise Refused(f"Unknown {model._meta.verbose_name} {name!r}. {hint}")


def _account() -> Actor:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        name = f"uid {os.getuid()}"
    return Actor(printable(name), Channel.COMMAND.value)


class MotionCommand(BaseCommand):
    """`motion.cli` turns a Refused into its message and exit status 2."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def execute(self, *arguments: Any, **options: Any) -> Any:
        with acting(_account):
            return super().execute(*arguments, **options)

    def say(self, line: str = "") -> None:
        self.stdout.write(printable(line))

    def remark(self, line: str) -> None:
        """For people, on standard error, so that scripts can read standard output."""
        self.stderr.write(printable(line), style_func=str)

    def print_json(self, data: Any) -> None:
        self.stdout.write(json.dumps(data))
