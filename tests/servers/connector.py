"""What `motion connector` runs, in the test's own process."""

from contextlib import ExitStack

from connectors.adapters.remote import RemoteAdapter
from connectors.models import Connector
from connectors.remote.offer import Offer
from connectors.remote.records import Limits
from connectors.remote.service import Service
from motion.serving.connector import serving
from tests.servers.processes import free_port

TOKEN = "a-token-of-enough-characters"


class ServedConnector:
    """`fields` are the connector's own, and `offer` are Offer's options."""

    def __init__(self, adapter, settings, *, fields=None, tls=None, limits=None, **offer):
        self.connector = Connector(name="served", adapter=adapter, **fields or {})
        self.tls, self.port, self._stack = tls, free_port(), ExitStack()
        self._offer = {"machine": "far", "limits": Limits(**{"sessions": 8} | (limits or {}))}
        self._offer |= offer
        self.connector.settings = settings
        self.start()

    def start(self):
        self.service = Service(Offer(self.connector, **self._offer), TOKEN)
        self.url = self._stack.enter_context(
            serving(self.service, "127.0.0.1", self.port, self.tls)
        )
        self.settings = {"url": self.url, "token": TOKEN}

    def stop(self):
        self._stack.close()

    def point_at(self, settings):
        """Quicker than another server."""
        self.connector.settings = settings
        self.service.offer = self.service.sessions.offer = Offer(self.connector, **self._offer)
        return self.settings

    def open(self, tag="", options=None, transfer=None, **settings):
        cleaned = RemoteAdapter.Settings.read(self.settings | settings)
        return RemoteAdapter(cleaned, tag, options, transfer)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
