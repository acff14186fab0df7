"""Keep a runner that has lost its lease from changing a target behind its successor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from connectors.adapter import Target

_CHANGING = (
    *("begin", "write", "write_cycle", "restore", "delete", "commit"),
    *("mend", "sweep", "seal", "end", "discard"),
)
_guard: ContextVar[Callable[[], None]] = ContextVar("guard", default=lambda: None)


def check() -> None:
    """Raises if this is a runner, and its lease has gone. It is quick enough for every item."""
    _guard.get()()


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
