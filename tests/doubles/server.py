"""The base of a stateful stand-in for a system that cannot run here.

class Shop(Double):
    @route("GET", "/items/<int:id>")
    def item(self, request, id):
        return {"id": id}

with Shop() as shop:
    shop.drop("POST /items")
    httpx.get(f"{shop.url}/items/1")
"""

import json
import re
import socket
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.parse import unquote

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Request, Response

__all__ = ["Double", "Request", "Response", "json_reply", "route"]


def route(methods, path):
    """Mark a method as the view for a Werkzeug rule, and for methods such as "GET POST".

    It gives a Response, or what is sent as JSON, or that and a status. It may raise an
    HTTPException, as `werkzeug.exceptions.abort(json_reply(…))` does.
    """

    def mark(view):
        view.routes = [*getattr(view, "routes", ()), (methods.split(), path)]
        return view

    return mark


def json_reply(data, status=200, headers=None):
    return Response(json.dumps(data), status, headers, content_type="application/json")


@dataclass
class _Fault:
    when: object
    skip: int
    times: int
    # Sent instead of the view's. Without one, the connection is closed.
    reply: Response | None
    acts: bool

    def strikes(self, request, line):
        matches = self.when(request) if callable(self.when) else re.search(self.when, line)
        if not (self.times and matches):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class Double:
    """Serves on loopback while it is entered. Views run one at a time."""

    def __init__(self):
        # Each request as "METHOD /path?query".
        self.log = []
        # Called with each request once its view has run, to watch the states in between.
        self.watchers = []
        self.lock = threading.RLock()
        self._faults, self._crashes, self._connections = [], [], set()
        self._routes = Map(
            [
                Rule(path, methods=methods, endpoint=name)
                for name in dir(type(self))
                for methods, path in getattr(getattr(type(self), name), "routes", ())
            ],
            strict_slashes=False,
            merge_slashes=False,
        )

    def before(self, request):
        """Runs ahead of every view, as a check of the sign-in does. May give the reply."""

    def fail(self, when, reply=500, *, skip=0, times=1, acts=False):
        """Answer with a status or a Response, with `acts` after doing the work.

        `when` is a pattern that is sought in the log's line, or a function of the request.
        """
        reply = Response("Failed on purpose.", reply) if isinstance(reply, int) else reply
        self._faults.append(_Fault(when, skip, times, reply, acts))

    def drop(self, when, *, skip=0, times=1, acts=True):
        """Close the connection without a reply, with `acts` after doing the work."""
        self._faults.append(_Fault(when, skip, times, None, acts))

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()
        assert not self._crashes, f"A view of the double crashed:\n{self._crashes[0]}"

    def _answer(self, request, line):
        with self.lock:
            self.log.append(line)
            fault = next((each for each in self._faults if each.strikes(request, line)), None)
            if fault and not fault.acts:
                return fault.reply
            try:
                reply = self._dispatch(request)
                for watcher in self.watchers:
                    watcher(request)
            except Exception:
                self._crashes.append(traceback.format_exc())
                reply = Response(self._crashes[-1], 500)
            return fault.reply if fault else reply

    def _dispatch(self, request):
        try:
            if (reply := self.before(request)) is None:
                name, arguments = self._routes.bind_to_environ(request.environ).match()
                reply = getattr(self, name)(request, **arguments)
        except HTTPException as error:
            return error.get_response()
        if isinstance(reply, Response):
            return reply
        return json_reply(*reply) if isinstance(reply, tuple) else json_reply(reply)


class _Request(Request):
    max_form_memory_size = max_form_parts = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.double._connections.add(self.connection)
        with suppress(ConnectionError, EOFError):
            super().handle()
        self.server.double._connections.discard(self.connection)

    def serve(self):
        environ = self._environ(self._body())
        with _Request(environ) as request:
            reply = self.server.double._answer(request, f"{self.command} {self.path}")
        if reply is None:
            self.close_connection = True
            return
        chunks, status, headers = reply.get_wsgi_response(environ)
        body = b"".join(chunks)
        self.send_response(int(status[:3]))
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def _body(self):
        """A request that its client gave up half way reaches no view."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self._read(int(self.rfile.readline() or b"0", 16) + 2)[:-2])
        return b"".join(chunks)

    def _read(self, size):
        if len(data := self.rfile.read(size)) < size:
            raise EOFError
        return data

    def _environ(self, body):
        path, _, query = self.path.partition("?")
        headers = {f"HTTP_{n.upper().replace('-', '_')}": v for n, v in self.headers.items()}
        return headers | {
            "REQUEST_METHOD": self.command,
            "RAW_URI": self.path,
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "SERVER_NAME": "127.0.0.1",
            "SERVER_PORT": str(self.server.server_port),
            "wsgi.url_scheme": "http",
            "wsgi.input": BytesIO(body),
            "wsgi.input_terminated": True,
        }

    def log_message(self, *arguments):
        pass
