"""The base of the commands whose execution may trigger others."""

from argparse import ArgumentTypeError
from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION
from audit.errors import Refused
from connectors.text import unescape
from jobs.chains.triggers import followers
from jobs.management.base import ExecutionCommand, described
from jobs.models import Execution


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ArgumentTypeError(f"{text!r} is not a number of items")
    return int(text)


def add_allow_deletes(parser: CommandParser) -> None:
    parser.add_argument(
        "--allow-deletes", type=count, default=0, metavar="N", help="delete up to N without a hold"
    )


class ChainCommand(ExecutionCommand):
    def finish(self, execution: Execution, *, json: bool) -> None:
        """Carry out the jobs that it triggers too. The exit status covers them all."""
        self.followers: list[Execution] = []
        self.carry_out(execution)
        if not json:
            self.report(execution)
        while follower := self._next(execution):
            self.followers.append(follower)
            # The request has been carried out in part, so this is trouble and no refusal.
            with suppress(Refused):
                self.carry_out(follower)
            if not json:
                self.report(follower)
            elif follower.error:
                self.remark(
                    f"Execution {follower.pk} ({follower.name}): {unescape(follower.error)}"
                )
        if json:
            self.report(execution, json=True)
        stopped = (e for e in (execution, *self.followers) if e.status not in Execution.ACTIVE)
        if any(each.needs_attention or each.error for each in stopped):
            raise SystemExit(ATTENTION)

    def _next(self, execution: Execution) -> Execution | None:
        waiting = (each for each in followers(execution) if each.status in Execution.ACTIVE)
        return next((e for e in waiting if not e.background and e not in self.followers), None)

    def print_json(self, data: Any) -> None:
        super().print_json({**data, "chain": list(map(described, self.followers))})
