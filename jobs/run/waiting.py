"""How long to wait before trying again, and when to give up."""

import time
from collections.abc import Iterable

from connectors.errors import Away, Retry

LONGEST_WAIT_SECONDS = 60.0
_FIRST_WAIT_SECONDS = 0.25
# A system that is back is noticed this soon.
_LONGEST_LOOK_SECONDS = 4.0


def back_off(attempt: int, faults: Iterable[Retry]) -> None:
    """Wait as long as the system asked, or else twice as long as last time, within a cap."""
    asked = max((fault.after for fault in faults if fault.after is not None), default=None)
    wait = _FIRST_WAIT_SECONDS * 2**attempt if asked is None else asked
    time.sleep(min(wait, LONGEST_WAIT_SECONDS))


class Patience:
    """One task's allowance: a number of passing faults, and a time for outages."""

    def __init__(self, retries: int, seconds: float) -> None:
        self.retries, self.seconds = retries, seconds
        self.attempt = 0
        self.waited = 0.0
        self.woke: float | None = None

    def wait(self, fault: Away | Retry) -> None:
        """Return when it is time for the next try. Raises the fault's kind if there is none."""
        if isinstance(fault, Retry):
            if self.attempt >= self.retries:
                raise Retry(f"{fault} Motion tried {self.attempt + 1} times.") from None
            back_off(self.attempt, [fault])
            self.attempt += 1
            return
        if self.woke is not None:
            # A try that ran into a time-out was a wait too.
            self.waited += time.monotonic() - self.woke
        if self.waited >= self.seconds:
            waited = f" Motion waited {self.waited:.0f} seconds." if self.seconds else ""
            raise Away(f"{fault}{waited}") from None
        pause = min(max(self.waited, _FIRST_WAIT_SECONDS), _LONGEST_LOOK_SECONDS)
        time.sleep(pause)
        self.waited += pause
        self.woke = time.monotonic()
