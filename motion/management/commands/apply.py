from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from motion.projects.applying import apply


class Command(MotionCommand):
    help = "Create or revise what a project file describes, all or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        for line in apply(file):
            self.say(line)
