"""Attachments and callbacks stay with the side that has them. The other pulls by a handle."""

import time
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from connectors.errors import Away, ItemError, Retry
from connectors.item import CHUNK_SIZE, Attachment
from connectors.mentions.bodies import Bodies
from connectors.remote.messages import Malformed, Message
from connectors.remote.records import MEGABYTE

# A page of results or of bytes ends once it has this size, or has taken this many seconds.
PAGE, PAGE_TIME = 4 * MEGABYTE, 2.0
# Up to this size, attachments come along with the one before them.
_SMALL = MEGABYTE
_LEAST_AHEAD, _MOST_AHEAD = 8, 2000
_MOST_PAUSED = 16

Stream = Generator[memoryview, None, None]


class Shelf:
    """What one side holds for the other."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}
        self._numbers = count(1)
        # Attachments that are partly sent, with their handles and how far.
        self._paused: list[tuple[tuple[str, int], Stream]] = []

    def put(self, thing: Any) -> str:
        self._held[handle := str(next(self._numbers))] = thing
        return handle

    def get(self, handle: str, kind: Any) -> Any:
        if not isinstance(thing := self._held.get(handle), kind):
            raise Malformed(f"Unknown handle {handle!r}.")
        return thing

    def take(self, handle: str, kind: Any) -> Any:
        thing = self.get(handle, kind)
        del self._held[handle]
        return thing

    def clear(self) -> None:
        self.drop(list(self._held))

    def drop(self, handles: Iterable[str]) -> None:
        for handle in handles:
            if isinstance(thing := self._held.pop(handle, None), Generator):
                thing.close()
        for paused in [each for each in self._paused if each[0][0] not in self._held]:
            self._paused.remove(paused)
            paused[1].close()

    def content(self, handles: Sequence[str], offset: int) -> Message:
        """A page of the first from `offset`, and if that is small, those after it that are too."""
        if not handles:
            raise Malformed("handles: Expected at least one.")
        deadline, stream = time.monotonic() + PAGE_TIME, self._stream(handles[0], offset)
        chunks, more = _take(stream, PAGE)
        lengths = [total := sum(map(len, chunks))]
        if more:
            self._paused.append(((handles[0], offset + total), stream))
            if len(self._paused) > _MOST_PAUSED:
                self._paused.pop(0)[1].close()
        for handle in handles[1:] if total < _SMALL else ():
            if total >= PAGE or time.monotonic() > deadline:
                break
            if (whole := self._if_small(handle)) is None:
                break
            chunks += whole
            lengths.append(sum(map(len, whole)))
            total += lengths[-1]
        return Message({"result": {"lengths": lengths, "more": more}}, b"".join(chunks))

    def _stream(self, handle: str, offset: int) -> Stream:
        if not offset:
            return _slices(self.get(handle, Attachment))
        for paused in self._paused:
            if paused[0] == (handle, offset):
                self._paused.remove(paused)
                return paused[1]
        raise Retry("Too many attachments were being read at once.")

    def _if_small(self, handle: str) -> list[memoryview] | None:
        if (self.get(handle, Attachment).size or 0) >= _SMALL:
            return None
        stream = self._stream(handle, 0)
        try:
            chunks, more = _take(stream, _SMALL)
        except ItemError:
            # It comes up again in its own turn.
            return None
        stream.close()
        return None if more else chunks


def _slices(attachment: Attachment) -> Stream:
    for chunk in attachment.chunks():
        for at in range(0, len(chunk), CHUNK_SIZE):
            yield memoryview(chunk)[at : at + CHUNK_SIZE]


def _take(stream: Stream, room: int) -> tuple[list[memoryview], bool]:
    chunks = []
    for chunk in stream:
        chunks.append(chunk)
        if (room := room - len(chunk)) <= 0:
            return chunks, True
    return chunks, False


class Batch(list[str]):
    """The handles of one message's attachments, in order. It lives as long as any of those."""


class Peer:
    """The other side, as shapes see it."""

    def __init__(self) -> None:
        self.shelf = Shelf()
        self.batch = Batch()
        # The last page's whole attachments, by their place in its batch, and which were used.
        self._ahead: dict[int, memoryview] = {}
        self._ahead_of: Callable[[], Batch | None] = lambda: None
        self._used: set[int] = set()

    def pull(self, operation: str, arguments: dict[str, Any]) -> Message:
        """Its reply, or the error that it holds raised."""
        raise NotImplementedError

    def bodies(self) -> Bodies:
        raise Malformed("Only a session with a transfer takes a translation.")

    def scrub(self, text: str) -> str:
        return text

    def offer(self, thing: Any, stand_in: Any = None) -> str:
        return self.shelf.put(stand_in or thing)

    def call_back(self, handle: str) -> Any:
        return self.pull("callback", {"handle": handle}).body.get("result")

    def source(self, handle: str) -> Callable[[], Iterator[bytes]]:
        self.batch.append(handle)
        return partial(self._chunks, self.batch, len(self.batch) - 1)

    def _chunks(self, batch: Batch, index: int) -> Iterator[bytes]:
        more, offset = False, 0
        if self._ahead_of() is batch and index in self._ahead:
            piece = self._ahead[index]
        else:
            # Reading ahead grows as far as it pays.
            ahead = min(_LEAST_AHEAD * max(len(self._used), 1), _MOST_AHEAD)
            pieces, more = self._pieces(batch[index : index + ahead], 0)
            self._ahead = {} if more else dict(enumerate(pieces, index))
            self._ahead_of, self._used, piece = weakref.ref(batch), set(), pieces[0]
        self._used.add(index)
        while True:
            for at in range(0, len(piece), CHUNK_SIZE):
                yield bytes(piece[at : at + CHUNK_SIZE])
            if not more:
                return
            offset += len(piece)
            [piece], more = self._pieces([batch[index]], offset)

    def _pieces(self, handles: list[str], offset: int) -> tuple[list[memoryview], bool]:
        reply = self.pull("content", {"handles": handles, "offset": offset})
        tail, pieces, at = memoryview(reply.tail or b""), [], 0
        match reply.body.get("result"):
            case {"lengths": [int(first), *_] as lengths, "more": bool(more)} if (
                len(lengths) <= (1 if more else len(handles))
                and all(type(length) is int and length >= 0 for length in lengths)
                and sum(lengths) == len(tail)
                and (first or not more)
            ):
                for length in lengths:
                    pieces.append(tail[at : (at := at + length)])
                return pieces, more
        raise Away("An attachment was cut short: its bytes do not match their stated lengths.")
