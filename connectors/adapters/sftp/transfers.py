"""A file's bytes. Requests that need not wait for each other's replies are sent together."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from connectors.adapters.sftp import packets
from connectors.adapters.sftp.channel import Call, Channel
from connectors.adapters.sftp.packets import BLOCK_SIZE, Facts, Request, string, uint32, uint64
from connectors.adapters.sftp.session import Session
from connectors.errors import Stop
from connectors.item import CHUNK_SIZE

# How many chunks of a large file are under way.
_WINDOW = 4


@contextmanager
def closing(session: Session, handle: bytes, channel: Channel | None = None) -> Iterator[None]:
    """Without waiting for the reply."""
    try:
        yield
    finally:
        with suppress(Stop):
            session.send((packets.CLOSE, handle), channel=channel)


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


def upload(
    session: Session,
    path: bytes,
    chunks: Iterable[bytes],
    mode: int,
    changes: Sequence[bytes],
    *,
    fsync: bool,
    channel: Channel | None,
) -> Facts:
    """A server may refuse any of the `changes`. Gives what it then says of the file."""
    opening = path + uint32(packets.FOR_CREATING) + packets.with_mode(mode)
    handle = string(session.ask(packets.OPEN, opening, channel).string())
    ahead, writes, offset = deque[Call](), list[Request](), 0
    try:
        for chunk in chunks:
            if writes:
                ahead.append(session.send(*writes, channel=channel))
            if len(ahead) == _WINDOW:
                _confirm(session, ahead.popleft())
            writes = [
                (packets.WRITE, handle + uint64(offset + at) + string(chunk[at : at + BLOCK_SIZE]))
                for at in range(0, len(chunk), BLOCK_SIZE)
            ]
            offset += len(chunk)
    except BaseException:
        with closing(session, handle, channel):
            raise
    optional = [(packets.FSETSTAT, handle + change) for change in changes]
    flush = [packets.extended("fsync", handle)] if fsync else []
    last = session.send(
        *writes,
        *optional,
        *flush,
        (packets.FSTAT, handle),
        (packets.CLOSE, handle),
        channel=channel,
    )
    for call in ahead:
        _confirm(session, call)
    *replies, facts, closed = session.replies(last)
    del replies[len(writes) : len(writes) + len(optional)]
    for reply in (*replies, closed):
        reply.check()
    try:
        return facts.check().facts()
    except OSError:
        # Some servers know a file only once it is closed.
        return session.ask(packets.LSTAT, path).facts()


def _confirm(session: Session, call: Call) -> None:
    for reply in session.replies(call):
        reply.check()
