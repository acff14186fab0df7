"""Read the settings that machines with one database share."""

from contextlib import suppress

from audit.errors import Refused


def lease_seconds(text: str) -> float:
    with suppress(ValueError):
        if 1 <= float(text) <= 86_400:
            return float(text)
    raise Refused(f"MOTION_LEASE_SECONDS takes a number from 1 to 86400, not {text!r}.")
