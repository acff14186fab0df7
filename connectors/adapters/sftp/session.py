"""One connection to an SFTP server, made when it is first needed."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import asyncssh
from fsspec.asyn import sync
from sshfs import SSHFileSystem

from connectors.adapters.sftp.channel import Call, Channel
from connectors.adapters.sftp.login import Login
from connectors.adapters.sftp.packets import Reply, Request
from connectors.errors import Away, Stop

# asyncio logs a line for each packet that meets a broken connection, which `Away` reports once.
logging.getLogger("asyncio").addFilter(lambda line: line.msg != "socket.send() raised exception.")


class Session:
    """sshfs only makes the connection, for the reasons in docs/architecture.md."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.login, self._timeout = Login(settings), settings["timeout"]
        self._lock = threading.Lock()
        self._files: SSHFileSystem | None = None
        self._channel: Channel | None = None
        self._idle: list[Channel] = []
        self._may_open = True
        self._extensions: set[str] = set()
        # Once set, every call fails with it.
        self._fault: Stop | None = None

    def ask(self, type: int, body: bytes, channel: Channel | None = None) -> Reply:
        return self.replies(self.send((type, body), channel=channel))[0].check()

    def send(self, *requests: Request, channel: Channel | None = None) -> Call:
        first = self._connected()
        return (channel or first).send(requests)

    @contextmanager
    def own_channel(self) -> Iterator[Channel]:
        """A server does one thing at a time on a channel, so waits for its disk overlap only on
        several. One that allows no more has the first shared."""
        channel = first = self._connected()
        with self._lock:
            if self._idle:
                channel = self._idle.pop()
            elif self._may_open:
                try:
                    channel = self._open()
                except (asyncssh.Error, OSError):
                    self._may_open = False
        try:
            yield channel
        finally:
            if channel is not first:
                self._idle.append(channel)

    def replies(self, call: Call) -> list[Reply]:
        """A slow line is not a silent one, so any reply on its channel gives a call more time."""
        while not call.unanswered.acquire(timeout=self._timeout):
            if time.monotonic() - call.channel.heard >= self._timeout:
                raise self._lose(f"has been silent for {self._timeout} seconds")
        if len(call.replies) == call.count:
            return [call.replies[position] for position in range(call.count)]
        if call.channel.is_garbled:
            raise Stop(
                f"What {self.login.server} sends is not SFTP. A login script that prints "
                "something can be the cause."
            )
        raise self._lose("broke off the connection")

    def offers(self, extension: str) -> bool:
        self._connected()
        return f"{extension}@openssh.com" in self._extensions

    def software(self) -> str:
        self._connected()
        assert self._files is not None
        return str(self._files.client.get_extra_info("server_version"))

    def _connected(self) -> Channel:
        with self._lock:
            if not (self._channel or self._fault):
                try:
                    self._connect()
                except Stop as fault:
                    self._fault = fault
        if self._fault:
            raise type(self._fault)(str(self._fault))
        assert self._channel is not None
        return self._channel

    def _connect(self) -> None:
        login, options = self.login, self.login.options()
        try:
            self._files = SSHFileSystem(login.address.host, skip_instance_cache=True, **options)
            self._channel = self._open()
        except asyncssh.HostKeyNotVerifiable:
            raise login.distrust() from None
        except (asyncssh.ConnectionLost, OSError) as error:
            if isinstance(error.__cause__, asyncssh.PermissionDenied):
                raise login.refusal() from None
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number) if number > 0 else getattr(error, "strerror", None)
            raise self._lose(
                f"does not answer: {reason}" if reason else "does not answer"
            ) from None
        except asyncssh.Error as error:
            if "host key" in error.reason:
                raise login.distrust() from None
            raise Stop(f"Cannot start SFTP with {login.server}: {error.reason}.") from None

    def _open(self) -> Channel:
        assert self._files is not None
        channel = Channel(self._files.loop)
        options = {"subsystem": "sftp", "encoding": None, "timeout": self._timeout}
        sync(self._files.loop, self._files.client.create_session, lambda: channel, **options)
        [greeting] = self.replies(channel.greeting)
        while greeting.has_more():
            self._extensions.add(greeting.text())
            greeting.string()
        return channel

    def _lose(self, how: str) -> Stop:
        self._fault = self._fault or Away(f"The SFTP server {self.login.server} {how}.")
        if self._files:
            self._files.loop.call_soon_threadsafe(self._files.client.abort)
        return type(self._fault)(str(self._fault))

    def close(self) -> None:
        self._lose("is no longer connected")
