from itertools import count
from typing import Any


def name_for_copy(original: Any) -> str:
    """A name that no other object of its model has."""
    taken = set(type(original)._default_manager.values_list("name", flat=True))
    stem = f"Copy of {original.name}"[:190]
    return next(
        name for n in count(1) if (name := stem if n == 1 else f"{stem} ({n})") not in taken
    )
