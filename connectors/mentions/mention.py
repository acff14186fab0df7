"""What a format finds, and the one method by which it both finds and rewrites."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from connectors.values import Value

URL = "url"
# What stands for an id whose item is not on the target, where the old id may be a stranger's.
NO_ID = "0"


class Mention(NamedTuple):
    # URL, or the kind of id, such as `post`. An id names the item with the address `kind:value`.
    kind: str
    # Without the escapes of the text around it.
    value: str
    # The page shows it, as it does an image, and does not just link to it.
    embedded: bool = False


# Gives a mention's new value, without escapes, or None to leave it.
Respell = Callable[[Mention], str | None]


class Format(ABC):
    def __init__(self, ids: Mapping[str, str] | None = None) -> None:
        """`ids` has, by key or dotted path of keys, the kind of id that structured data holds."""
        self.ids = ids or {}

    @abstractmethod
    def rewrite(self, value: Value, respell: Respell) -> Value:
        """The value with its mentions respelt, and all else as it was. No value is an error."""

    def find(self, value: Value) -> list[Mention]:
        found: list[Mention] = []
        self.rewrite(value, found.append)
        return found
