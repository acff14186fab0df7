"""What either side calls sensitive is hidden on both, since a copy holds the same values."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from connectors.description import Description
from connectors.item import COLUMNS, Item
from connectors.sensitive import Sensitive
from jobs.run.context import Run
from jobs.run.rows import Row


class Secrets:
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def _on_target(self) -> Sensitive:
        assert self.run.execution.target is not None
        return self.run.execution.target.sensitive_in(_described_target(self.run))

    def names(self, row: Row, held: Item | None) -> set[str]:
        """Casefolded, for a completed row and its item on the target."""
        names = {*self.run.sensitive.names(row.source.type), *map(str.casefold, row.hidden)}
        if held:
            names |= self._on_target.names(held.type)
        return names | {COLUMNS[name] for name in names if name in COLUMNS}

    def carrier(self, row: Row, held: Item | None) -> tuple[Sensitive, Item]:
        """What scrubs a message of both sides' values, and the item to give it for that."""
        names = self.names(row, held)
        sides = filter(None, (row.source, row.item, held))
        found = [v for side in sides for n, v in side.attributes.items() if n.casefold() in names]
        return Sensitive(names), replace(row.source, attributes=dict.fromkeys(names, found))


def unmarked_on_target(run: Run) -> list[str]:
    """The target's attributes that hold the source's sensitive values, and that a scan stores."""
    if not (secret := run.sensitive.all_names()):
        return []
    assert run.execution.target is not None
    secret |= _revealing(run, secret)
    description = _described_target(run)
    marked = run.execution.target.sensitive_in(description)
    # Without rules, an attribute arrives in its own type, where the source has not marked it.
    harmless = {
        (kind.name, attribute.name)
        for kind in (() if run.job.rules_id else run.description.item_types)
        for attribute in kind.attributes
        if attribute.name.casefold() not in run.sensitive.names(kind.name)
    }
    return [
        f"{kind.name}.{attribute.name}"
        for kind in description.item_types
        for attribute in kind.attributes
        if attribute.name.casefold() in secret - marked.names(kind.name)
        and (kind.name, attribute.name) not in harmless
    ]


def _revealing(run: Run, secret: Collection[str]) -> set[str]:
    from jobs.rules.rule import Rule

    ruled = (each for route in run.book.routes for each in route.attributes)
    return {name.casefold() for name, spec in ruled if not Rule(spec).reveals.isdisjoint(secret)}


def _described_target(run: Run) -> Description:
    execution = run.execution
    assert execution.target is not None
    if not (run.target.capabilities.snapshots and execution.type == execution.Type.COMPARISON):
        return run.target.describe()
    # Opened for a transfer, an archive describes the source.
    with execution.target.open(execution.target_pin, run.job.target_options) as snapshot:
        return snapshot.describe()
