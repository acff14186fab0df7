"""A file's bytes. Requests that need not wait for each other's replies are sent together."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import asyncssh
from asyncssh import SFTPAttrs, SFTPClient, SFTPClientFile

from connectors.adapters.sftp.session import Session
from connectors.errors import Stop
from connectors.item import CHUNK_SIZE

# How many chunks of a large file are under way.
_WINDOW = 8


async def together(*requests: Awaitable[Any]) -> list[Any]:
    """A server deals with one file's requests in the order in which they are sent."""
    results = await asyncio.gather(*requests, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


async def optional(request: Awaitable[Any]) -> None:
    """For a change of attributes. What the server has kept is looked at afterwards."""
    with suppress(asyncssh.SFTPOpUnsupported, asyncssh.SFTPPermissionDenied, asyncssh.SFTPFailure):
        await request


def download(session: Session, path: str, size: int | None) -> Iterator[bytes]:
    async def whole(client: SFTPClient) -> bytes:
        assert size is not None
        async with client.open(path, "rb", block_size=0) as file:
            # One byte more than expected, so that the end shows without another request.
            data = await file.read(size + 1, 0)
            while len(data) < size and (more := await file.read(size + 1 - len(data), len(data))):
                data += more
            return data

    if size is not None and size < CHUNK_SIZE // 8:
        yield session.run(whole)
        return
    file = session.run(lambda client: client.open(path, "rb"))
    ahead, offset = deque[Future[bytes]](), 0
    try:
        while True:
            while not ahead or (len(ahead) < _WINDOW and offset <= (size or 0)):
                ahead.append(session.start(lambda _, at=offset: file.read(CHUNK_SIZE, at)))
                offset += CHUNK_SIZE
            yield (chunk := session.result(ahead.popleft()))
            if len(chunk) < CHUNK_SIZE:
                return
    finally:
        _abandon(session, file)


def _abandon(session: Session, file: SFTPClientFile) -> None:
    with suppress(Stop):
        session.start(lambda _: file.close())


class Upload:
    def __init__(self, session: Session, path: str, mode: int, fsync: bool) -> None:
        self.session, self.path, self.mode, self.fsync = session, path, mode, fsync

    def send(self, chunks: Iterable[bytes], changes: Sequence[SFTPAttrs]) -> SFTPAttrs:
        """Gives what the server then says of the file."""
        session = self.session

        async def whole(client: SFTPClient) -> SFTPAttrs:
            file = await self._open(client)
            return await self._finish(file, self._writes(client, file, b"".join(chunks)), changes)

        if isinstance(chunks, list):
            return session.run(whole)
        file, ahead, offset = session.run(self._open), deque[Future[Any]](), 0
        try:
            for chunk in chunks:
                ahead.append(
                    session.start(
                        lambda c, data=chunk, at=offset: together(*self._writes(c, file, data, at))
                    )
                )
                offset += len(chunk)
                if len(ahead) == _WINDOW:
                    session.result(ahead.popleft())
            while ahead:
                session.result(ahead.popleft())
        except Exception:
            _abandon(session, file)
            raise
        return session.run(lambda _: self._finish(file, [], changes))

    async def _open(self, client: SFTPClient) -> SFTPClientFile:
        # Without a block size, a write is one request, and is sent at once.
        return await client.open(self.path, "xb", SFTPAttrs(permissions=self.mode), block_size=0)

    def _writes(
        self, client: SFTPClient, file: SFTPClientFile, data: bytes, offset: int = 0
    ) -> list[Awaitable[int]]:
        step = client.limits.max_write_len
        return [
            self.session.heard(file.write(data[start : start + step], offset + start))
            for start in range(0, len(data), step)
        ]

    async def _finish(
        self, file: SFTPClientFile, writes: list[Awaitable[int]], changes: Sequence[SFTPAttrs]
    ) -> SFTPAttrs:
        settings = [optional(file.setstat(change)) for change in changes]
        flush = [_flush(file)] if self.fsync else []
        return (await together(*writes, *settings, *flush, file.stat(), file.close()))[-2]


async def _flush(file: SFTPClientFile) -> None:
    with suppress(asyncssh.SFTPOpUnsupported):
        await file.fsync()
