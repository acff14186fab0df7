"""Whose items a rule set is for, and which of them take a route."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, Self

from django.db.models import QuerySet

from connectors import browsing
from connectors.description import Description
from connectors.errors import ItemError, Refused, Retry, refusing
from connectors.item import Item
from connectors.models import Catalog, CatalogItem, Connector
from jobs.models import Job, RuleSet
from jobs.rules.definitions import Route


class Source(NamedTuple):
    connector: Connector
    tag: str
    options: dict[str, Any]

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(job.source, job.source.tag_or_default(job.source_tag), job.source_options)

    def describe(self) -> Description | None:
        """None while it is out of reach or still empty. The run checks against it then."""
        with suppress(Refused, Retry), self.connector.open(self.tag, self.options) as adapter:
            adapter.check()
            description = adapter.describe()
            marked = self.connector.sensitive_in(description).described()
            return marked if description.item_types else None
        return None

    def catalog(self) -> Catalog:
        try:
            return browsing.scanned_catalog(self.connector, self.tag)
        except Refused as refusal:
            raise Refused(f"{refusal} Scan it first.") from None

    def read(self, item: Item, catalog: Catalog) -> Item:
        """In full, with its sensitive values in clear."""
        with refusing(ItemError), self.connector.open(catalog.pin, self.options) as adapter:
            [full] = adapter.read([item])
            if isinstance(full, ItemError):
                raise full
            return full


def sources_of(rule_set: RuleSet) -> list[Source]:
    """Its own `source` comes first, under the tags that its jobs read."""
    sources: list[Source] = []
    for job in rule_set.jobs.select_related("source") if rule_set.pk else ():
        if Source.of(job) not in sources:
            sources.append(Source.of(job))
    if (own := rule_set.source) and all(source.connector != own for source in sources):
        sources.append(Source(own, own.tag_or_default(""), {}))
    return sorted(sources, key=lambda source: source.connector != own)


def require_sources(rule_set: RuleSet) -> list[Source]:
    if not (sources := sources_of(rule_set)):
        raise Refused(
            f"Rule set {rule_set.name!r} has no items to look at. Give it a source, or a job."
        )
    return sources


@contextmanager
def taking(
    route: Route, earlier: Sequence[Route], catalog: Catalog
) -> Iterator[QuerySet[CatalogItem]]:
    """The items that match `route` and no enabled one of `earlier`, valid inside the block."""
    busy = "A scan or computation is using this catalog. Try again in a moment."
    with refusing(ItemError), catalog.locked(patience=3, busy=busy), ExitStack() as stack:
        adapter = stack.enter_context(catalog.connector.open(catalog.pin))

        def matching(each: Route) -> QuerySet[CatalogItem]:
            if not each.when.strip():
                return catalog.present_items()
            try:
                return stack.enter_context(browsing.matching(each.when, catalog, adapter))
            except Refused as refusal:
                raise Refused(f"Route {each.name!r}: {refusal}") from None

        items = matching(route)
        for each in earlier:
            if each.enabled:
                items = items.exclude(pk__in=matching(each).values("pk"))
        yield items.order_by("pk")
