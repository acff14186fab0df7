"""What all rounds share: two disks, a PostgreSQL, and processes to fork commands from."""

import os
import shutil
import time
from contextlib import ExitStack, closing, suppress

import psutil

from tests.chaos import disks
from tests.chaos.comparing import Failure
from tests.chaos.postgres import Line, Postgres
from tests.forking import Forker

_PRELOADED = [
    *("connectors.adapters.database", "connectors.adapters.filesystem", "django_q.tasks"),
    *("jobs.management.commands.run", "jobs.management.commands.undo", "jobs.sync.phases"),
    *("jobs.undo.phases", "motion.management.commands.apply", "motion.startup", "psycopg"),
    "sqlalchemy.dialects.postgresql.psycopg",
]
_HANG_SECONDS = 90


def until(condition, what, pause=0.01):
    deadline = time.monotonic() + _HANG_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"Waited {_HANG_SECONDS} s for {what}.")
        time.sleep(pause)
    return result


def lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    def __init__(self, forker, arguments, cwd):
        self._forker, self.arguments, self.status, self.process = forker, arguments, None, None
        for output in forker.outputs:
            output.write_text("")
        with suppress(psutil.NoSuchProcess):
            self.process = psutil.Process(forker.start([*map(str, arguments)], cwd))

    @property
    def running(self):
        if self.status is None and not (self.process and lives(self.process)):
            self.status = self._forker.wait()
        return self.status is None

    @property
    def output(self):
        return "".join(output.read_text() for output in self._forker.outputs)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)] if self.running else []
        return []

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.wait()

    def wait(self):
        until(lambda: not self.running, f"motion {self.arguments[0]} to end")


class Site(ExitStack):
    def __init__(self, folder, *, small_disks):
        super().__init__()
        self.folder, self.small_disks, self._forkers = folder, small_disks, {}
        self.home_disk, self.target_disk = folder / "home_disk", folder / "target_disk"
        self.home, self.work = self.home_disk / "home", folder / "work"
        self.target = self.target_disk / "target"

    def open(self):
        self.folder.chmod(0o755)
        self.postgres = self.enter_context(Postgres(self.folder / "postgres"))
        for disk in (self.home_disk, self.target_disk):
            disk.mkdir()
            if self.small_disks:
                self.enter_context(disks.mounted(disk))
            self.postgres.use_disk(disk)
        self.own_line = self.enter_context(Line(self.postgres.port))
        self.ends_line = self.enter_context(Line(self.postgres.port))

    def renew(self, own):
        """Empty folders, and an installation that has nothing but its schema."""
        for folder in (self.home, self.work, self.target):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        template = self.folder / f"template-{own}"
        if not template.exists():
            self._make_template(own, template)
        shutil.copytree(template, self.home, dirs_exist_ok=True)
        if own == "postgresql":
            self.postgres.renew("own", disk=self.home_disk, template="prepared")

    def own_url(self, own):
        return (
            f"sqlite:///{self.home}/motion.sqlite3" if own == "sqlite" else self.postgres.url("own")
        )

    def start(self, own, *arguments):
        # A forker runs one command at a time, so the workers have their own.
        name = f"{own}-{'workers' if arguments[0] == 'worker' else 'commands'}"
        if name not in self._forkers:
            (self.folder / name).mkdir()
            forker = Forker(self._environment(own), self.folder / name, _PRELOADED)
            self._forkers[name] = self.enter_context(closing(forker))
        return Command(self._forkers[name], arguments, self.work)

    def _environment(self, own):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MOTION_")}
        return inherited | {
            "MOTION_HOME": str(self.home),
            "DATABASE_URL": "" if own == "sqlite" else self.postgres.url("own", self.own_line),
            "MOTION_SECRET_KEY": "the same in all rounds",
            "MOTION_LEASE_SECONDS": "3",
        }

    def _make_template(self, own, template):
        if own == "postgresql":
            self.postgres.renew("own")
        command = self.start(own, "dump")
        command.wait()
        assert command.status == 0, command.output
        shutil.copytree(self.home, template)
        if own == "postgresql":
            self.postgres.renew("prepared", template="own")
