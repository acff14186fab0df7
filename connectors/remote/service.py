"""The protocol's endpoints, as a WSGI application. It has none of the site's pages or accounts."""

import hmac
import logging
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import Any

from connectors.errors import Away, Refused, Stop
from connectors.remote import messages, openapi
from connectors.remote.content import Peer
from connectors.remote.messages import Malformed, Message
from connectors.remote.offer import Offer
from connectors.remote.operations import OPERATIONS
from connectors.remote.records import PROTOCOL, About, Health, Opening
from connectors.remote.sessions import ENDED, TICK, Busy, Session, Sessions
from connectors.remote.shapes import failure, shape_of

logger = logging.getLogger(__name__)
Environ = dict[str, Any]
# Yields while the reply is not ready.
Waiting = Generator[None, None, Message]

# What the web server adds to the environ: a test of whether the client has closed its connection,
# and a way to close it after this reply, with the request's body unread.
HAS_GONE, HANG_UP = "motion.has_gone", "motion.hang_up"
# cheroot copies what is left of a read or a write at each step.
_STEP = 128 * 1024
_CLOSING_SECONDS = 5
_SESSION = re.compile(rf"/v{PROTOCOL}/sessions/(\w+)(?:/(\w+))?")


class Rejection(Exception):
    def __init__(self, status: int, error: Refused, *headers: tuple[str, str]) -> None:
        self.status, self.error, self.headers = status, error, headers


