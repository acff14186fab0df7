"""What a written item says of others that could not be put in the target's terms."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from django.db import models


class Reason(models.TextChoices):
    WAITING = "waiting", "Its item has not arrived. It is filled in when that does."
    UNKNOWN = "unknown", "The source has no item at this address."
    REBASED = "rebased", "It names no item, and now leads to the same path on the new site."
    NO_URL = "no_url", "Its item has arrived, and has no URL on the target."


class Unresolved(NamedTuple):
    # The attribute that holds the mention, or the type of the reference.
    where: str
    # As the source has it.
    text: str
    reason: str
    # The source's id of the item that it names, if it names one.
    to: str = ""
    # The item is incomplete without it.
    needed: bool = False


def dumps(unresolved: Sequence[Unresolved]) -> str:
    return json.dumps(unresolved) if unresolved else ""


def loads(text: str) -> list[Unresolved]:
    return list(map(Unresolved._make, json.loads(text))) if text else []
