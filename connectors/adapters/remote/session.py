"""The engine's side of a session."""

import os
import threading
import time
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from connectors.adapters.remote.line import Line
from connectors.errors import Away, ItemError, Refused, Stop
from connectors.http import Rejected
from connectors.remote.content import Batch, Peer
from connectors.remote.messages import FAULTS, JSON, Malformed, Message, too_large
from connectors.remote.operations import CONTENT, Operation
from connectors.remote.records import PROTOCOL, About, Opening
from connectors.remote.shapes import Shape, failure, raising, shape_of
from connectors.writing import Written

_CLOSING_SECONDS = 5
_MOST_RELEASED = 10_000
# By URL, this process's sessions that are not known to have ended.
_unsettled: dict[str, set[str]] = defaultdict(set)


class TooLarge(Stop):
    """Nothing was sent."""


class Session(Peer):
    """Once it is lost, every call raises Away. Another could not commit what this one staged."""

    def __init__(self, settings: Mapping[str, Any], about: About, opening: Opening) -> None:
        super().__init__()
        self.pid, self._limit = os.getpid(), about.limits.message
        self._line, self._lost = Line(settings), ""
        # Handles and cursors that the connector may forget. Finalizers add to it at any time.
        self._released: deque[str] = deque()
        self._offered: list[str] = []
        self._written: list[Written] = []
        try:
            self._id = self._open(opening)
        except BaseException:
            self._line.close()
            raise
        self._path = f"v{PROTOCOL}/sessions/{quote(self._id, safe='')}"
        self._over = threading.Event()
        # One that nobody closes is left to its time to live.
        weakref.finalize(self, self._over.set)
        holding = (Line(settings), self._path, about.limits.time_to_live, self._over)
        threading.Thread(target=_hold, args=holding, daemon=True).start()

    def _open(self, opening: Opening) -> str:
        lost = sorted(_unsettled[self._line.url])
        request = Message(shape_of(Opening).dump(replace(opening, replaces=lost), self))
        with self._following("open"):
            reply = self._line.send("POST", f"v{PROTOCOL}/sessions", request.pack(), JSON)
            id = self._load(shape_of(str), raising(reply, self))
        _unsettled[self._line.url].difference_update(lost)
        return id

    def call(self, operation: Operation, arguments: Sequence[Any]) -> Any:
        if operation.lazy:
            return self._pages(operation, arguments)
        try:
            with self._calling(operation):
                if operation.paged:
                    result = list(self._pages(operation, arguments))
                else:
                    reply = self.pull(operation.name, self._dump(operation, arguments))
                    result = self._load(operation.result, reply)
                    self._follow_stamps(operation, result, reply)
                if operation.splits and len(result) != len(arguments[0]):
                    raise Malformed("Expected a result for each member of the batch.")
                return result
        except TooLarge as fault:
            if not operation.splits or not (batch := list(arguments[0])):
                raise
            if len(batch) == 1:
                return [ItemError(str(fault))]
            return [result for half in _halves(batch) for result in self.call(operation, [half])]

    def call_each(self, operation: Operation, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """The result of each call, or the ItemError that it raised."""
        try:
            with self._calling(operation):
                request = {"calls": [self._dump(operation, each) for each in calls]}
                replies = self.pull(operation.name, request).body.get("result")
                if not isinstance(replies, list) or len(replies) != len(calls):
                    raise Malformed("Expected a reply for each call.")
                return [self._outcome(operation, each) for each in replies]
        except TooLarge as fault:
            if len(calls) == 1:
                return [ItemError(str(fault))]
            return [result for half in _halves(calls) for result in self.call_each(operation, half)]

    def _outcome(self, operation: Operation, body: Any) -> Any:
        if not isinstance(body, dict):
            raise Malformed("Expected an object for each call.")
        try:
            return self._load(operation.result, raising(Message(body), self))
        except ItemError as error:
            return error

    def _pages(self, operation: Operation, arguments: Sequence[Any]) -> Iterator[Any]:
        cursor = None
        try:
            while True:
                with self._calling(operation):
                    if cursor is None:
                        reply = self.pull(operation.name, self._dump(operation, arguments))
                    else:
                        reply = self.pull("more", {"cursor": cursor})
                    page = self._load(operation.page, reply)
                    cursor = shape_of(str | None).load(reply.body.get("more"), self)
                yield from page
                if cursor is None:
                    return
        finally:
            if cursor:
                self._released.append(cursor)

    def _dump(self, operation: Operation, arguments: Sequence[Any]) -> dict[str, Any]:
        named = dict(zip(operation.parameters, arguments, strict=True))
        return operation.arguments.dump(named, self)

    def _load(self, shape: Shape, reply: Message) -> Any:
        batch = self.batch = Batch()
        result = shape.load(reply.body.get("result"), self)
        self.batch = Batch()
        if batch:
            weakref.finalize(batch, self._released.extend, list(batch))
        return result

    def _follow_stamps(self, operation: Operation, result: Any, reply: Message) -> None:
        if operation.name == "commit":
            stamps = shape_of(dict[str, str]).load(reply.body.get("stamps") or {}, self)
            for written in self._written:
                written.stamp = stamps.get(written.id, written.stamp)
        elif operation.writes and isinstance(result, list):
            self._written += [each for each in result if isinstance(each, Written)]

    def settle(self) -> None:
        """After a commit or a rollback, the target has no more use for what it was given."""
        self._written = []
        self.shelf.clear()

    def offer(self, thing: Any, stand_in: Any = None) -> str:
        self._offered.append(handle := super().offer(thing, stand_in))
        return handle

    @contextmanager
    def _calling(self, operation: Operation) -> Iterator[None]:
        outer, self._offered = self._offered, []
        try:
            with self._following(operation.name):
                yield
        finally:
            if not operation.writes or operation.granted:
                self.shelf.drop(self._offered)
            self._offered = outer

    @contextmanager
    def _following(self, name: str) -> Iterator[None]:
        url = self._line.url
        try:
            yield
        except Malformed as fault:
            said = f"The reply of {url} to `{name}` does not follow the protocol. {fault}"
            raise Stop(said) from None
        except Rejected as fault:
            raise Stop(str(fault)) from None

    def pull(self, operation: str, arguments: dict[str, Any]) -> Message:
        if self._lost:
            raise Away(self._lost)
        count = min(len(self._released), _MOST_RELEASED)
        released = [self._released.popleft() for _ in range(count)]
        data = Message(arguments | ({"release": released} if released else {})).pack()
        if len(data) > self._limit:
            self._released.extend(released)
            raise TooLarge(too_large(self._limit))
        with self._following(operation):
            try:
                reply = self._line.send("POST", f"{self._path}/{operation}", data, JSON)
                while question := reply.body.get("ask"):
                    answer = self._answer(question)
                    if self._lost:
                        raise Away(self._lost)
                    path = f"{self._path}/answer"
                    reply = self._line.send("POST", path, answer.pack(), answer.media_type)
            except BaseException as fault:
                # Nobody knows how far the call got.
                self.close(str(fault) if isinstance(fault, Away) else "")
                raise
            return raising(reply, self)

    def _answer(self, question: Any) -> Message:
        try:
            match question:
                case {"content": arguments}:
                    return self.shelf.content(**CONTENT.load(arguments, self))
                case {"callback": {"handle": str(handle)}}:
                    return Message({"result": self.shelf.get(handle, Callable)()})
        except FAULTS as fault:
            return failure(fault)
        raise Malformed("It asks for something unknown.")

    def close(self, why: str = "") -> None:
        if self._lost:
            return
        url = self._line.url
        self._lost = why or f"The session with {url} has ended."
        self._over.set()
        _unsettled[url].add(self._id)
        self._line.timeout = _CLOSING_SECONDS
        self.shelf.clear()
        with closing(self._line) as line, suppress(Refused, Rejected):
            if not line.send("DELETE", self._path).body.get("error"):
                _unsettled[url].discard(self._id)


def _halves(batch: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return batch[: len(batch) // 2], batch[len(batch) // 2 :]


def _hold(line: Line, path: str, time_to_live: float, over: threading.Event) -> None:
    """Keeps the session alive while the engine is busy. A connector without `hold` answers 404."""
    with closing(line), suppress(Rejected):
        while not over.is_set():
            due = time.monotonic() + time_to_live / 4
            with suppress(Refused):
                line.send("POST", f"{path}/hold")
            over.wait(due - time.monotonic())
