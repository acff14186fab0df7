"""Carry SFTP requests from any thread over one SSH channel, as many at once as are waiting."""

import asyncio
import itertools
import struct
import threading
import time
from collections.abc import Sequence

import asyncssh

from connectors.adapters.sftp.packets import INIT, VERSION, Reply, Request

_HEAD = struct.Struct(">IBI")
# Far more than any reply that is asked for. A shell's greeting reads as such a length.
_LONGEST = 2**24


class Call:
    """Requests that went out together. A server deals with those for one file in order."""

    def __init__(self, channel: "Channel", count: int) -> None:
        self.channel, self.count = channel, count
        self.replies: dict[int, Reply] = {}
        self.unanswered = threading.Lock()
        self.unanswered.acquire()


class Channel(asyncssh.SSHClientSession[bytes]):
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._lock = loop, threading.Lock()
        self._ids = (number % 2**31 + VERSION + 1 for number in itertools.count())
        self._outbox: list[bytes] = []
        self._inbox = bytearray()
        # The server's greeting has its version where a reply has an id.
        self.greeting = Call(self, 1)
        self._waiting = {VERSION: (self.greeting, 0)}
        self.heard = time.monotonic()
        self.is_lost = self.is_garbled = False

    def send(self, requests: Sequence[Request]) -> Call:
        call = Call(self, len(requests))
        with self._lock:
            if self.is_lost:
                call.unanswered.release()
                return call
            is_first = not self._outbox
            for position, (type, body) in enumerate(requests):
                self._waiting[id := next(self._ids)] = call, position
                self._outbox += (_HEAD.pack(len(body) + 5, type, id), body)
        if is_first:
            self._loop.call_soon_threadsafe(self._flush)
        return call

    # The rest runs in the event loop.

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def session_started(self) -> None:
        self._channel.write(_HEAD.pack(5, INIT, VERSION))

    def _flush(self) -> None:
        with self._lock:
            parts, self._outbox = self._outbox, []
        if not self._channel.is_closing():
            self._channel.write(b"".join(parts))

    def data_received(self, data: bytes, datatype: int | None) -> None:
        if datatype:
            return
        self.heard, inbox, start = time.monotonic(), self._inbox, 0
        inbox += data
        while len(inbox) - start >= _HEAD.size:
            length, type, id = _HEAD.unpack_from(inbox, start)
            if length > _LONGEST or id not in self._waiting:
                self.is_garbled = not self.is_lost
                self.connection_lost(None)
                return
            if (end := start + 4 + length) > len(inbox):
                break
            call, position = self._waiting.pop(id)
            call.replies[position] = Reply(type, bytes(inbox[start + _HEAD.size : end]))
            if len(call.replies) == call.count:
                call.unanswered.release()
            start = end
        del inbox[:start]

    def connection_lost(self, exc: Exception | None) -> None:
        with self._lock:
            self.is_lost, waiting, self._waiting = True, self._waiting, {}
        for call in {call for call, _ in waiting.values()}:
            call.unanswered.release()
