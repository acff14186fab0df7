"""Start `motion` once, as far as all commands start alike, and fork it for each command.

Starting takes longer than most commands do. Motion's own modules beyond `django.setup()` are left
to each command, so that one which forgets an import still fails.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

LIBRARIES = [
    *("clevercsv", "croniter", "httpx", "jsonpath", "lxml.html", "networkx", "openpyxl"),
    *("pathspec", "regex", "rest_framework.serializers", "rich.progress", "rich.table", "sqlglot"),
    *("sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite"),
    *("django.db.migrations.recorder", "django.db.models.sql.compiler", "yaml"),
]


class Forker:
    """It has read its settings, so it serves only commands that have the same environment."""

    def __init__(self, env, folder, modules=()):
        self._env, self._lock = _lasting(env), threading.Lock()
        self.outputs = [folder / "stdout", folder / "stderr"]
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, *modules],
            env=self._env,
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdout.readline(), "Motion does not start."

    def serves(self, env):
        return _lasting(env) == self._env

    def run(self, arguments, cwd):
        with self._lock:
            self.start(arguments, cwd)
            status, texts = self.wait(), map(Path.read_text, self.outputs)
            return subprocess.CompletedProcess(arguments, status, *texts)

    def start(self, arguments, cwd):
        """Returns the process id. Call `wait` before the next start."""
        order = json.dumps([arguments, cwd, self.outputs], default=os.fsdecode)
        print(order, file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())

    def wait(self):
        return int(self._process.stdout.readline())

    def close(self):
        self._process.communicate()


def _lasting(env):
    return {name: value for name, value in env.items() if name != "PYTEST_CURRENT_TEST"}


def _fork_for_each_order():
    """Returns, with the order, only in a child."""
    print("ready", flush=True)
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _end_at_once(statuses):
    """Taking the interpreter apart would copy every page that it shares with the forker."""
    for status in statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def main():
    statuses = []
    # First, so that it runs last.
    atexit.register(_end_at_once, statuses)
    from motion import cli

    gc.disable()
    cli._set_up_django()
    for name in [*LIBRARIES, *sys.argv[1:]]:
        import_module(name)
    gc.freeze()
    gc.enable()

    arguments, cwd, outputs = _fork_for_each_order()
    for descriptor, path in enumerate([os.devnull, *outputs]):
        with open(path, "wb" if descriptor else "rb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    sys.argv = ["motion", *arguments]
    signal.alarm(300)
    try:
        cli.main()
    except SystemExit as end:
        statuses += [end.code] if isinstance(end.code, int) else []
        raise
    statuses.append(0)


if __name__ == "__main__":
    main()
