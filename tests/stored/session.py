"""Run commands on a fixture wherever it is unpacked, in one process.

Links are bound to paths and inodes. Here the adapters report the same ones in any folder.
"""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from connectors.description import Store

ROOT = Path(__file__).resolve().parents[2]


class Session:
    def __init__(self, folder, **variables):
        env = {name: value for name, value in os.environ.items() if not name.startswith("MOTION_")}
        env |= {"MOTION_HOME": str(folder / "home"), "DATABASE_URL": "", "FIXTURE": str(folder)}
        env |= {"LOGNAME": "operator", "PYTHONPATH": str(ROOT)} | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__], env=env, cwd=folder, **pipes
        )

    def __call__(self, line):
        """What the command prints."""
        print(line, file=self.process.stdin, flush=True)
        status, output, errors = json.loads(self.process.stdout.readline())
        assert status == 0, output + errors
        return output

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.communicate()


def _make_portable(adapter):
    store, folder = adapter.store, os.environ["FIXTURE"]

    def portable(self):
        real = store(self)
        location, path = (each.replace(folder, "/fixture") for each in (real.location, real.path))
        return Store(location, real.instance and "1", "all", path)

    adapter.store = portable


def _serve():
    import django

    from motion import cli

    os.environ["DJANGO_SETTINGS_MODULE"] = "motion.settings"
    django.setup()
    from connectors.registry import adapter_class

    for name in ("database", "offline"):
        _make_portable(adapter_class(name))
    for line in sys.stdin:
        sys.argv[1:], status = line.split(), 0
        output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        with redirect_stdout(output), redirect_stderr(io.StringIO()) as errors:
            try:
                cli.main()
            except SystemExit as exit:
                status = exit.code
        print(
            json.dumps([status, output.buffer.getvalue().decode(), errors.getvalue()]), flush=True
        )


if __name__ == "__main__":
    _serve()
