from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser

from audit.commands import named
from connectors.locks import exclusive
from jobs import operations
from jobs.management.base import ExecutionCommand
from jobs.models import Execution, Job
from jobs.reset import prepare_reset
from motion.demo.installing import install
from motion.serving.options import add_address, add_workers


class Command(ExecutionCommand):
    help = "Build a sample site, migrate it, and serve the console."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--no-serve", action="store_true", help="stop after the result")
        add_address(parser)
        add_workers(parser, least=0)

    def handle(self, *, no_serve: bool, host: str, port: int, workers: int, **options: Any) -> None:
        with exclusive("demo"):
            project = install(settings.MOTION_HOME / "demo")
        self.say(f"The sample has two sites, Travel and Kitchen. Its project file is {project}")

        self.step("1. Export Travel, with all that it requires, to an offline archive")
        self.run("demo-export")
        self.step("2. Import the archive into a second database")
        imported = self.run("demo-import")
        self.step("3. Read that database back, and compare it with what was written")
        self.finish(operations.verify(imported), json=False)

        self.step(f"All {imported.total} items are in {project.with_name('target.db')}")
        self.say(f"List them with: motion items {imported.pk}")
        if not no_serve:
            self.say()
            call_command("serve", host=host, port=port, workers=workers)

    def step(self, title: str) -> None:
        self.say()
        self.say(title)
        self.stdout.flush()

    def run(self, name: str) -> Execution:
        job = named(Job, name)
        # An earlier demo's files may have been deleted, and links to them would stop this one.
        prepare_reset(job).apply()
        execution = operations.launch(job)
        self.finish(execution, json=False)
        return execution
