"""What a message says and holds, whatever its format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from connectors.values import Value

# Gives bytes, from the beginning each time.
Source = Callable[[], Iterable[bytes]]
# Bytes of a message's text that are held in memory.
LONGEST_TEXT = 2 * 1024 * 1024
CUT_TEXT = "`text` has only the start of its text."


@dataclass(slots=True)
class Part:
    """A file in a message."""

    # As the sender gave it, so neither safe nor unique. May be empty.
    name: str
    mime_type: str
    source: Source
    # About how many bytes it has.
    size: int
    inline: bool = False
    content_id: str = ""


@dataclass(slots=True)
class Message:
    # The attributes that its headers give.
    facts: dict[str, Value]
    # None where only the headers were read.
    parts: list[Part] | None = None
    text: str = ""
    # A sentence for each thing that could not be read as it was meant.
    faults: list[str] = field(default_factory=list)
    mime_type: str = "message/rfc822"
