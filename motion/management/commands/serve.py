import signal
from typing import Any

from django.core.management.base import CommandParser
from django.db import connections

from audit.commands import MotionCommand
from motion.serving import administrator
from motion.serving.options import add_address, add_workers
from motion.serving.supervisor import supervise, until_stopped
from motion.serving.web import web_server


class Command(MotionCommand):
    help = "Serve the console, and run queued executions."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address(parser)
        add_workers(parser, least=0)

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        # The server comes first, so that a refused start does not use up the one password.
        with until_stopped(), web_server(host, port) as url:
            self.welcome(url)
            connections.close_all()
            if workers:
                supervise(workers)
            while True:
                signal.pause()

    def welcome(self, url: str) -> None:
        if password := administrator.create_first_administrator():
            self.say("Made an administrator. The password is shown only this once.")
            self.say(f"  Username: {administrator.NAME}")
            self.say(f"  Password: {password}")
        self.say("To reset a password, run: motion changepassword USERNAME")
        self.say(f"The console is at {url} until you stop it with Ctrl-C.")
        self.stdout.flush()
