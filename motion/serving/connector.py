"""The web server of `motion connector`."""

import logging
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from cheroot import wsgi
from cheroot.makefile import MakeFile

from audit.errors import Refused
from connectors.remote.service import HANG_UP, HAS_GONE, Service
from motion.serving import web

logger = logging.getLogger(__name__)
# How long a stop waits for the calls that are under way.
STOPPING_SECONDS = 20


class Gateway(wsgi.Gateway_10):
    def __init__(self, request: Any) -> None:
        super().__init__(request)
        self.env[HAS_GONE] = partial(_has_gone, request.conn.socket)
        self.env[HANG_UP] = partial(setattr, request, "close_connection", True)


def _has_gone(connection: socket.socket) -> bool:
    """A client that waits for its reply sends nothing, so anything to read is the end."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))


class Tls:
    """cheroot's own shakes hands where it accepts, so one silent client would hold up all."""

    makefile = staticmethod(MakeFile)

    def __init__(self, certificate: Path, key: Path | None) -> None:
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            self.context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise Refused(
                f"Cannot use {certificate} with the key in {key or certificate}: "
                f"{error.strerror}. Both must be PEM and belong together, with no passphrase."
            ) from None

    def wrap(self, plain: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        return self.context.wrap_socket(plain, True, do_handshake_on_connect=False), {}


class Connection(web.Connection):
    def communicate(self) -> bool:
        if isinstance(self.socket, ssl.SSLSocket) and not self.socket.version():
            try:
                self.socket.do_handshake()
            except OSError as error:
                logger.warning("No TLS connection with %s: %s", self.remote_addr, error)
                return False
        return super().communicate()


@contextmanager
def serving(service: Service, host: str, port: int, tls: Tls | None = None) -> Iterator[str]:
    """Answer requests, on other threads, during the block. Gives the address for engines."""
    # Each session has a call and a `hold` open. The rest are for those that wait their turn.
    threads = 2 * service.offer.about.limits.sessions + 16
    server = web.listen(host, port, threads)
    try:
        server.wsgi_app, server.gateway, server.ssl_adapter = service, Gateway, tls
        server.ConnectionClass, server.keep_alive_conn_limit = Connection, 2 * threads
        server.max_request_header_size, server.timeout = 64 * 1024, 30
        server.expiration_interval = 0.1
        threading.Thread(target=server.serve, daemon=True).start()
        address, port = server.bind_addr
        name = socket.gethostname() if ip_address(address).is_unspecified else host
        yield f"{'https' if tls else 'http'}://{web.as_in_url(name)}:{port}"
    finally:
        if not service.sessions.stop(STOPPING_SECONDS):
            logger.warning("A call has not returned. Its engine goes on as after a crash.")
        server.stop()
