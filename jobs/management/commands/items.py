import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management.base import CommandParser

from audit import exports, outputs
from audit.commands import MotionCommand
from jobs.comparing import planning
from jobs.management.base import numbered, statuses_in, table_lines
from jobs.management.listing import add_listing, chosen_format
from jobs.serializers import JobItemSerializer

Records = Iterable[dict[str, Any]]


class Command(MotionCommand):
    help = "List an execution's items, in dependency order."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("execution", metavar="ID")
        parser.add_argument(
            "--status", action="append", default=[], help="only these, separated by commas"
        )
        parser.add_argument("--plan", choices=planning.CATEGORIES, help="only this part of a plan")
        add_listing(parser)

    def handle(
        self, *, execution: str, status: list[str], output: str | None, **options: Any
    ) -> None:
        found, category = numbered(execution), options["plan"]
        items = planning.items_in(found, category) if category else found.items_between()
        items = items.with_data().select_related("via").defer("via__data")
        if statuses := statuses_in(status):
            items = items.filter(status__in=statuses)
        format = chosen_format(options["format"], output)

        records = map(JobItemSerializer().to_representation, items.iterator())
        header = JobItemSerializer.Meta.fields
        with outputs.opened(output, overwrite=True) as file:
            if format == "xlsx":
                exports.write_workbook(file, header, _cells(records))
                return
            if format == "csv":
                lines = exports.csv_lines(header, _cells(records))
            elif format == "jsonl":
                lines = (json.dumps(record) + "\n" for record in records)
            else:
                lines = _table(records)
            file.writelines(line.encode() for line in lines)


def _cells(records: Records) -> Iterator[list[Any]]:
    for record in records:
        yield [
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
            for value in record.values()
        ]


def _table(records: Records) -> Iterator[str]:
    names = ("level", "status", "action", "type", "id")
    rows = ([*(r[name] for name in names), r["error"] or r["note"]] for r in records)
    return (line + "\n" for line in table_lines([*names, "remark"], rows))
