"""A check, when it applies, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from connectors.adapter import Adapter, Target
from connectors.conformance.samples import Samples
from connectors.conformance.trial import Failure, Subject, Trial, scanned

Procedure = Callable[[Trial], None]


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    check: str
    status: Status
    message: str = ""
    # What a failed check raised, for its traceback.
    error: Exception | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Check:
    name: str
    procedure: Procedure
    writes: bool = False
    # Names of capabilities: one that the target must declare, and one that it must not.
    needs: str = ""
    unless: str = ""
    # A part of the samples that only a target which can hold it has.
    given: str = ""

    def __str__(self) -> str:
        return self.name

    def run(self, subject: Subject) -> Result:
        try:
            with subject.scratch() as settings, Trial(subject, settings) as trial:
                adapter = trial.adapter()
                if reason := self._exemption(adapter, subject.samples):
                    return Result(self.name, Status.SKIPPED, reason)
                if self.writes and isinstance(adapter, Target) and adapter.capabilities.chooses_ids:
                    trial.installed = {item.id for item in scanned(adapter)}
                self.procedure(trial)
        except Failure as error:
            return Result(self.name, Status.FAILED, str(error), error)
        except Exception as error:
            return Result(self.name, Status.FAILED, f"{type(error).__name__}: {error}", error)
        return Result(self.name, Status.PASSED)

    def _exemption(self, adapter: Adapter, samples: Samples) -> str | None:
        # An instance is asked, since capabilities may depend on the settings.
        if not isinstance(adapter, Target):
            return "The adapter is only a source." if self.writes else None
        if self.needs and not getattr(adapter.capabilities, self.needs):
            return f"The adapter does not declare `{self.needs}`."
        if self.unless and getattr(adapter.capabilities, self.unless):
            return f"The adapter declares `{self.unless}`."
        if self.given and not getattr(samples, self.given):
            return f"The adapter's samples have no `{self.given}`."
        return None


class Checklist(list[Check]):
    """Checks in the order of their definition, each named after its function."""

    def __init__(self, *, writes: bool) -> None:
        self.writes = writes

    def add(
        self, *, needs: str = "", unless: str = "", given: str = ""
    ) -> Callable[[Procedure], Procedure]:
        def register(procedure: Procedure) -> Procedure:
            self.append(Check(procedure.__name__, procedure, self.writes, needs, unless, given))
            return procedure

        return register
