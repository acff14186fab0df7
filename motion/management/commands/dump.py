from typing import Any

from audit.commands import MotionCommand
from motion.projects.dumping import dump


class Command(MotionCommand):
    help = "Print the configuration as a project file, without secrets."

    def handle(self, **options: Any) -> None:
        self.stdout.write(dump())
