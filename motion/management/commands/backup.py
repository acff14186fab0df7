from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from audit import outputs
from audit.commands import MotionCommand
from motion.backups.taking import back_up


class Command(MotionCommand):
    help = "Write Motion's database, logs and saved originals to one file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--without-key", action="store_true", help="leave the secret key out")
        outputs.add_overwrite(parser)

    def handle(self, *, file: Path, without_key: bool, overwrite: bool, **options: Any) -> None:
        about = back_up(file, with_key=not without_key, overwrite=overwrite)
        self.say(f"Wrote {file}, {file.stat().st_size:,} bytes.")
        if about.secret_key:
            self.say("It holds the secret key, and so your connectors' passwords. Keep it secret.")
        else:
            self.say("It does not hold the secret key, and is of no use without it. Keep that too.")
        if file.resolve().is_relative_to(settings.MOTION_HOME):
            self.remark("It is inside MOTION_HOME, and would be lost with that. Copy it elsewhere.")
