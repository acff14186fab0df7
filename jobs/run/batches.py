"""Cut an execution's items into batches, and lay out its tasks."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from django.db import connection

from jobs.models import Execution, Phase, Task
from jobs.models.task import STEPS
from jobs.run.leases import most_runners

MOST_ITEMS = 2000
_FIRST_ITEMS = 500
# What workers share is cut into so many batches, unless they would be smaller than this.
_SHARES, _LEAST_ITEMS = 64, 25
MOST_BYTES = 64 * 1024 * 1024
# The number of the first closing task. Those that delete are fitted in before it, once known.
CLOSING = 2**30
_UNSCANNED = (Execution.Type.VERIFICATION, Execution.Type.UNDO)


class Batches:
    """Takes the items in order, and keeps where each batch starts and which ones it waits for."""

    def __init__(self, rate_limit: float | None = None, most: int | None = None) -> None:
        # Under a rate limit a batch is one second's worth, so that there are no bursts.
        self.most_items = min(most or MOST_ITEMS, math.ceil(rate_limit or MOST_ITEMS))
        self.starts: list[int] = []
        # For each batch, the last position before it that one of its items requires.
        self.requires: list[int] = []
        self.length = self._bytes = 0

    def spread(self, execution: Execution, total: int) -> None:
        self.most_items = min(self.most_items, shared_size(execution, total))

    def add(self, size: int, requires: Iterable[int] = (), *, inseparable: bool = False) -> None:
        """An `inseparable` item stays in one batch with the item before it."""
        if not self.starts or (not inseparable and self._is_full(size)):
            self.starts.append(self.length)
            self.requires.append(-1)
            self._bytes = 0
        for position in requires:
            if self.requires[-1] < position < self.starts[-1]:
                self.requires[-1] = position
        self.length += 1
        self._bytes += size

    def _is_full(self, size: int) -> bool:
        # The first batch is short, since most others wait for what it holds.
        most = min(self.most_items, _FIRST_ITEMS) if len(self.starts) == 1 else self.most_items
        return self.length - self.starts[-1] >= most or self._bytes + size > MOST_BYTES

    def ranges(self) -> list[tuple[int, int]]:
        return list(zip(self.starts, [*self.starts[1:], self.length], strict=False))


def shared_size(execution: Execution, total: int) -> int:
    """Batches are smaller where workers may share them, so that a slow target keeps all busy."""
    # With PostgreSQL, one that starts in the foreground is often resumed on workers.
    shared = execution.background or connection.vendor == "postgresql"
    if shared and most_runners(execution) > 1:
        return min(MOST_ITEMS, max(_LEAST_ITEMS, math.ceil(total / _SHARES)))
    return MOST_ITEMS


def cut_by_size(
    items: Iterable[tuple[int, int]], rate_limit: float | None, most: int | None = None
) -> tuple[Sequence[int], Batches]:
    """The ids of independent items, given with their sizes, and the batches that they make."""
    ids, batches = array("q"), Batches(rate_limit, most)
    for id, size in items:
        ids.append(id)
        batches.add(size)
    return ids, batches


def opening_tasks(execution: Execution) -> list[Task]:
    phases = [Phase.COMPUTE] if execution.type in _UNSCANNED else [Phase.SCAN, Phase.COMPUTE]
    return [
        Task(execution=execution, number=number, phase=phase, after=number - 1)
        for number, phase in enumerate(phases)
    ]


class TaskList:
    """The tasks that follow the computation."""

    def __init__(self, computation: Task) -> None:
        self.execution_id = computation.execution_id
        self.last = computation.number
        self.tasks: list[Task] = []

    def add(self, phase: Phase, after: int | None = None, first: int = 0, end: int = 0) -> None:
        after = self.last if after is None else after
        self.last += 1
        task = Task(number=self.last, phase=phase, after=after, first=first, end=end)
        task.execution_id = self.execution_id
        self.tasks.append(task)

    def add_independent(self, phase: Phase, batches: Batches) -> None:
        before = self.last
        for first, end in batches.ranges():
            self.add(phase, before, first, end)

    def add_decisions(self, batches: Batches, until: str, *, needed: bool) -> None:
        """What is not needed now starts as done, since a correction or a pause may need it."""
        for phase in (*STEPS, Phase.DECIDE):
            self.add_independent(phase, batches)
        self.add(Phase.CHECK)
        for task in self.tasks:
            task.done = task.phase != until if task.phase in STEPS else not needed

    def add_writes(self, batches: Batches, *, parallel: bool) -> None:
        before = self.last
        for (first, end), required in zip(batches.ranges(), batches.requires, strict=True):
            after = before + bisect_right(batches.starts, required) if parallel else None
            self.add(Phase.WRITE, after, first, end)

    def add_closing(self) -> None:
        self.last = CLOSING - 1
        self.add(Phase.CATCH_UP)
        self.add(Phase.FINISH)
