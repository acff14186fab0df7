from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from audit.console.grids import GridPage
from audit.console.pages import Crumb, Page
from audit.paging import Listing
from connectors import browsing
from connectors.console.connectors import ConnectorPage
from connectors.errors import Refused
from connectors.grids import CatalogGrid
from connectors.item import COLUMNS, Item
from connectors.models import Catalog, CatalogItem
from connectors.summary import Share, summarise
from connectors.text import escape

_TYPES_SHOWN = 8


def described(scanned: Item, opened: Any) -> dict[str, Any]:
    """What a page shows of an item: in full if the source answers, and else as it was scanned."""
    item, fault = scanned, ""
    try:
        with opened as full:
            item = full
    except Refused as refusal:
        fault = str(refusal)
    columns = {name: getattr(item, field) for name, field in COLUMNS.items()}
    columns = {name: value for name, value in columns.items() if value}
    return {
        "item": item,
        "columns": columns.items(),
        "attributes": item.attributes.items(),
        "attachments": [(escape(each.name), each.size) for each in item.attachments],
        "fault": fault,
    }


class CatalogBrowser(ConnectorPage, GridPage):
    template_name = "connectors/catalog.html"
    grid_class = CatalogGrid

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return list(self.object.catalogs.filter(scanned_at__isnull=False).order_by("-scanned_at"))

    @cached_property
    def catalog(self) -> Catalog | None:
        if tag := self.request.GET.get("tag"):
            return browsing.scanned_catalog(self.object, tag)
        return next(iter(self.catalogs), None)

    def rows(self) -> QuerySet[CatalogItem]:
        return self.catalog.all_items() if self.catalog else CatalogItem.objects.none()

    def listing(self) -> Listing:
        if self.catalog and not self.catalog.shows_deleted and self.grid.only_filters(""):
            return Listing(self.grid.rows, total=self.catalog.length)
        return super().listing()

    def row_link(self, pk: int) -> str:
        return reverse("admin:connectors_catalogitem_change", args=[pk])

    def context(self) -> dict[str, Any]:
        return {"catalog": self.catalog, "catalogs": self.catalogs}

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        """The page fetches its summary afterwards. That of a sample in turn fetches the whole."""
        if "summary" in request.GET and self.catalog:
            return self.render("connectors/summary.html", **self._summary(self.catalog))
        return super().get(request)

    def _summary(self, catalog: Catalog) -> dict[str, Any]:
        summary = summarise(catalog, all="all" in self.request.GET)
        types, rest = summary.types[:_TYPES_SHOWN], summary.types[_TYPES_SHOWN:]
        others = [_total(f"{len(rest)} other types", rest)] if rest else []
        return {
            "catalog": catalog,
            "catalogs": self.catalogs,
            "total": _total("", summary.types),
            "sample": summary.sample,
            "charts": [
                ("Types", types + others),
                ("Sizes", summary.sizes),
                ("Ages", summary.ages),
            ],
        }


def _total(label: str, shares: list[Share]) -> Share:
    items, size = sum(s.items or 0 for s in shares), sum(s.bytes or 0 for s in shares)
    return Share(label, items, size, sum(share.percent for share in shares))


class ToConnectors(Page):
    """Catalog items are listed by connector."""

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return redirect("admin:connectors_connector_changelist")


class CatalogItemPage(Page):
    """A page of its own, or the panel beside a tree."""

    def opened(self) -> Any:
        catalog = self.object.catalog
        return browsing.in_full(self.object.item, catalog.connector, catalog.pin)

    def crumbs(self) -> list[Crumb]:
        connector = self.object.catalog.connector
        return [
            Crumb("Connectors", reverse("admin:connectors_connector_changelist")),
            Crumb(
                connector.name, reverse("admin:connectors_connector_catalog", args=[connector.pk])
            ),
            Crumb(self.object.name),
        ]

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        template = "item_panel" if "HX-Request" in request.headers else "item"
        return self.render(
            f"connectors/{template}.html",
            download=self.url("attachment", self.object.pk),
            **described(self.object.item, self.opened()),
        )


class Attachment(CatalogItemPage):
    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return browsing.download(self.opened(), request.GET.get("name", ""))
