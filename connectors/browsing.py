"""Look into a catalog: what a clause matches, a navigator's tree, and one item in full."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from audit import sampling
from audit.commands import printable
from audit.errors import did_you_mean
from connectors.adapter import Adapter
from connectors.errors import ItemError, Refused, refusing
from connectors.item import HIDDEN, Item
from connectors.last_success import FIRST_RUN, LastSuccess
from connectors.models import Catalog, CatalogItem, Connector, Navigator
from connectors.sensitive import Sensitive, marks_in
from connectors.text import escape

PAGE = 20
# A large catalog's roots come in two runs, each by name: those among its first items, which are
# found at once, and then the others, whose offsets start here.
LATER = 2**31


class Node(NamedTuple):
    item: CatalogItem
    has_children: bool


class Branch(NamedTuple):
    nodes: list[Node]
    # The offset of the next page, where there is one.
    next: int | None

    @property
    def is_first_run(self) -> bool:
        """Whether it ends the first roots, so that nobody knows yet if there are more."""
        return self.next == LATER


def scanned_catalog(connector: Connector, tag: str = "") -> Catalog:
    tag = connector.tag_or_default(escape(tag))
    scanned = connector.catalogs.filter(scanned_at__isnull=False)
    if (catalog := scanned.filter(tag=connector.live_tag(tag)).first()) is None:
        raise Refused(f"Tag {tag!r} of connector {connector.name!r} has not been scanned yet.")
    return catalog.as_seen_by(tag)


@contextmanager
def matching(
    text: str, catalog: Catalog, source: Adapter, last_success: LastSuccess | None = None
) -> Iterator[QuerySet[CatalogItem]]:
    """The items that a clause matches, valid inside the block. Hold the catalog's lock."""
    # Imported here, since loading the SQL parser would slow every job without a clause.
    from connectors.clauses import Clause

    zone = source.traits().notation.zone
    with Clause(text, last_success).matching(catalog, source, timezone=zone) as items:
        yield items


@contextmanager
def _matching_now(
    text: str, catalog: Catalog, last_success: LastSuccess | None = None
) -> Iterator[QuerySet[CatalogItem]]:
    """For a request, which should not sit out a long scan."""
    busy = "A scan or computation is using this catalog. Try again in a moment."
    with (
        refusing(ItemError),
        catalog.locked(patience=3, busy=busy),
        catalog.connector.open(catalog.pin) as source,
        matching(text, catalog, source, last_success) as items,
    ):
        yield items


def count_matches(text: str, catalog: Catalog, last_success: LastSuccess = FIRST_RUN) -> int:
    if not text.strip():
        return catalog.present_items().count()
    with _matching_now(text, catalog, last_success) as items:
        return items.count()


class Tree:
    def __init__(self, navigator: Navigator, catalog: Catalog) -> None:
        self.navigator, self.catalog = navigator, catalog
        kinds = [k for k in catalog.description.reference_types if k.name in navigator.references]
        edges = catalog.present_references()
        # Edges that a parent holds, and edges that a child holds.
        self.down = edges.filter(type__in=[escape(k.name) for k in kinds if not k.reverse_of])
        self.up = edges.filter(type__in=[escape(k.reverse_of) for k in kinds if k.reverse_of])

    def roots(self, offset: int = 0) -> Branch:
        catalog = self.catalog
        if not sampling.is_many(catalog.length):
            return self._roots(Q(), offset)
        end = catalog.base + sampling.SAMPLE
        if offset < LATER:
            nodes, following = self._roots(Q(pk__lt=end), offset)
            return Branch(nodes, following or LATER)
        nodes, following = self._roots(Q(pk__gte=end), offset - LATER)
        return Branch(nodes, following and LATER + following)

    def _roots(self, among: Q, offset: int) -> Branch:
        # Of two bounds on one side, SQLite seeks by the first.
        some = CatalogItem.objects.filter(among)
        if self.navigator.roots:
            with _matching_now(self.navigator.roots, self.catalog) as items:
                return self._page(some & items, offset)
        named = Exists(self.down.filter(to_key=OuterRef("key")))
        naming = Exists(self.up.filter(item=OuterRef("pk")))
        return self._page((some & self.catalog.present_items()).filter(~named, ~naming), offset)

    def children(self, parent: CatalogItem, offset: int = 0) -> Branch:
        named = self.catalog.items.filter(key__in=self.down.filter(item=parent).values("to_key"))
        naming = self.up.filter(to_key=parent.key).values("item")
        items = CatalogItem.objects.filter(Q(pk__in=named.values("pk")) | Q(pk__in=naming))
        return self._page(items.filter(self.catalog.presence()), offset)

    def _page(self, items: QuerySet[CatalogItem], offset: int) -> Branch:
        found = list(items.defer("data").order_by("name", "pk")[offset : offset + PAGE + 1])
        page = found[:PAGE]
        holding = Exists(self.down.filter(item=OuterRef("pk")))
        named = Exists(self.up.filter(to_key=OuterRef("key")))
        shown = CatalogItem.objects.filter(pk__in=[item.pk for item in page])
        parents = set(shown.filter(holding | named).values_list("pk", flat=True))
        nodes = [Node(item, item.pk in parents) for item in page]
        return Branch(nodes, offset + PAGE if len(found) > PAGE else None)


@contextmanager
def in_full(item: Item, connector: Connector, pin: str, options: Any = None) -> Iterator[Item]:
    """A scanned item with its body and attachments, as the source has it now, fit to show."""
    catalogs = connector.catalogs.filter(scanned_at__isnull=False)
    marks = [mark for catalog in catalogs for mark in marks_in(catalog.description)]
    marks += [name for name in item.deferred or () if item.attributes.get(name) == HIDDEN]
    sensitive = Sensitive([*connector.sensitive, *marks])
    with connector.open(pin, options) as source:
        with refusing(ItemError):
            [full] = [item] if item.whole else source.read([item])
            if isinstance(full, ItemError):
                raise full
        yield sensitive.hide(full)


def download(opened: Any, name: str) -> StreamingHttpResponse:
    """An attachment of the item that `in_full` opens, as a file that no browser will show."""

    def stream() -> Iterator[Any]:
        with opened as item:
            attachments = {escape(each.name): each for each in item.attachments}
            if name not in attachments:
                raise Refused(f"Unknown attachment {name!r}. {did_you_mean(name, attachments)}")
            chunks = attachments[name].chunks()
            with refusing(ItemError):
                first = next(chunks, b"")
            yield item.name if len(attachments) == 1 else f"{item.name}-{name}"
            yield first
            yield from chunks

    # As far as the file's name, so that a fault is a refusal and not a broken download.
    chunks = stream()
    disposition = content_disposition_header(True, printable(next(chunks)).replace("/", "_"))
    return StreamingHttpResponse(
        chunks,
        content_type="application/octet-stream",
        headers={"Content-Disposition": str(disposition)},
    )
