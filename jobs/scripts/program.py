"""A script as an execution runs it."""

from dataclasses import dataclass
from types import CodeType

from connectors.errors import ItemError

# What tracebacks call the script.
FILENAME = "<script>"


@dataclass(frozen=True)
class Program:
    name: str
    kind: str
    code: str
    seconds: float = 30
    megabytes: int = 512
    # A job script otherwise runs where its connector is served.
    on_engine: bool = False

    def compile(self) -> CodeType:
        return compile(self.code, FILENAME, "exec", dont_inherit=True)


class ScriptError(ItemError):
    """The script failed on this item."""

    def __init__(self, script: str, reason: str, line: int | None = None) -> None:
        super().__init__(f"Script {script!r}{f', line {line}' if line else ''}: {reason}")
        self.reason, self.line = reason, line
