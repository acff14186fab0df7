"""pyxecm, OpenText's own client, called in a process of its own since it needs Python 3.12.

with Pyxecm() as pyxecm:
    print(pyxecm.otcs(server).get_node(2000))
"""

import subprocess
from ast import literal_eval
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from tests.doubles.opentext.model import PASSWORD
from tests.doubles.opentext.protocol import BASE

PYTHON = Path(__file__).resolve().parents[3] / ".venv/pyxecm/bin/python"


class Pyxecm(subprocess.Popen):
    def __init__(self):
        if not PYTHON.exists():
            raise RuntimeError("pyxecm is not installed. Run tests/servers/install.")
        command = [PYTHON, "-I", Path(__file__).with_name("pyxecm_process.py")]
        # No proxy, and no settings for telemetry.
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={})
        self._keys = count()
        # Of the requests that failed in the last call. pyxecm itself mostly just gives None.
        self.statuses, self.causes = [], []

    def otcs(self, server, **credentials):
        """Signed in, as `motion` unless told otherwise."""
        credentials = credentials or {"username": "motion", "password": PASSWORD}
        client = self._client("OTCS", server, base_path=BASE, **credentials)
        return client if client.authenticate() else None

    def otds(self, server, **credentials):
        return self._client("OTDS", server, **credentials)

    def _client(self, name, server, **options):
        url, key = urlsplit(server.url), next(self._keys)
        self._call(key, name, url.scheme, url.hostname, url.port, **options)
        return _Client(partial(self._call, key))

    def _call(self, key, name, /, *arguments, **options):
        print(ascii((key, name, arguments, options)), file=self.stdin, flush=True)
        line = self.stdout.readline()
        assert line, f"pyxecm crashed in {name}. Its traceback is in the standard error."
        result, self.statuses, self.causes = literal_eval(line)
        return result


class _Client:
    def __init__(self, call):
        self._call = call

    def __getattr__(self, name):
        return partial(self._call, name)
