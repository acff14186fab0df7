"""Requests and replies as bytes, and errors as records."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, get_args

from connectors import errors

JSON = "application/json"
# A line of JSON, and then the bytes of attachments.
CONTENT = "application/vnd.motion.content"
LARGEST_CONTENT = 8 * 2**20

Kind = Literal[
    "Refused",
    "Stop",
    "Away",
    "ItemError",
    "Retry",
    "Unsure",
    "LeftInPlace",
    "Conflict",
    "Orphaned",
    "Unsupported",
]
_CLASSES = {name: getattr(errors, name) for name in get_args(Kind)}
# All that an adapter may raise.
FAULTS = (errors.Refused, errors.ItemError)

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Malformed(Exception):
    """A message that does not follow the protocol."""


class Message(NamedTuple):
    body: dict[str, Any]
    tail: bytes | memoryview | None = None

    @property
    def media_type(self) -> str:
        return JSON if self.tail is None else CONTENT

    def pack(self) -> bytes:
        line = to_json(self.body).encode()
        return line if self.tail is None else b"".join((line, b"\n", self.tail))

    @classmethod
    def unpack(cls, data: bytes, media_type: str) -> Self:
        end = data.find(b"\n") if media_type.startswith(CONTENT) else -1
        try:
            body = json.loads(data if end < 0 else data[:end])
        except (ValueError, RecursionError):
            raise Malformed("It is not JSON.") from None
        if not isinstance(body, dict):
            raise Malformed("Expected an object.")
        return cls(body, None if end < 0 else memoryview(data)[end + 1 :])


@dataclass(frozen=True)
class Failure:
    """An error. Its kind says what the engine does next, and its message is for the user."""

    kind: Kind
    message: str
    # For `Retry` and `Unsure`: how many seconds to wait, where the system has said so.
    after: float | None = None
    # For `Orphaned`: the first few ids of what refers to the item.
    referrers: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, error: Exception, scrub: Callable[[str], str] = str) -> Self:
        """An adapter's own class crosses as the contract's that it is derived from."""
        kind: Any = next(k.__name__ for k in type(error).__mro__ if k in _CLASSES.values())
        facts = {name: getattr(error, name) for name in _facts(kind)}
        return cls(kind, scrub(str(error)), **facts)

    def error(self) -> Exception:
        facts = {name: getattr(self, name) for name in _facts(self.kind)}
        return _CLASSES[self.kind](self.message, **facts)


def _facts(kind: str) -> list[str]:
    return list(vars(_CLASSES[kind]("")))


def too_large(limit: int) -> str:
    return (
        f"It is too large for one message to or from the connector, which is {limit / 2**20:g} MB. "
        "Raise --message-size there."
    )
