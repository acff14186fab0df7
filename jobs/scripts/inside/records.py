"""The objects that scripts are given. A misspelt property is an error, read or assigned."""

from enum import StrEnum, auto
from typing import Any, NoReturn

from audit.errors import did_you_mean
from jobs.scripts.inside.scope import Misuse


class Status(StrEnum):
    EQUAL = auto()
    DIFFERENT = auto()
    MISSING = auto()
    FAILED = auto()
    FAILED_RETRYABLE = auto()


class Record:
    """Read-only, unless a subclass's `_assign` takes the property."""

    _label: str

    def __init__(self, label: str, /, **properties: Any) -> None:
        vars(self).update(properties, _label=label)

    def __getattr__(self, name: str) -> Any:
        self._unknown(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in dir(self):
            self._unknown(name)
        self._assign(name, value)

    def __delattr__(self, name: str) -> None:
        raise Misuse(f"{self._label}.{name} cannot be deleted.")

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{self._label}({', '.join(shown)})"

    def _assign(self, name: str, value: Any) -> None:
        raise Misuse(f"{self._label}.{name} cannot be assigned.")

    def _unknown(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        advice = did_you_mean(name, [known for known in dir(self) if known[0] != "_"])
        raise AttributeError(f"{self._label} has no property {name!r}. {advice}")


class StatusInfo(Record):
    def __init__(self, status: Status, message: str, allowed: list[Status]) -> None:
        super().__init__("status_info", status=status, error_message=message, _allowed=allowed)

    def _assign(self, name: str, value: Any) -> None:
        if name == "error_message":
            vars(self)[name] = "" if value is None else str.__str__(str(value))
        elif value in self._allowed:
            vars(self)[name] = Status(value)
        else:
            choices = ", ".join(f"Status.{status.name}" for status in self._allowed)
            raise Misuse(f"In this kind of script, status_info.status is one of: {choices}.")
