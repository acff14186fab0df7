"""Progress on standard error: a bar at a terminal, and a line for each phase elsewhere."""

import sys
from typing import Any, Self


class Progress:
    def __init__(self) -> None:
        self.label = ""
        self._bar: Any = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            # Imported here, so that scripts do not wait for it to load.
            from rich import progress
            from rich.console import Console

            # No refreshing thread, since runner processes are forked from this one.
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.start()
        return self

    def show(self, label: str, done: int = 0, total: int | None = None) -> None:
        new, self.label = label != self.label, label
        if self._bar is None:
            if new:
                print(label, file=sys.stderr)
            return
        if new:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(label, total=total, completed=done)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()
