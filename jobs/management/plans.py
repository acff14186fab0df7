"""What the commands that make a plan print of it."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from django.template.defaultfilters import filesizeformat

from connectors.text import unescape
from jobs.comparing import planning
from jobs.comparing.serializers import PlanSerializer
from jobs.comparing.showing import Field, side_by_side
from jobs.comparing.stored import DEPENDENCY, PLACE
from jobs.management.base import ExecutionCommand
from jobs.models import Execution, JobItem
from jobs.undo.packs import way_to_make_room

_MOST_ITEMS = _MOST_FIELDS = 5
_MOST_LINES = 6
_WITH_DIFFERENCES = ("updates", "moves", "conflicts", "missing_dependencies")


class PlanningCommand(ExecutionCommand):
    plan: planning.Summary | None = None

    def print_json(self, data: Any) -> None:
        super().print_json({**data, "plan": PlanSerializer(self.plan).data} if self.plan else data)

    def report(self, execution: Execution, *, json: bool = False) -> None:
        planned = execution.status == Execution.Status.PLANNED
        summary = self.plan = planning.summary(execution) if planned else None
        super().report(execution, json=json)
        if summary is None:
            return
        for line in () if json else _lines(execution, summary):
            self.say(line)
        if not summary.has_room:
            self.remark(
                f"There is no room for the originals. {way_to_make_room()}. Or set the job's "
                "`keep_originals` to 0 and do without undo."
            )
        if not summary.hold and (execution.due or summary.adoptions):
            self.remark(f"Carry it out with: motion resume {execution.pk}")


def _lines(execution: Execution, summary: planning.Summary) -> Iterator[str]:
    numbers = asdict(summary)
    for category in filter(numbers.get, planning.CATEGORIES):
        yield ""
        yield f"{category.replace('_', ' ').capitalize()}: {numbers[category]:,}"
        for item in planning.items_in(execution, category)[:_MOST_ITEMS]:
            yield f"  {unescape(item.source_id)}"
            if category in _WITH_DIFFERENCES:
                yield from (f"    {line}" for line in _differences(item, category))
        if (more := numbers[category] - _MOST_ITEMS) > 0:
            yield f"  and {more:,} more: motion items {execution.pk} --plan {category}"
    if summary.bytes_to_move or summary.bytes_to_save:
        yield ""
    if summary.bytes_to_move:
        yield f"To move: {_size(summary.bytes_to_move)}"
    if summary.bytes_to_save:
        room = "" if summary.room is None else f", with room for {_size(summary.room)}"
        yield f"Originals to save: {_size(summary.bytes_to_save)}{room}"


def _differences(item: JobItem, category: str) -> Iterator[str]:
    found, lacking = side_by_side(item), category == "missing_dependencies"
    fields = [field for field in found.fields if (field.aspect == DEPENDENCY) == lacking]
    for field in fields[:_MOST_FIELDS]:
        yield from _field(field)
    if more := len(fields[_MOST_FIELDS:]) + found.more * (not lacking):
        yield f"and {more} more"


def _field(field: Field) -> Iterator[str]:
    """From what the target holds to what it would get."""
    if field.aspect == DEPENDENCY:
        yield f"requires {field.source} ({field.name})"
    elif field.aspect == PLACE:
        yield f"from {field.target}"
    elif not field.lines:
        before, after = ("(none)" if s is None else s for s in (field.target, field.source))
        yield f"{field.name}: {before} → {after}"
    else:
        yield f"{field.name}:"
        changed = (line for line in field.lines if line.changed)
        for line in islice(changed, _MOST_LINES):
            if line.target_number:
                yield f"  - {line.target}"
            if line.source_number:
                yield f"  + {line.source}"
        if next(changed, None) or field.more_lines:
            yield "  and more lines"


def _size(number: int) -> str:
    return filesizeformat(number).replace("\N{NO-BREAK SPACE}", " ")
