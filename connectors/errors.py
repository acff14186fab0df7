"""What an adapter raises. The class says what the engine does next; the text is for the user."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from audit.errors import Refused

__all__ = [
    "Away",
    "Conflict",
    "ItemError",
    "Orphaned",
    "Refused",
    "Retry",
    "Stop",
    "Unsupported",
    "Unsure",
    "refusing",
    "stopping",
]


class Stop(Refused):
    """The system cannot be used at all. The execution stops, and can be resumed later."""


class Away(Stop):
    """The system does not answer, or the connection broke, and no item is to blame.

    Raise it from any call or stream; never give it for one item. Whatever was under way may have
    happened, as after a crash. The task starts again with a new adapter until the job's
    `patience` is used up, and then the execution stops with this message.
    """


class ItemError(Exception):
    """This item fails, and the others go on. Nothing of it is left on the target."""


class Retry(ItemError):
    """Trying again may help, after `after` seconds where the system said how long.

    Given for one item, that item fails once the job's retries are used up. Raised from a whole
    call, the batch is rolled back and repeated, and the execution stops if it keeps happening.
    """

    def __init__(self, message: str, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


class Unsure(Retry):
    """The write may have happened: its reply was lost. Motion looks before it writes again."""


class LeftInPlace(ItemError):
    """An update failed, but the copy is where it belongs, so what requires it need not wait."""


class Conflict(ItemError):
    """The target changed between the decision and the write, so it was left alone."""


class Orphaned(Conflict):
    """The item is not deleted, since others refer to it. `referrers` has the first few ids."""

    MOST = 10

    def __init__(self, message: str, referrers: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.referrers = list(referrers[: self.MOST])


class Unsupported(ItemError):
    """The item has no content that this target could hold, such as a socket. It is skipped."""


@contextmanager
def refusing(kind: type[ItemError], advice: str = "") -> Iterator[None]:
    """Outside an execution nothing retries or fails an item, so the request is refused."""
    try:
        yield
    except kind as fault:
        raise Refused(f"{fault} {advice}" if advice else str(fault)) from None


@contextmanager
def stopping(advice: str = "") -> Iterator[None]:
    """For a call that concerns no single item, so that its failure stops the execution."""
    try:
        yield
    except Retry:
        raise
    except ItemError as fault:
        raise Stop(f"{fault} {advice}" if advice else str(fault)) from None
