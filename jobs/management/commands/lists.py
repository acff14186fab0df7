from typing import Any

from django.core.management.base import CommandParser

from audit.commands import named
from jobs.authoring import lists, loading, missing
from jobs.management.authoring import CommandGroup, add_table_arguments, table_of
from jobs.models import RuleSet


class Command(CommandGroup):
    help = "Import a mapping list, or list the values that it lacks."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        loads = self.action("import", "LIST")
        add_table_arguments(loads)
        loads.add_argument("--add", action="store_true", help="keep the entries that it has")
        lacks = self.action("missing", "LIST")
        lacks.add_argument("--rules", metavar="RULE_SET", help="for this rule set alone")
        lacks.add_argument("--json", action="store_true", help="print the counts by value")

    def do_import(self, *, name: str, add: bool, **options: Any) -> None:
        """Take a global list's entries from a file."""
        self.say(loading.load_list(name, add=add, **table_of(options))[1])

    def do_missing(self, *, name: str, rules: str | None, json: bool, **options: Any) -> None:
        """List the source's values that have no entry yet, with their numbers of items."""
        rule_set = named(RuleSet, rules) if rules else None
        for user in [rule_set] if rule_set else missing.users_for(name):
            self.scan_new_sources(user)
        found = lists.missing_values(name, rule_set)
        if json:
            self.print_json(dict(found))
        elif found:
            for value, count in found:
                self.say(f"{count:>8,}  {value}")
        else:
            self.remark("Every value has an entry.")
