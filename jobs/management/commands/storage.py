from typing import Any

from django.core.management.base import CommandParser

from audit.commands import MotionCommand
from audit.errors import Refused
from jobs.storage import sharing


class Command(MotionCommand):
    help = "Say where logs and saved originals are kept, or move them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--switch", action="store_true", help="keep them where MOTION_STORAGE now says"
        )
        parser.add_argument(
            "--from", dest="folder", default="", help="copy them from this folder first"
        )
        parser.add_argument("--force", action="store_true", help="though originals are missing")

    def handle(self, *, switch: bool, folder: str, force: bool, **options: Any) -> None:
        if switch:
            self.say(f"Files copied: {sharing.switch(folder, force=force):,}")
        elif folder or force:
            raise Refused("--from and --force go with --switch.")
        sharing.require_shared()
        self.say(f"Logs and saved originals are in {sharing.place()}.")
