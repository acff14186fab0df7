from collections.abc import Iterable
from difflib import get_close_matches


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
    return f"Choose from: {', '.join(shown[:20])}{', …' if len(shown) > 20 else ''}."
