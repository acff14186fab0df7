"""A job script on its way to a connector that is served from elsewhere, and what came of it."""

from dataclasses import dataclass, field

from connectors.item import Item


@dataclass(frozen=True)
class ScriptCall:
    name: str
    # Python.
    code: str
    seconds: float
    megabytes: int
    # With its body, and its attachments by name only. None in a try-out without an item.
    item: Item | None = None
    # What the engine calls the connector, and whether it holds it to be read-only.
    connector: str = ""
    read_only: bool = False
    # In a try-out, a deletion is only logged, and what these marks name is hidden.
    trial: bool = False
    sensitive: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LogLine:
    # As Python counts: 10 debug, 20 info, 30 warning, 40 error.
    level: int
    text: str


@dataclass(frozen=True)
class ScriptResult:
    log: list[LogLine] = field(default_factory=list)
    # Why the script failed, if it did, and at which of its lines.
    fault: str | None = None
    line: int | None = None
