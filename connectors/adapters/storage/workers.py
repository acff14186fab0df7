"""Keep several requests under way, and give their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from connectors import fencing
from connectors.adapters.filesystem.items import failure
from connectors.errors import ItemError

A = TypeVar("A")
T = TypeVar("T")
# What waiting jobs may hold in all.
_MOST_BYTES = 32 * 1024 * 1024


class Workers(ThreadPoolExecutor):
    def __init__(self, transfers: int) -> None:
        super().__init__(transfers)
        # Enough that one slow request does not leave the other threads idle.
        self.depth = 8 * transfers

    def each(self, function: Callable[[A], T], arguments: Iterable[A]) -> Iterator[T]:
        return self.run((partial(function, argument), 0) for argument in arguments)

    def run(self, jobs: Iterable[tuple[Callable[[], T], int]]) -> Iterator[T]:
        """Each job comes with the bytes that it holds. None is running once this has raised."""
        waiting: deque[tuple[Future[T], int]] = deque()
        held = 0
        try:
            for job, size in jobs:
                # Here first, so that a job's own check seldom has to renew the lease.
                fencing.check()
                waiting.append((self.submit(copy_context().run, job), size))
                held += size
                while waiting and (len(waiting) >= self.depth or held > _MOST_BYTES):
                    future, size = waiting.popleft()
                    held -= size
                    yield future.result()
            while waiting:
                yield waiting.popleft()[0].result()
        finally:
            wait([future for future, _ in waiting if not future.cancel()])


def attempt(doing: str, id: str, step: Callable[[], T]) -> T | ItemError:
    """The step's result, or the fault of this one item."""
    fencing.check()
    try:
        return step()
    except OSError as error:
        return failure(doing, id, error)
    except ItemError as error:
        return error
