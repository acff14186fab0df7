from collections.abc import Iterable
from difflib import get_close_matches

# Enough for all commands, and for all statuses.
_MOST_LISTED = 50


class Refused(Exception):
    """A request that Motion will not carry out. The message names the cause and the remedy."""


def did_you_mean(word: str, known: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest of `known`, or else a list."""
    names = {str(name).lower(): str(name) for name in known}
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    if not names:
        return "There are none."
    shown = sorted(names.values())
    more = ", …" if len(shown) > _MOST_LISTED else ""
    return f"Choose from: {', '.join(shown[:_MOST_LISTED])}{more}."
