"""Regular expressions that cannot hang a run, neither while they match nor while they compile."""

import re
from collections.abc import Callable
from functools import lru_cache
from time import monotonic
from typing import Any

from audit import limits
from connectors.errors import Refused
from jobs.rules.casting import brief
from jobs.rules.context import RuleError

# The engine writes out every repetition that must match, so `(a{999}){999}` has a million parts.
_MAX_PARTS = 50_000
_PART = re.compile(
    r"\\[pPNgL]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]"
    r"|\{(?P<least>[\d\s]*)(?:,[\d\s]*)?\}|.",
    re.DOTALL,
)
# In seconds of processor time.
_FIRST_ALLOWANCE = 1.0
_LEAST_ALLOWANCE = 0.002
_PER_CHARACTER = 1e-6
_FORGIVEN_AFTER = 60


class _Patience:
    """Halves with each timeout, so that thousands of items do not cost a second each."""

    def __init__(self) -> None:
        self.seconds = _FIRST_ALLOWANCE
        self.lost_at = 0.0

    def allowance(self, text: str) -> float:
        if self.lost_at and monotonic() - self.lost_at > _FORGIVEN_AFTER:
            self.seconds, self.lost_at = _FIRST_ALLOWANCE, 0.0
        return self.seconds + len(text) * _PER_CHARACTER

    def lose(self) -> None:
        self.seconds = max(self.seconds / 2, _LEAST_ALLOWANCE)
        self.lost_at = monotonic()


class Pattern:
    """Raises ValueError with a message for the user."""

    def __init__(self, source: str, patience: _Patience | None = None) -> None:
        import regex

        if len(source) > limits.REGEX_CHARACTERS:
            raise ValueError(
                f"A pattern can have {limits.REGEX_CHARACTERS:,} characters. Use a mapping list."
            )
        if _parts(source) > _MAX_PARTS:
            raise ValueError(
                f"The pattern {brief(source)} repeats too much. Use lower counts, or * and +."
            )
        try:
            self._compiled = regex.compile(source, cache_pattern=False)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as fault:
            raise ValueError(f"{brief(source)} is not a regular expression: {fault}.") from None
        self.source = source
        self.groups: int = self._compiled.groups
        self._patience = patience or _Patience()

    def search(self, text: str) -> Any:
        return self._run(self._compiled.search, text)

    def fullmatch(self, text: str) -> Any:
        return self._run(self._compiled.fullmatch, text)

    def sub(self, replace: Callable[[Any], str], text: str) -> str:
        return self._run(self._compiled.sub, replace, text)

    def _run(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments, timeout=self._patience.allowance(arguments[-1]))
        except (TimeoutError, MemoryError):
            self._patience.lose()
            raise ValueError(
                f"The pattern {brief(self.source)} took too long. "
                "Avoid a repetition inside a repetition, such as (a+)+."
            ) from None


def _parts(source: str) -> int:
    """About how many parts the compiled pattern has."""
    groups, last = [0], 0
    for match in _PART.finditer(source):
        if match[0] == "(":
            groups.append(0)
            last = 0
        elif match[0] == "+" or match["least"] is not None:
            least = 1 if match[0] == "+" else int("".join(match["least"].split())[:12] or 0)
            groups[-1] += last * least
            last *= least + 1
        elif not match[0].isspace():
            last = groups.pop() if match[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


_SHARED = _Patience()


@lru_cache(maxsize=256)
def fixed(source: str) -> Pattern:
    return Pattern(source)


@lru_cache(maxsize=256)
def computed(source: str) -> Pattern:
    """Each item may bring another, so they all draw on one allowance."""
    return Pattern(source, _SHARED)


def check_pattern(pattern: str) -> None:
    try:
        fixed(pattern)
    except ValueError as fault:
        raise Refused(str(fault)) from None


def matches_whole(pattern: str, text: str) -> bool:
    try:
        return fixed(pattern).fullmatch(text) is not None
    except ValueError as fault:
        raise RuleError(str(fault)) from None
