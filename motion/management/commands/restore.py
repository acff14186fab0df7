from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from motion.backups import restoring


class Command(MotionCommand):
    help = "Fill an empty installation from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--check", action="store_true", help="only check the file and its key")
        parser.add_argument(
            "--nothing-since",
            action="store_true",
            help="no execution has run since the backup, as in a planned move",
        )

    def handle(self, *, file: Path, check: bool, nothing_since: bool, **options: Any) -> None:
        if check:
            about, size = restoring.check(file)
            self.say(f"{file} is whole. Motion {about.version} took it at {about.taken_at}.")
            return self.say(f"It unpacks to {size:,} bytes.")
        for line in restoring.restore(file, nothing_since=nothing_since):
            self.say(line)
        return None
