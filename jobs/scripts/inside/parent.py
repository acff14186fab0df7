"""The way to Motion's process, for any of the script's threads."""

import threading
from typing import Any

from jobs.scripts.channel import Channel


class Parent:
    channel: Channel

    def __init__(self) -> None:
        self._turn = threading.RLock()

    def tell(self, *message: Any) -> None:
        with self._turn:
            self.channel.send(*message)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of `jobs.scripts.content.Content`."""
        with self._turn:
            self.channel.send(method, *arguments)
            return self.channel.receive()[0]


parent = Parent()
