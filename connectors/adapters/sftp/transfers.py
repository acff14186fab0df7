"""A file's bytes. Requests that need not wait for each other's replies are sent together."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from connectors.adapters.sftp import packets
from connectors.adapters.sftp.channel import Call, Channel
from connectors.adapters.sftp.packets import (
    BLOCK_SIZE,
    Facts,
    Reply,
    Request,
    string,
    uint32,
    uint64,
)
from connectors.adapters.sftp.session import Session
from connectors.errors import Stop
from connectors.item import CHUNK_SIZE

# How many chunks of a large file are under way.
_WINDOW = 4


@contextmanager
def closing(session: Session, handle: bytes) -> Iterator[None]:
    """Without waiting for the reply."""
    try:
        yield
    finally:
        with suppress(Stop):
            session.send((packets.CLOSE, handle))


def download(session: Session, path: bytes, size: int | None) -> Iterator[bytes]:
    opening = path + uint32(packets.FOR_READING) + packets.with_mode(None)
    handle = string(session.ask(packets.OPEN, opening).string())
    ahead, asked, got = deque[Call](), 0, 0
    # A server may give less than it is asked for. It is then asked for no more than that.
    step = BLOCK_SIZE
    with closing(session, handle):
        while True:
            while not ahead or (len(ahead) < _WINDOW and asked <= (size or 0)):
                # One byte more than expected, so that the end shows.
                left = size + 1 - asked if size is not None and asked <= size else CHUNK_SIZE
                offsets = range(asked, asked + min(left, CHUNK_SIZE), step)
                reads = ((packets.READ, handle + uint64(at) + uint32(step)) for at in offsets)
                ahead.append(session.send(*reads))
                asked = offsets[-1] + step
            blocks = []
            for reply in session.replies(ahead.popleft()):
                try:
                    blocks.append(reply.check().string())
                except EOFError:
                    blocks.append(b"")
                if len(blocks[-1]) < step:
                    break
            yield (chunk := b"".join(blocks))
            got += len(chunk)
            if len(blocks[-1]) < step:
                if got == size or not blocks[-1]:
                    return
                ahead.clear()
                asked, step = got, max(len(blocks[-1]), 1024)


class Draft(NamedTuple):
    """A file that is to be made."""

    path: bytes
    chunks: Iterable[bytes]
    mode: int
    # Of its attributes, once it is written. A server may refuse any of them.
    changes: Sequence[bytes]

    def opening(self) -> Request:
        return packets.OPEN, self.path + uint32(packets.FOR_CREATING) + packets.with_mode(self.mode)


class Uploader:
    def __init__(self, session: Session, channel: Channel, *, fsync: bool) -> None:
        self.session, self.channel, self.fsync = session, channel, fsync

    def stream(self, draft: Draft) -> Facts:
        """Gives what the server then says of the file."""
        session, channel = self.session, self.channel
        handle = string(session.ask(*draft.opening(), channel).string())
        ahead, writes, offset = deque[Call](), list[Request](), 0
        try:
            for chunk in draft.chunks:
                if writes:
                    ahead.append(channel.send(writes))
                if len(ahead) == _WINDOW:
                    _check(session.replies(ahead.popleft()))
                writes = _writes(handle, chunk, offset)
                offset += len(chunk)
        except BaseException:
            channel.send([(packets.CLOSE, handle)])
            raise
        last = self._finish(handle, writes, draft)
        for call in ahead:
            _check(session.replies(call))
        return self._outcome(last, draft)

    def together(self, drafts: Sequence[Draft]) -> list[Facts | None]:
        """Small files, in two round trips for all. None stands for one that failed."""
        opened = self.session.replies(self.channel.send([each.opening() for each in drafts]))
        calls: dict[int, Call] = {}
        for number, (draft, reply) in enumerate(zip(drafts, opened, strict=True)):
            with suppress(OSError):
                handle = string(reply.check().string())
                calls[number] = self._finish(handle, _writes(handle, b"".join(draft.chunks)), draft)
        stored: list[Facts | None] = [None] * len(drafts)
        # From the last, so that this thread is woken once.
        for number, call in reversed(calls.items()):
            with suppress(OSError):
                stored[number] = self._outcome(call, drafts[number])
        return stored

    def _finish(self, handle: bytes, writes: list[Request], draft: Draft) -> Call:
        changes = [(packets.FSETSTAT, handle + change) for change in draft.changes]
        flush = [packets.extended("fsync", handle)] if self.fsync else []
        # Some servers write side by side, and wait for that only when the file is closed.
        ending = [*changes, *flush, (packets.CLOSE, handle), (packets.LSTAT, draft.path)]
        return self.channel.send(writes + ending)

    def _outcome(self, call: Call, draft: Draft) -> Facts:
        *replies, closed, facts = self.session.replies(call)
        flushed = [replies.pop()] if self.fsync else []
        _check([*replies[: len(replies) - len(draft.changes)], *flushed, closed])
        try:
            return facts.check().facts()
        except OSError:
            # Some servers know a file only once they have answered that it is closed.
            return self.session.ask(packets.LSTAT, draft.path).facts()


def _writes(handle: bytes, data: bytes, offset: int = 0) -> list[Request]:
    return [
        (packets.WRITE, handle + uint64(offset + at) + string(data[at : at + BLOCK_SIZE]))
        for at in range(0, len(data), BLOCK_SIZE)
    ]


def _check(replies: Iterable[Reply]) -> None:
    for reply in replies:
        reply.check()
