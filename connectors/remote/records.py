"""What the protocol has beside the adapter contract's own types."""

from dataclasses import dataclass, field

from connectors.traits import Traits
from connectors.values import Value
from connectors.writing import Transfer

# Raised only by a change that an older peer would misread. New operations and fields are none.
PROTOCOL = 1
MEGABYTE = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    # How many sessions may be open at once.
    sessions: int = 32
    # Seconds after its last request at which a session is rolled back and ends.
    time_to_live: float = 30
    # The most bytes of one request or reply. Attachments go in pieces, so may be of any size.
    message: int = 256 * MEGABYTE


@dataclass(frozen=True)
class About:
    """What a connector says of itself without contacting its system."""

    protocol: int
    # Names the machine that the store's location and path are on. Links are bound to it.
    machine: str
    name: str = ""
    adapter: str = ""
    traits: Traits = field(default_factory=Traits)
    # `changed` names each item that a container's change affects.
    logs_contents: bool = False
    # The optional operations that it has. The engine calls no others.
    operations: list[str] = field(default_factory=list)
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Health:
    healthy: bool
    # What answered, or what is wrong.
    health: str
    # How many were open, beside the one that this took.
    sessions: int = 0


@dataclass(frozen=True)
class Opening:
    """What a session is for."""

    # Empty for the default one.
    tag: str = ""
    # The job's, as its author typed them.
    options: dict[str, Value] = field(default_factory=dict)
    # Only for the target of an execution.
    transfer: Transfer | None = None
    # The names that were given to `make_scratch`, outermost first, for a session in that place.
    scratch: list[str] = field(default_factory=list)
    # Sessions that the engine has lost. They must have ended before this one opens.
    replaces: list[str] = field(default_factory=list)
