"""The web server."""

import errno
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import psutil
from cheroot import wsgi
from cheroot.server import HTTPConnection
from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application

from audit import limits
from audit.errors import Refused

logger = logging.getLogger(__name__)
# How long a stop waits for the requests that are under way.
STOPPING_SECONDS = 20
_DISCARDING_SECONDS = 10


class Connection(HTTPConnection):
    def close(self) -> None:
        # Drop what a client did not wait for. Python 3.13 would try to send it later, and complain.
        self.wfile.raw.close()
        super().close()


class Gateway(wsgi.Gateway_10):
    def respond(self) -> None:
        super().respond()
        if self.req.status.startswith(b"413"):
            # A browser reads the refusal only once it has sent all, and a reset would hide it.
            end = time.monotonic() + _DISCARDING_SECONDS
            with suppress(OSError):
                while time.monotonic() < end and self.req.rfile.read(limits.MB):
                    pass


class Server(wsgi.Server):
    max_request_header_size = limits.REQUEST_HEADER_BYTES
    ConnectionClass = Connection
    fault: OSError | None = None

    def bind(self, family: int, type: int, proto: int = 0) -> socket.socket:
        try:
            return super().bind(family, type, proto)
        except OSError as error:
            # cheroot passes on only its text.
            self.fault = error
            raise


@contextmanager
def web_server(host: str, port: int) -> Iterator[str]:
    """Answer requests, on other threads, during the block. Gives the address to open."""
    server = listen(host, port)
    try:
        address, port = server.bind_addr
        everywhere = ip_address(address).is_unspecified
        names = [host, address, *(own_names() if everywhere else [])]
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, *map(as_in_url, names)]
        server.gateway = Gateway
        server.wsgi_app = get_internal_wsgi_application()
        threading.Thread(target=server.serve, daemon=True).start()
        yield f"http://{as_in_url(socket.gethostname() if everywhere else host)}:{port}/"
    finally:
        _stop(server)


def _stop(server: Server) -> None:
    # cheroot's own limit cuts an upload short, and then waits for ever for a slow download.
    server.shutdown_timeout = None
    limit = threading.Timer(STOPPING_SECONDS, _break_off)
    limit.start()
    server.stop()
    limit.cancel()


def _break_off() -> None:
    logger.warning("Requests that are still under way are broken off.")
    # A thread cannot be stopped. The database rolls back whatever it has begun.
    os._exit(0)


def own_names() -> list[str]:
    """This machine's name and addresses. Allowing any name would let in DNS rebinding."""
    addresses = (each for card in psutil.net_if_addrs().values() for each in card)
    families = (socket.AF_INET, socket.AF_INET6)
    return [socket.gethostname(), *(a.address for a in addresses if a.family in families)]


def listen(host: str, port: int, threads: int = 10) -> Server:
    remedy = "Give --host a name or address of this machine, such as 127.0.0.1."
    try:
        server = Server((host, port), None, threads, server_name="Motion", request_queue_size=128)
        server.prepare()
    except (ValueError, TypeError):
        raise Refused(f"{host!r} is not a host name. {remedy}") from None
    except OSError:
        number = server.fault.errno if server.fault else None
        if number in (errno.EADDRINUSE, errno.EACCES):
            raise Refused(
                f"Cannot listen on port {port} of {host}: {os.strerror(number)}. "
                "Choose another with --port."
            ) from None
        raise Refused(f"Cannot listen on {host!r}. {remedy}") from None
    return server


def as_in_url(host: str) -> str:
    return f"[{host.partition('%')[0]}]" if ":" in host else host
