"""The variables of one run. Nothing that a script assigns lasts into the next."""

import builtins
from collections.abc import Callable
from types import CodeType
from typing import Any

from audit.errors import did_you_mean
from jobs.scripts.inside.output import logger
from jobs.scripts.program import Program


class Misuse(Exception):
    """The script did what its variables do not allow. The text is the whole message."""


class _Builtins(dict[str, Any]):
    """Python looks here last, so a variable in `lazy` is made only when a line reads it."""

    lazy: dict[str, Callable[[], Any]] = {}

    def __missing__(self, name: str) -> Any:
        return self.lazy[name]()


class Scope:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._code: CodeType | None = None
        self._builtins = _Builtins(vars(builtins))
        self.variables: dict[str, Any] = {}

    def run(self, lazy: dict[str, Callable[[], Any]], **variables: Any) -> None:
        self._code = self._code or self._program.compile()
        self._builtins.lazy = lazy
        self.variables = variables
        variables.update(logger=logger, __name__="__main__", __builtins__=self._builtins)
        exec(self._code, variables)

    def suggest(self, name: str) -> str:
        names = (*self.variables, *self._builtins.lazy)
        return did_you_mean(name, [known for known in names if not known.startswith("_")])

    def clear(self) -> None:
        # Functions and their globals form a cycle, which would hold memory into the next item.
        self.variables.clear()
        self._builtins.lazy = {}
