"""What the commands for rule sets, mapping lists and object types share."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from audit import outputs
from audit.commands import MotionCommand
from audit.yaml_documents import read_bytes
from connectors import operations
from connectors.text import escape
from jobs.authoring.sources import sources_of
from jobs.models import RuleSet


class CommandGroup(MotionCommand):
    """Its first argument names one of its methods, with `do_` before it."""

    def add_arguments(self, parser: CommandParser) -> None:
        self._actions = parser.add_subparsers(dest="action", required=True)

    def action(self, name: str, subject: str = "") -> ArgumentParser:
        about = self._method(name).__doc__
        parser = self._actions.add_parser(name, help=about, description=about)
        if subject:
            parser.add_argument("name", metavar=subject)
        return parser

    def handle(self, *, action: str, **options: Any) -> None:
        self._method(action)(**options)

    def _method(self, action: str) -> Any:
        return getattr(self, f"do_{action.replace('-', '_')}")

    def scan_new_sources(self, rule_set: RuleSet) -> None:
        for connector, tag, _ in sources_of(rule_set):
            if not connector.catalogs.filter(tag=escape(tag), scanned_at__isnull=False).exists():
                self.remark(f"Scanning {connector}, which has no catalog yet.")
                operations.scan(connector, tag)

    def put(
        self, text: str, output: str | None, overwrite: bool, permissions: int = outputs.USUAL
    ) -> None:
        if outputs.is_standard(output):
            self.stdout.write(text, ending="")
        else:
            with outputs.opened(output, overwrite=overwrite, permissions=permissions) as file:
                file.write(text.encode())


def add_export(parser: ArgumentParser) -> None:
    outputs.add_output(parser)
    outputs.add_overwrite(parser)


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV or XLSX")
    parser.add_argument("--sheet", default="")
    parser.add_argument("--encoding", default="")
    parser.add_argument("--separator", default="")
    parser.add_argument("--header", action=BooleanOptionalAction, help="whether the file has one")


def table_of(options: dict[str, Any]) -> dict[str, Any]:
    file = {"data": read_bytes(options["file"]), "file_name": options["file"].name}
    return file | {name: options[name] for name in ("sheet", "encoding", "separator", "header")}
