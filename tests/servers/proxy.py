"""A proxy in front of one test server, through which a test makes requests go wrong."""

import json
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

HOP_BY_HOP = {"connection", "content-length", "keep-alive", "transfer-encoding"}
DROP = object()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str  # with the query
    headers: Message
    body: bytes
    _port: int
    _reply: Reply | None = None

    def json(self):
        return json.loads(self.body)

    def send(self):
        """The server's reply. The request is passed on once, however often this is called."""
        if self._reply is None:
            with closing(HTTPConnection("127.0.0.1", self._port, timeout=120)) as server:
                server.request(self.method, self.path, self.body, _end_to_end(self.headers))
                reply = server.getresponse()
                self._reply = Reply(reply.status, reply.read(), _end_to_end(reply.headers))
                if self.method == "HEAD" and "content-length" in reply.headers:
                    self._reply.headers["Content-Length"] = reply.headers["content-length"]
        return self._reply


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in HOP_BY_HOP}


class _Handler(BaseHTTPRequestHandler):
    def _relay(self):
        proxy = self.server
        request = Request(self.command, self.path, self.headers, self._body(), proxy.target.port)
        proxy.requests.append(request)
        reply = proxy.hook(request) or request.send()
        if reply is DROP:
            request.send()
            return
        with suppress(ConnectionError):  # the hook may have killed the client
            self.send_response_only(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    do_DELETE = do_GET = do_HEAD = do_OPTIONS = do_PATCH = do_POST = do_PUT = _relay
    do_MKCOL = do_MOVE = do_PROPFIND = _relay

    def _body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)


class Proxy(ThreadingHTTPServer):
    """Keeps `requests`, and calls `hook(request)` with each, in the request's own thread.

    The hook returns None to pass the request on, a `Reply` to answer in the server's place,
    or `DROP` to pass it on and hang up without the reply.
    """

    request_queue_size = 64

    def __init__(self, target, hook=lambda request: None):
        self.target, self.hook, self.requests = urlsplit(target), hook, []
        if self.target.hostname != "127.0.0.1":
            raise ValueError(f"{target} is not a test server on loopback.")
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
