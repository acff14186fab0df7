"""The Wagtail project in wagtail_site/, on SQLite and on loopback.

with WagtailHost() as host, host.site() as site:
    print(site.api.get("pages/").json())
"""

import json
import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.servers.proxy import Proxy

PYTHON = Path(__file__).resolve().parents[2] / ".venv/wagtail/bin/python"
SERVE = Path(__file__).with_name("wagtail_site") / "serve.py"


class _Server:
    """A process of serve.py, which says what it expects on its standard input."""

    def __init__(self, stack):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wagtail-")))
        self.log = self.folder / "log"
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                [PYTHON, SERVE],
                env=os.environ | {"SITE_FOLDER": str(self.folder), "PYTHONDONTWRITEBYTECODE": ""},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._process = stack.enter_context(process)
        self.url = self._answer()

    def ask(self, action, argument):
        print(json.dumps([action, argument]), file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self):
        line = self._process.stdout.readline()
        answer = json.loads(line) if line else {"error": self.log.read_text()}
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]


class Wagtail:
    """One site, with only a home page. `admin` signs in to /admin/ with `admin`."""

    def __init__(self, server, proxy):
        self._server, self.proxy = server, proxy
        self.url = proxy.url if proxy else server.url
        self.media, self.log = server.folder / "media", server.log
        self.token = server.ask("reset", self.url)

    @property
    def settings(self):
        return {"url": self.url, "token": self.token}

    def python(self, code):
        """What the code prints. It runs in the server, so a patch outlives this site."""
        return self._server.ask("run", code)


class WagtailHost(ExitStack):
    """Wagtail is slow to start, so a server whose site has ended is reset for the next."""

    def __init__(self):
        if not PYTHON.exists():
            raise RuntimeError("Wagtail is not installed. Run tests/servers/install.")
        super().__init__()
        self._idle = []

    @contextmanager
    def site(self, proxied=False):
        """A new site. If `proxied`, its address is that of `site.proxy`, which `api` avoids."""
        server = self._idle.pop() if self._idle else _Server(self)
        with ExitStack() as stack:
            stack.callback(self._idle.append, server)
            site = Wagtail(server, stack.enter_context(Proxy(server.url)) if proxied else None)
            site.api = stack.enter_context(
                httpx.Client(
                    base_url=f"{server.url}/api/v3/",
                    headers={"Authorization": f"Bearer {site.token}"},
                    timeout=120,
                    trust_env=False,
                    verify=False,  # loading certificates takes longer than making the site
                )
            )
            yield site
