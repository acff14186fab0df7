"""Messages between Motion and a script's process: tuples, pickled, each behind its length."""

import pickle
import socket
from typing import Any

Message = tuple[Any, ...]
_HEADER = 8


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._received = bytearray()

    def send(self, *message: Any) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.socket.sendall(len(data).to_bytes(_HEADER) + data)

    def fill(self) -> None:
        """Wait for more bytes. Raises EOFError once the other end has gone."""
        if not (data := self.socket.recv(65536)):
            raise EOFError
        self._received += data

    def take(self) -> Message | None:
        """The next message, if all of it is here."""
        end = _HEADER + int.from_bytes(self._received[:_HEADER])
        if len(self._received) < end:
            return None
        message = pickle.loads(self._received[_HEADER:end])
        del self._received[:end]
        return message

    def receive(self) -> Message:
        while (message := self.take()) is None:
            self.fill()
        return message
