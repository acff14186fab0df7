"""A mail server and a webhook's receiver, on loopback."""

import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller


class MailServer:
    """Its port refuses connections until it is started. It knows no `nobody`."""

    def __init__(self):
        self.messages, self._controller = [], None
        self._reserved = socket.socket()
        self._reserved.bind(("127.0.0.1", 0))
        self.port = self._reserved.getsockname()[1]

    def start(self):
        self._reserved.close()
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self._controller.start()
        return self

    def close(self):
        self._reserved.close()
        if self._controller:
            self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        content = envelope.content.replace(b"\r\n", b"\n")
        self.messages.append(message_from_bytes(content, policy=policy.default))
        return "250 OK"


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts.append((body, dict(self.headers)))
        self.server.answering.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def webhook_receiver():
    """It keeps `posts`, and answers with its `statuses` in turn while `answering` is set."""
    with HTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.posts, server.statuses, server.answering = [], [], threading.Event()
        server.answering.set()
        server.url = f"http://127.0.0.1:{server.server_port}/hook/in-the-url"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
