import json
import os
from contextlib import ExitStack
from typing import Any

from django.core.management.base import CommandParser

from audit.commands import ATTENTION, MotionCommand, named
from audit.errors import Refused
from audit.yaml_documents import Document
from connectors import browsing, operations
from connectors.errors import ItemError, refusing
from connectors.item import Item
from connectors.models import Catalog, Connector
from connectors.text import escape, index_key
from jobs import rulebooks
from jobs.models import MappingList, RuleSet
from jobs.rules.casting import json_of
from jobs.rules.context import Subject
from jobs.rules.definitions import Rulebook
from jobs.rules.rule import Rule


class Command(MotionCommand):
    help = "Print a rule's value as JSON."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("steps", metavar="RULE", nargs="+", help="several are its steps")
        parser.add_argument("--connector", help="where the item is")
        parser.add_argument("--item", metavar="ID", help="the item's id at that connector")
        parser.add_argument("--tag", default="", help="another tag than the default one")
        parser.add_argument("--rules", metavar="RULE_SET", help="use its lists and settings")

    def handle(self, *, steps: list[str], item: str | None, **options: Any) -> None:
        rule = Rule([*map(_step, steps)])
        source = named(Connector, options["connector"]) if options["connector"] else None
        rule_set = named(RuleSet, options["rules"]) if options["rules"] else None
        for name in sorted(rule.connectors):
            named(Connector, name)
        if item is not None and source is None:
            raise Refused("Say with --connector where the item is.")
        if item is None and rule.needs_item:
            raise Refused(
                "The rule reads an item, so give --connector and --item. A text goes in quotes."
            )
        catalog = self._catalog(source, options["tag"]) if source and item is not None else None
        self._check(rule, catalog, rule_set)

        with ExitStack() as stack:
            subject, hidden = Subject(Item("", "", "", "")), frozenset[str]()
            if source and catalog:
                subject = _subject(rule, catalog, item or "", stack)
                hidden = source.sensitive_in(catalog.description).names(subject.item.type)
            environment = stack.enter_context(rulebooks.environment(_book(rule, rule_set), source))
            result = rule.explain(environment, subject, hidden)[-1]
        if result.error:
            self.remark(result.error)
            raise SystemExit(ATTENTION)
        # As JSON spells them, which `say` would not.
        text = json_of(result.value)
        self.say("".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text))

    def _catalog(self, source: Connector, tag: str) -> Catalog:
        catalogs = source.catalogs.filter(tag=source.tag_or_default(escape(tag)))
        if not catalogs.filter(scanned_at__isnull=False).exists():
            self.remark(f"Scanning {source}, which has no catalog yet.")
            operations.scan(source, tag)
        return browsing.scanned_catalog(source, tag)

    def _check(self, rule: Rule, catalog: Catalog | None, rule_set: RuleSet | None) -> None:
        lists = [*MappingList.objects.values_list("name", flat=True)]
        lists += rule_set.mapping_lists if rule_set else []
        for level, _, message in rule.check(catalog.description if catalog else None, lists):
            if level == "error":
                raise Refused(message)
            self.remark(message)


def _step(text: str) -> Any:
    """`{value: Report}` is a literal here too, as in a project file."""
    if not text.lstrip().startswith("{"):
        return text
    return Document(os.fsencode(text), "The rule").data


def _book(rule: Rule, rule_set: RuleSet | None) -> Rulebook:
    lists = rulebooks.lists_named(set(rule.lists), rule_set)
    return Rulebook.from_record(rulebooks.freeze(rule_set) | {"lists": lists})


def _subject(rule: Rule, catalog: Catalog, item_id: str, stack: ExitStack) -> Subject:
    """Its attachments can be read as long as `stack` is open."""
    name = catalog.connector.name
    if not (row := catalog.present_items().filter(key=index_key(item_id)).first()):
        raise Refused(
            f"Connector {name!r} has no item {item_id!r} in its catalog. "
            f"If it is new, run: motion scan {name}"
        )
    item = row.item
    deferred = {each.casefold() for each in item.deferred or ()}
    if not item.whole and (rule.needs_content or rule.reads & deferred):
        with refusing(ItemError):
            [full] = stack.enter_context(catalog.connector.open(catalog.pin)).read([item])
            if isinstance(full, ItemError):
                raise full
            item = full
    return Subject(item, row.pk - catalog.base + 1, scanned_at=catalog.scanned_at)
