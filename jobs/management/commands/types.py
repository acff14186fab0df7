from typing import Any

from django.core.management.base import CommandParser

from audit import outputs
from audit.commands import named
from audit.exports import with_byte_order_mark
from connectors.models import Connector
from jobs.authoring import loading, types
from jobs.management.authoring import CommandGroup, add_export, add_table_arguments, table_of
from jobs.models import ObjectType


class Command(CommandGroup):
    help = "Import and export object types, or read them from a connector."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add_table_arguments(self.action("import", "TYPE"))
        add_export(self.action("export", "TYPE"))
        read = self.action("read", "CONNECTOR")
        read.add_argument("names", nargs="*", metavar="TYPE", help="by default, all")
        read.add_argument("--tag", default="", help="another tag than the default one")
        read.add_argument("--replace", action="store_true", help="replace types that differ")

    def do_import(self, *, name: str, **options: Any) -> None:
        """Take a type's attributes from a file."""
        self.say(loading.load_type(name, **table_of(options))[1])

    def do_export(self, *, name: str, output: str | None, overwrite: bool, **options: Any) -> None:
        """Print a type as CSV."""
        lines = types.csv_lines(named(ObjectType, name))
        lines = lines if outputs.is_standard(output) else with_byte_order_mark(lines)
        self.put("".join(lines), output, overwrite)

    def do_read(self, *, name: str, names: list[str], tag: str, replace: bool, **_: Any) -> None:
        """Take types from a connector that describes itself."""
        outcomes = loading.load_described(named(Connector, name), names, tag=tag, replace=replace)
        for type_name, outcome in outcomes.items():
            why = ", though the connector's differs; --replace takes that" * (outcome == "kept")
            self.say(f"object type {type_name}: {outcome}{why}")
