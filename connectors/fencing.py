"""Keep a runner that has lost its lease from changing a target behind its successor."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from django.db import Error

from connectors.adapter import Target

_CHANGING = (
    *("begin", "write", "write_cycle", "restore", "delete", "commit"),
    *("mend", "sweep", "seal", "end", "discard", "restrict"),
)
_guard: ContextVar[Callable[[], None]] = ContextVar("guard", default=lambda: None)
_doubted = ContextVar("doubted", default=False)


class LeaseLost(BaseException):
    """No Exception, so that it passes through an adapter as a crash would."""


def check() -> None:
    """Raises if this is a runner, and its lease has gone. It is quick enough for every item."""
    _guard.get()()


def stands() -> bool:
    """Whether `check` would pass. Ask before taking back what a successor may have taken over."""
    try:
        check()
    except (LeaseLost, Error):
        return False
    return not _doubted.get()


def doubt() -> None:
    """For the rest of this thread, which serves a runner elsewhere and cannot see its lease."""
    _doubted.set(True)


def lifted() -> AbstractContextManager[None]:
    """For removing what is this runner's alone, such as a staged file."""
    return guarded_by(lambda: None)


@contextmanager
def guarded_by(guard: Callable[[], None]) -> Iterator[None]:
    token = _guard.set(guard)
    try:
        yield
    finally:
        _guard.reset(token)


def fenced(target: Target) -> Target:
    """The same target, which now checks before each call that changes something."""
    for name in _CHANGING:
        setattr(target, name, partial(_checked, getattr(target, name)))
    return target


def _checked(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    check()
    return method(*arguments, **options)
