"""The source's values that a mapping list has no entry for."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from audit.errors import Refused, did_you_mean
from connectors.errors import ItemError, refusing
from connectors.item import Item
from connectors.models import Catalog, CatalogItem
from jobs import rulebooks
from jobs.authoring.operations import names_list, rules_of, users_of
from jobs.authoring.sources import Source, require_sources, sources_of, taking
from jobs.models import MappingList, RuleSet
from jobs.rules.context import Subject
from jobs.rules.definitions import Rulebook
from jobs.rules.rule import Rule

_BATCH = 500


def users_for(list_name: str) -> list[RuleSet]:
    """Those of the global list. If there is none, those with a local list of this name."""
    if list_name.isprintable() and MappingList.objects.filter(name=list_name).exists():
        return users_of(list_name)
    rule_sets = list(RuleSet.objects.all())
    if owners := [each for each in rule_sets if list_name in each.mapping_lists]:
        return owners
    known = [name for each in rule_sets for name in each.mapping_lists]
    hint = did_you_mean(list_name, [*known, *MappingList.objects.all()])
    raise Refused(f"Unknown mapping list {list_name!r}. {hint}")


def count_missing(list_name: str, rule_set: RuleSet | None) -> Counter[str]:
    """Without `rule_set`, for all that use the list. Sensitive values stay hidden."""
    users = [rule_set] if rule_set else users_for(list_name)
    if not any(names_list(user, list_name) for user in users):
        raise Refused(f"No rule looks anything up in {list_name!r}. Use it in MapValue first.")
    counts: Counter[str] = Counter()
    for user in [user for user in users if sources_of(user)] or users:
        book = Rulebook.from_record(rulebooks.freeze(user))
        for source in require_sources(user):
            # Rule sets that share a source would count its items twice.
            counts |= Counter(_missing(list_name, book, source))
    return counts


def _missing(list_name: str, book: Rulebook, source: Source) -> Iterator[str]:
    catalog = source.catalog()
    with rulebooks.environment(book, source.connector) as environment:
        for index, route in enumerate(book.routes):
            rules = [rule for rule in rules_of(route) if list_name in rule.lists]
            if not route.enabled or not rules:
                continue
            with taking(route, book.routes[:index], catalog) as rows:
                keys = list(rows.values_list("pk", flat=True))
            for item in _items(keys, rules, source, catalog):
                subject = Subject(item, scanned_at=catalog.scanned_at)
                yield from {
                    k for r in rules for k in r.missing_keys(environment, subject, list_name)
                }


def _items(keys: list[int], rules: list[Rule], source: Source, catalog: Catalog) -> Iterator[Item]:
    sensitive = source.connector.sensitive_in(catalog.description)
    reads = {name for rule in rules for name in rule.reads}
    unscanned = catalog.description.deferred_names() & reads

    def lacks(item: Item) -> bool:
        bulky = {name.casefold() for name in item.deferred or ()} - sensitive.names(item.type)
        needs_more = bool(unscanned) or any(rule.needs_content for rule in rules)
        return bool(bulky & reads) or (needs_more and not item.whole)

    remaining = iter(keys)
    with refusing(ItemError), source.connector.open(catalog.pin, source.options) as adapter:
        while batch := list(islice(remaining, _BATCH)):
            for row in CatalogItem.objects.filter(pk__in=batch).only("data"):
                [item] = adapter.read([row.item]) if lacks(row.item) else [row.item]
                if isinstance(item, ItemError):
                    raise item
                yield item if item is row.item else sensitive.hide(item)
