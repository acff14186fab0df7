from dataclasses import asdict
from pathlib import Path
from shlex import quote
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from audit import limits
from audit.commands import ATTENTION
from audit.errors import Refused
from jobs.management.base import WorkbenchCommand, name_and_value, numbered
from jobs.models import Execution, JobItem
from jobs.workbench import choosing, corrections
from jobs.workbench.fields import Fields, source_of
from jobs.workbench.workbook.upload import apply_workbook


class Command(WorkbenchCommand):
    help = "Edit items' target attributes by hand, or upload a corrected workbook."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--item", action="append", default=[], help="its id; repeatable")
        how = parser.add_mutually_exclusive_group(required=True)
        how.add_argument(
            "--set",
            action="append",
            metavar="NAME=VALUE",
            help="repeat a name for several values; no value clears it",
        )
        how.add_argument("--forget", action="store_true", help="let the rules decide again")
        how.add_argument("--workbook", metavar="FILE", help="from `motion errors`, as XLSX or CSV")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *, item: list[str], workbook: str | None, json: bool, **options: Any) -> None:
        execution = numbered(options["execution"])
        if bool(item) == (workbook is not None):
            raise Refused("Give --item with --set or --forget, and not with --workbook.")
        if workbook is not None:
            self._upload(execution, Path(workbook), json)
            return
        items = list(choosing.by_id(execution, item).with_data())
        if options["forget"]:
            with transaction.atomic():
                for each in items:
                    corrections.forget_edits(each)
        else:
            fields, given = Fields(execution), _by_name(options["set"])
            edits = {each.pk: fields.edits(each, source_of(each), given) for each in items}
            corrections.edit_attributes(execution, edits)
        if json:
            self.print_json({"corrected": len(items)})
        else:
            verb = "left to the rules again" if options["forget"] else "corrected"
            self.say(f"{choosing.counted(len(items))} {verb}.")
        if options["forget"] and any(each.status in JobItem.ARRIVED for each in items):
            self.remark(f"To update what has arrived: motion run {quote(execution.job.name)}")
        self.say_what_is_next(execution)

    def _upload(self, execution: Execution, path: Path, json: bool) -> None:
        if not path.is_file():
            raise Refused(f"There is no file {path}. Check the path.")
        with path.open("rb") as file:
            outcome = apply_workbook(execution, file.read(limits.UPLOAD_BYTES + 1), path.name)
        if json:
            self.print_json(asdict(outcome))
        else:
            self.say(str(outcome))
        for line in (*outcome.problems, *outcome.notes):
            self.remark(line)
        self.say_what_is_next(execution)
        if outcome.problems:
            raise SystemExit(ATTENTION)


def _by_name(settings: list[str]) -> dict[str, Any]:
    given: dict[str, list[str]] = {}
    for name, value in map(name_and_value, settings):
        given.setdefault(name.casefold(), []).extend([value] if value else [])
    return {name: texts[0] if len(texts) == 1 else texts for name, texts in given.items()}
