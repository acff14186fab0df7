"""Run `motion` as users do: in a process of its own, with a home of its own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress


class Motion:
    def __init__(self, home, cwd, forker=None):
        self.home, self.cwd, self._forker = home, cwd, forker
        self.env = os.environ | {"MOTION_HOME": str(home), "DATABASE_URL": ""}
        self._started = []

    def _arguments(self, arguments):
        return [sys.executable, "-m", "motion", *map(_text, arguments)]

    def __call__(self, *arguments, status=0, **options):
        if self._forker and self._forker.serves(self.env) and not options:
            result = self._forker.run([*map(_text, arguments)], self.cwd)
        else:
            options = {"env": self.env, "cwd": self.cwd, "stdin": subprocess.DEVNULL} | options
            result = subprocess.run(
                self._arguments(arguments), capture_output=True, text=True, timeout=300, **options
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def items(self, execution):
        lines = self("items", execution, "--format", "jsonl").stdout.splitlines()
        return {row["id"]: row for row in map(json.loads, lines)}

    def apply(self, text):
        (self.cwd / "project.yml").write_text(text)
        return self("apply", "project.yml")

    def start(self, *arguments, **options):
        options = {"env": self.env, "cwd": self.cwd, "stdin": subprocess.DEVNULL} | options
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        process = subprocess.Popen(self._arguments(arguments), start_new_session=True, **options)
        self._started.append(process)
        return process

    def end_processes(self):
        for process in self._started:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in filter(None, (process.stdout, process.stderr)):
                stream.close()


def _text(argument):
    return str(argument) if isinstance(argument, int) else os.fspath(argument)
