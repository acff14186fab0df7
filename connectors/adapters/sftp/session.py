"""One SFTP connection, for any number of threads."""

import asyncio
import errno
import os
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import asyncssh
from asyncssh import SFTPClient
from sshfs import SSHFileSystem

from connectors.adapters.sftp.login import Login
from connectors.errors import Away, Stop

T = TypeVar("T")
_ERRORS = {
    asyncssh.FX_NO_SUCH_FILE: errno.ENOENT,
    asyncssh.FX_NO_SUCH_PATH: errno.ENOENT,
    asyncssh.FX_PERMISSION_DENIED: errno.EACCES,
    asyncssh.FX_FILE_ALREADY_EXISTS: errno.EEXIST,
    asyncssh.FX_OP_UNSUPPORTED: errno.ENOTSUP,
}
_BROKEN = (asyncssh.FX_NO_CONNECTION, asyncssh.FX_CONNECTION_LOST)


class Session:
    """sshfs connects, and has the event loop. Its own calls follow links, hold whole listings,
    and fall back on shell commands, so requests go to the client underneath."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.login, self._timeout = Login(settings), settings["timeout"]
        self._lock = threading.Lock()
        self._files: SSHFileSystem | None = None
        self._client: SFTPClient | None = None
        # Once set, every call fails with it.
        self._fault: Stop | None = None
        self._heard = 0.0

    def run(self, request: Callable[[SFTPClient], Awaitable[T]]) -> T:
        return self.result(self.start(request))

    def start(self, request: Callable[[SFTPClient], Awaitable[T]]) -> Future[T]:
        with self._lock:
            if not (self._client or self._fault):
                try:
                    self._connect()
                except Stop as fault:
                    self._fault = fault
            if self._fault:
                raise type(self._fault)(str(self._fault))
        client = self._client
        assert client is not None
        return self._submit(lambda: request(client))

    def _submit(self, request: Callable[[], Awaitable[T]]) -> Future[T]:
        async def answer() -> T:
            return await self.heard(request())

        assert self._files is not None
        return asyncio.run_coroutine_threadsafe(answer(), self._files.loop)

    async def heard(self, reply: Awaitable[T]) -> T:
        """A slow line is not a silent one, so each reply gives all requests more time."""
        try:
            return await reply
        finally:
            self._heard = time.monotonic()

    def result(self, future: Future[T]) -> T:
        try:
            while not self._ends(future):
                if time.monotonic() - self._heard >= self._timeout:
                    future.cancel()
                    raise self._lose(f"has been silent for {self._timeout} seconds")
            return future.result()
        except asyncssh.SFTPError as error:
            if error.code in _BROKEN:
                raise self._lose("broke off the connection") from None
            if number := _ERRORS.get(error.code):
                raise OSError(number, os.strerror(number)) from None
            raise OSError(errno.EIO, f"The server says {error.reason!r}") from None
        except (asyncssh.DisconnectError, OSError):
            raise self._lose("broke off the connection") from None

    def _ends(self, future: Future[Any]) -> bool:
        with suppress(TimeoutError):
            future.exception(self._timeout)
        return future.done()

    def _lose(self, how: str) -> Stop:
        self._fault = self._fault or Away(f"The SFTP server {self.login.server} {how}.")
        self._abort()
        return type(self._fault)(str(self._fault))

    def _connect(self) -> None:
        login, options = self.login, self.login.options()
        try:
            self._files = SSHFileSystem(login.address.host, skip_instance_cache=True, **options)
            connection = self._files.client
            self._client = self.result(
                self._submit(lambda: connection.start_sftp_client(path_errors="surrogateescape"))
            )
        except asyncssh.HostKeyNotVerifiable:
            raise login.distrust() from None
        except (asyncssh.ConnectionLost, OSError) as error:
            if isinstance(error.__cause__, asyncssh.PermissionDenied):
                raise login.refusal() from None
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number) if number > 0 else getattr(error, "strerror", None)
            raise Away(
                f"The SFTP server {login.server} does not answer{f': {reason}' if reason else ''}."
            ) from None
        except asyncssh.Error as error:
            if "host key" in error.reason:
                raise login.distrust() from None
            raise Stop(f"Cannot start SFTP with {login.server}: {error.reason}.") from None

    def _abort(self) -> None:
        if self._files:
            self._files.loop.call_soon_threadsafe(self._files.client.abort)

    def close(self) -> None:
        self._lose("is no longer connected")