class Service:
    def __init__(self, offer: Offer, token: str) -> None:
        if not token:
            raise ValueError("A connector is never served without a token.")
        self.offer, self.sessions = offer, Sessions(offer)
        self._authorization = f"Bearer {token}".encode()

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Iterator[bytes]:
        waiting, has_begun = self._route(environ), False
        is_content = environ["PATH_INFO"].endswith("/content")
        status, headers = 200, [("Cache-Control", "no-store")]
        try:
            while True:
                next(waiting)
                if not has_begun:
                    kind = messages.CONTENT if is_content else messages.JSON
                    has_begun = True
                    start_response("200 OK", [*headers, ("Content-Type", kind)])
                # JSON may start with spaces. They keep the client, and any proxy, from giving up.
                yield b" "
        except StopIteration as done:
            reply = done.value
        except Rejection as rejection:
            environ[HANG_UP]()
            status, reply = rejection.status, failure(rejection.error)
            headers += rejection.headers
        finally:
            waiting.close()
        data = reply.pack()
        if len(data) > (limit := self.offer.about.limits.message) and reply.tail is None:
            data = failure(Stop(messages.too_large(limit))).pack()
        if not has_begun:
            headers += [("Content-Type", reply.media_type), ("Content-Length", str(len(data)))]
            start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        yield from (data[at : at + _STEP] for at in range(0, len(data), _STEP))

    def _route(self, environ: Environ) -> Waiting:
        self._authenticate(environ)
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        try:
            request = self._read(environ)
            if (method, path) == ("GET", "/about"):
                return Message(shape_of(About).dump(self.offer.about, Peer()))
            if (method, path) == ("GET", "/openapi.json"):
                return Message(openapi.document())
            if (method, path) == ("GET", "/health"):
                return (yield from self._health(environ))
            if (method, path) == ("POST", f"/v{PROTOCOL}/sessions"):
                session = self._open(shape_of(Opening).load(request.body, Peer()))
                return (yield from _reply(session, session.opened, environ))
        except Malformed as fault:
            raise Rejection(400, Stop(f"The request is malformed. {fault}")) from None
        if (found := _SESSION.fullmatch(path)) and method == ("POST" if found[2] else "DELETE"):
            return (yield from self._in_session(found[1], found[2], request, environ))
        said = f"No such endpoint. This connector speaks version {PROTOCOL} of the protocol."
        raise Rejection(404, Stop(said))

    def _authenticate(self, environ: Environ) -> None:
        given = environ.get("HTTP_AUTHORIZATION", "").encode("latin-1")
        if not hmac.compare_digest(given, self._authorization):
            logger.warning("A request from %s has no valid token.", environ["REMOTE_ADDR"])
            raise Rejection(401, Stop("The token is wrong."), ("WWW-Authenticate", "Bearer"))

    def _read(self, environ: Environ) -> Message:
        length, limit = environ.get("CONTENT_LENGTH") or "0", self.offer.about.limits.message
        if "HTTP_TRANSFER_ENCODING" in environ or not length.isdecimal():
            raise Rejection(411, Stop("A request needs a Content-Length."))
        is_content = (kind := environ.get("CONTENT_TYPE", "")).startswith(messages.CONTENT)
        if int(length) > (max(limit, messages.LARGEST_CONTENT) if is_content else limit):
            raise Rejection(413, Stop(messages.too_large(limit)))
        data = b"".join(iter(lambda: environ["wsgi.input"].read(_STEP), b""))
        if len(data) != int(length):
            raise Malformed("It was cut short.")
        return Message.unpack(data, kind) if data else Message({})

    def _open(self, opening: Opening) -> Session:
        try:
            return self.sessions.open(opening)
        except Busy as busy:
            raise Rejection(429, Away(str(busy)), ("Retry-After", "1")) from None
        except Away as away:
            raise Rejection(410, away) from None

    def _health(self, environ: Environ) -> Waiting:
        others, session = len(self.sessions), self._open(Opening())
        try:
            reply = yield from _reply(session, session.opened, environ)
            if "result" in reply.body:
                reply = yield from _reply(session, session.submit("check", Message({})), environ)
        finally:
            session.end()
        error = reply.body.get("error")
        health = Health(not error, error["message"] if error else reply.body["result"], others)
        return Message(shape_of(Health).dump(health, Peer()))

    def _in_session(self, id: str, name: str | None, request: Message, environ: Environ) -> Waiting:
        session = self.sessions.get(id)
        if name is None:
            return (yield from _close(session))
        if not (session and session.is_alive()):
            raise Rejection(410, Away(ENDED))
        if name == "hold":
            return (yield from _hold(session, environ))
        is_offered = name in OPERATIONS and self.offer.has(OPERATIONS[name])
        if not (is_offered or name in ("more", "content", "answer")):
            raise Rejection(404, Stop(f"This connector has no operation `{name}`."))
        return (yield from _reply(session, None, environ, name, request))


def _reply(
    session: Session, replies: SimpleQueue[Message] | None, environ: Environ, *request: Any
) -> Waiting:
    """Given a `request`, it is submitted once its client is being watched."""
    with session.attended(environ[HAS_GONE]):
        replies = replies or session.submit(*request)
        try:
            while True:
                is_alive = session.is_alive()
                with suppress(Empty):
                    return replies.get(is_alive, TICK)
                if not is_alive:
                    return failure(Away(ENDED))
                yield
        except GeneratorExit:
            session.end("its engine has gone")
            raise


def _hold(session: Session, environ: Environ) -> Waiting:
    """The engine keeps one of these open, so that its death shows at once."""
    deadline = time.monotonic() + session.offer.about.limits.time_to_live / 3
    with session.attended(environ[HAS_GONE]):
        try:
            while not session.ended.wait(min(TICK, max(deadline - time.monotonic(), 0))):
                if session.is_alive() and time.monotonic() >= deadline:
                    return Message({"result": None})
                yield
        except GeneratorExit:
            session.end("its engine has gone")
            raise
    return failure(Away(ENDED))


def _close(session: Session | None) -> Waiting:
    deadline = time.monotonic() + _CLOSING_SECONDS
    if session:
        session.end()
        while not session.closed.wait(TICK):
            if time.monotonic() > deadline:
                return failure(Away("The session is still finishing a call."))
            yield
    return Message({"result": None})
