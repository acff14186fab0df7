"""What the commands that list rows share."""

import sys

from django.core.management.base import CommandParser

from audit import outputs
from audit.errors import Refused

FORMATS = ("table", "jsonl", "csv", "xlsx")


def add_listing(parser: CommandParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="by default as the file's name ends")
    outputs.add_output(parser)


def chosen_format(format: str | None, output: str | None) -> str:
    ending = (output or "").rpartition(".")[2].lower()
    format = format or (ending if ending in FORMATS else "table")
    if format == "xlsx" and outputs.is_standard(output) and sys.stdout.isatty():
        raise Refused("A workbook needs a file. Add --output FILE.")
    return format
