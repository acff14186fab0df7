"""One connection to an SFTP server, made when it is first needed."""

import logging
import os
import threading
import time
from collections.abc import Mapping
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
    """sshfs makes the connection. Its own calls follow links, hold whole listings in memory and
    fall back on shell commands, so the requests go over a channel of their own."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.login, self._timeout = Login(settings), settings["timeout"]
        self._lock = threading.Lock()
        self._files: SSHFileSystem | None = None
        self._channel: Channel | None = None
        self._extensions: set[str] = set()
        # Once set, every call fails with it.
        self._fault: Stop | None = None

    def ask(self, type: int, body: bytes) -> Reply:
        return self.replies(self.send((type, body)))[0].check()

    def send(self, *requests: Request) -> Call:
        return self._connected().send(requests)

    def replies(self, call: Call) -> list[Reply]:
        """A slow line is not a silent one, so any reply gives every call more time."""
        assert self._channel is not None
        while not call.unanswered.acquire(timeout=self._timeout):
            if time.monotonic() - self._channel.heard >= self._timeout:
                raise self._lose(f"has been silent for {self._timeout} seconds")
        if len(call.replies) == call.count:
            return [call.replies[position] for position in range(call.count)]
        if self._channel.is_garbled:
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
            channel = Channel(self._files.loop)
            opening = {"subsystem": "sftp", "encoding": None, "timeout": self._timeout}
            sync(self._files.loop, self._files.client.create_session, lambda: channel, **opening)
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
        self._channel = channel
        [greeting] = self.replies(channel.greeting)
        while greeting.has_more():
            self._extensions.add(greeting.text())
            greeting.string()

    def _lose(self, how: str) -> Stop:
        self._fault = self._fault or Away(f"The SFTP server {self.login.server} {how}.")
        if self._files:
            self._files.loop.call_soon_threadsafe(self._files.client.abort)
        return type(self._fault)(str(self._fault))

    def close(self) -> None:
        self._lose("is no longer connected")
