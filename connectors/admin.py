from django.contrib import admin
from django.utils.html import format_html
from django.utils.text import Truncator

from audit.console.pages import ConsoleAdmin
from audit.templatetags.console import health, moment
from connectors.console import catalogs, connectors, navigators
from connectors.models import CatalogItem, Connector, Navigator


@admin.register(Connector)
class ConnectorAdmin(ConsoleAdmin):
    list_display = ["name", "adapter", "state", "access", "checked"]
    list_filter = ["adapter", "healthy", "read_only"]
    search_fields = ["name", "description"]
    pages = [
        ("add/", "add", connectors.Add),
        ("<int:pk>/change/", "change", connectors.Overview),
        ("<int:pk>/metadata/", "metadata", connectors.Metadata),
        ("<int:pk>/catalog/", "catalog", catalogs.CatalogBrowser),
        ("<int:pk>/scans/", "scans", connectors.Scans),
        ("<int:pk>/selftest/", "selftest", connectors.LastSelfTest),
        ("<int:pk>/selftest/start/", "start_selftest", connectors.StartSelfTest),
        ("<int:pk>/history/", "history", connectors.History),
        ("<int:pk>/edit/", "edit", connectors.Edit),
        ("<int:pk>/refresh/", "refresh", connectors.Refresh),
        ("<int:pk>/scan/", "scan", connectors.QueueScan),
        ("<int:pk>/copy/", "copy", connectors.Copy),
        ("<int:pk>/delete/", "delete", connectors.Delete),
    ]

    @admin.display(description="Health", ordering="healthy")
    def state(self, connector: Connector) -> str:
        text = Truncator(connector.health or "Not checked yet").chars(40)
        return format_html("{} {}", health(connector.healthy), text)

    @admin.display(ordering="read_only")
    def access(self, connector: Connector) -> str:
        return "Read-only" if connector.read_only else "Read and write"

    @admin.display(ordering="checked_at")
    def checked(self, connector: Connector) -> str:
        return moment(connector.checked_at)


@admin.register(CatalogItem)
class CatalogItemAdmin(ConsoleAdmin):
    pages = [
        ("", "changelist", catalogs.ToConnectors),
        ("<int:pk>/change/", "change", catalogs.CatalogItemPage),
        ("<int:pk>/attachment/", "attachment", catalogs.Attachment),
    ]


@admin.register(Navigator)
class NavigatorAdmin(ConsoleAdmin):
    list_display = ["name", "roots", "follows"]
    search_fields = ["name", "description"]
    pages = [
        ("add/", "add", navigators.Add),
        ("tree/", "tree", navigators.Tree),
        ("tree/scan/", "scan", navigators.ScanForTree),
        ("<int:pk>/change/", "change", navigators.Browse),
        ("<int:pk>/history/", "history", navigators.History),
        ("<int:pk>/edit/", "edit", navigators.Edit),
        ("<int:pk>/delete/", "delete", navigators.Delete),
    ]

    def follows(self, navigator: Navigator) -> str:
        return ", ".join(navigator.references)
