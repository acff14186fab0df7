"""Stream files as they were when they were looked at, and small ones ahead of their turn."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial

from connectors.adapters.storage.backend import Entry
from connectors.adapters.storage.limits import SECOND
from connectors.adapters.storage.workers import Workers
from connectors.item import CHUNK_SIZE

_MOST_AHEAD = 32
Stream = Callable[[], Iterator[bytes]]


def checksum_of(chunks: Iterable[bytes]) -> str:
    checksum = hashlib.sha256()
    for chunk in chunks:
        checksum.update(chunk)
    return checksum.hexdigest()


def outwait_tick(entry: Entry, tick_ns: int | None) -> None:
    """A second edit within one tick of the server's clock would leave the stamp as it is."""
    # One second more, for a clock that is not quite this machine's.
    tick = max(tick_ns or 0, SECOND) + SECOND
    if entry.mtime_ns is not None and -tick < (age := time.time_ns() - entry.mtime_ns) < tick:
        time.sleep((tick - age) / SECOND)


class ReadAhead:
    """The files of one batch. Whoever streams one will probably want the next ones."""

    def __init__(self, workers: Workers) -> None:
        self._workers, self._depth = workers, min(workers.depth, _MOST_AHEAD)
        self._streams: list[Stream] = []
        self._fetched: dict[int, Future[list[bytes]]] = {}

    def add(self, stream: Stream, size: int | None) -> Stream:
        if size is None or size > CHUNK_SIZE:
            return stream
        self._streams.append(stream)
        return partial(self._stream, len(self._streams) - 1)

    def _stream(self, number: int) -> Iterator[bytes]:
        ahead = range(number, min(number + self._depth, len(self._streams)))
        for passed in [each for each in self._fetched if each not in ahead]:
            self._fetched.pop(passed).cancel()
        for each in ahead:
            if each not in self._fetched:
                self._fetched[each] = self._workers.submit(self._fetch, each)
        yield from self._fetched.pop(number).result()

    def _fetch(self, number: int) -> list[bytes]:
        return list(self._streams[number]())
