"""Each session has a thread, which alone uses its adapter. It ends when its engine has gone."""

import logging
import secrets
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from connectors import fencing
from connectors.errors import Away, Stop
from connectors.remote.calls import Calls
from connectors.remote.messages import FAULTS, Malformed, Message
from connectors.remote.offer import Offer, Served
from connectors.remote.records import Opening
from connectors.remote.shapes import failure

logger = logging.getLogger(__name__)
# Seconds between two looks at whether an engine is still there.
TICK = 0.4
ENDED = "The connector has ended the session, and rolled back what it had not committed."


class Busy(Exception):
    """No session can open now, but one may soon."""


class Request(NamedTuple):
    name: str
    message: Message
    replies: SimpleQueue[Message]


class Session:
    def __init__(self, offer: Offer, opening: Opening, on_close: Callable[[str], None]) -> None:
        self.id = secrets.token_hex(16)
        self.offer, self.opening, self._on_close = offer, opening, on_close
        # Once it has ended it starts nothing new. Once it is closed it does nothing at all.
        self.ended, self.closed = threading.Event(), threading.Event()
        # The commit that is under way, if any.
        self.committing: Request | None = None
        # Another between the same source and target has been open too, perhaps its successor.
        self.accompanied = False
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._heard = time.monotonic()
        self._watched: list[Callable[[], bool]] = []
        self._watching = threading.Lock()
        # Where the next reply goes. The first says whether the adapter could be made.
        self.opened = self._replies = SimpleQueue[Message]()
        threading.Thread(target=self._run, name=f"session {self.id[:8]}", daemon=True).start()

    def submit(self, name: str, message: Message) -> SimpleQueue[Message]:
        self._requests.put(request := Request(name, message, SimpleQueue()))
        return request.replies

    @contextmanager
    def attended(self, has_gone: Callable[[], bool]) -> Iterator[None]:
        """While a request waits for its reply. If its client goes, so does the session."""
        with self._watching:
            self._watched.append(has_gone)
        self._heard = time.monotonic()
        try:
            yield
        finally:
            with self._watching:
                self._watched.remove(has_gone)

    def is_alive(self) -> bool:
        with self._watching:
            is_deserted = any(has_gone() for has_gone in self._watched)
        if is_deserted:
            self.end("its engine has gone")
        elif time.monotonic() - self._heard > self.offer.about.limits.time_to_live:
            self.end("its time to live has passed")
        return not self.ended.is_set()

    def end(self, why: str = "") -> None:
        if why and not self.ended.is_set():
            logger.warning("A session is rolled back, since %s.", why)
        self.ended.set()
        self._requests.put(None)

    def _run(self) -> None:
        try:
            with self._replying("opening"):
                served = Served(self.offer, self.opening)
                with served.stack:
                    self._calls = Calls(served, self._ask)
                    served.stack.callback(self._calls.shelf.clear)
                    served.stack.callback(self._before_rollback)
                    self._replies.put(Message({"result": self.id}))
                    while True:
                        self._perform(self._next())
        finally:
            self.end()
            # Its traceback and callbacks refer back to the session.
            self.__dict__.pop("_calls", None)
            self._on_close(self.id)
            self.closed.set()

    def _before_rollback(self) -> None:
        if self.accompanied:
            fencing.doubt()

    def _next(self) -> Request:
        while True:
            request = None
            with suppress(Empty):
                request = self._requests.get(timeout=TICK)
            if not self.is_alive():
                raise Away(ENDED)
            if request:
                return request

    def _perform(self, request: Request) -> None:
        self._replies = request.replies
        with self._replying(request.name):
            if request.name == "answer":
                raise Malformed("Nothing was asked.")
            if request.name == "commit":
                self.committing = request
            try:
                reply = self._calls.perform(request.name, request.message.body)
            finally:
                if self.committing is request:
                    self.committing = None
            self._replies.put(reply)

    def _ask(self, question: Message) -> Message:
        """To answer, the engine may need other operations of this very session."""
        self._replies.put(question)
        while (request := self._next()).name != "answer":
            self._perform(request)
        self._replies = request.replies
        return request.message

    @contextmanager
    def _replying(self, name: str) -> Iterator[None]:
        try:
            yield
        except FAULTS as fault:
            self._replies.put(failure(fault, self.offer.scrub))
        except Malformed as fault:
            self._replies.put(failure(Stop(f"The request for `{name}` is malformed. {fault}")))
        except Exception as fault:
            # Its text may quote anything, so stays on this machine.
            logger.error("`%s` failed.\n%s", name, self.offer.scrub(traceback.format_exc()))
            said = f"The connector failed in `{name}` with {type(fault).__name__}. See its log."
            self._replies.put(failure(Stop(said)))


class Sessions:
    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self._open: dict[str, Session] = {}
        self._changed = threading.Condition()
        self._stopping = False

    def __len__(self) -> int:
        return len(self._open)

    def get(self, id: str) -> Session | None:
        return self._open.get(id)

    def open(self, opening: Opening) -> Session:
        """Waits a moment for its turn, and then raises Busy."""
        for lost in filter(None, map(self.get, opening.replaces)):
            lost.end("its engine has lost it")
        with self._changed:
            commits = [(each, each.committing) for each in self._fellows(opening)]
            deadline = time.monotonic() + TICK
            while obstacle := self._obstacle(opening, commits):
                if time.monotonic() > deadline:
                    raise Busy(obstacle)
                self._changed.wait(TICK / 10)
            session = Session(self.offer, opening, self._forget)
            for fellow in self._fellows(opening):
                fellow.accompanied = session.accompanied = True
            self._open[session.id] = session
        return session

    def _fellows(self, opening: Opening) -> list[Session]:
        """Those that it replaces, and those between the same source and target."""
        mark = opening.transfer and opening.transfer.mark
        return [
            each
            for each in self._open.values()
            if each.id in opening.replaces
            or (each.opening.transfer and each.opening.transfer.mark == mark)
        ]

    def _obstacle(self, opening: Opening, commits: list[tuple[Session, Request | None]]) -> str:
        if self._stopping:
            raise Away("The connector is stopping.")
        # A task that is repeated must find the outcome of the last try, and not be overtaken by it.
        if any(commit and each.committing is commit for each, commit in commits) or not all(
            each.is_alive() for each in self._fellows(opening)
        ):
            return "An earlier session is still finishing a call."
        if len(self._open) >= (most := self.offer.about.limits.sessions):
            return f"All {most} sessions are in use. Use fewer runners, or raise --sessions there."
        return ""

    def _forget(self, id: str) -> None:
        with self._changed:
            del self._open[id]
            self._changed.notify_all()

    def stop(self, seconds: float) -> bool:
        """End them all. False if a call is still under way after so long."""
        with self._changed:
            self._stopping = True
            for session in self._open.values():
                session.end()
            return self._changed.wait_for(lambda: not self._open, seconds)
