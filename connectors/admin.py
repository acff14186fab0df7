from contextlib import suppress
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import admin
from unfold.widgets import UnfoldAdminSelectWidget

from audit.admin import ConfigurationAdmin, ConfigurationForm, ReadOnlyAdmin, readable_json
from connectors.errors import Refused
from connectors.models import Catalog, CatalogItem, Connector, Scan
from connectors.registry import adapter_class, adapter_names
from connectors.serializers import ConnectorSerializer


class ConnectorForm(ConfigurationForm):
    serializer_class = ConnectorSerializer

    adapter = forms.ChoiceField(
        choices=lambda: [(name, name) for name in adapter_names()], widget=UnfoldAdminSelectWidget
    )

    class Meta:
        help_texts = {
            "settings": 'The adapter\'s, as JSON: {"path": "/srv/share"}. A password is stored '
            "encrypted and is not shown again. Leave it out to keep it."
        }

    def clean(self) -> None:
        self.typed_settings = self.cleaned_data.get("settings")
        self.typed_adapter = self.cleaned_data.get("adapter", "")
        super().clean()

    def full_clean(self) -> None:
        """A form that comes back with errors shows what was typed, so take the secrets out."""
        super().full_clean()
        if self.errors:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["settings"] = readable_json(self._public_settings())  # type: ignore[index]
            self.add_error(None, "Nothing was saved. If you gave a password, give it again.")

    def _public_settings(self) -> dict[str, Any]:
        if isinstance(self.typed_settings, dict):
            with suppress(Refused):
                form = adapter_class(self.typed_adapter).Settings
                public = form.base_fields.keys() - form.secret_names()
                prepared = form.prepare(self.typed_settings, Path.cwd())
                return {name: value for name, value in prepared.items() if name in public}
        # There is no telling where a secret is in what was typed.
        return self.initial.get("settings") or {}


@admin.register(Connector)
class ConnectorAdmin(ConfigurationAdmin):
    form = ConnectorForm
    list_display = ["name", "adapter", "read_only", "healthy", "checked_at"]
    list_filter = ["adapter", "read_only", "healthy"]
    readonly_fields = ["healthy", "health", "checked_at"]


@admin.register(Catalog)
class CatalogAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "length", "update_number", "scanned_at"]
    list_filter = ["connector"]
    list_select_related = ["connector"]
    exclude = ["encoded_description"]


@admin.register(Scan)
class ScanAdmin(ReadOnlyAdmin):
    list_display = ["id", "catalog", "status", "seen", "added", "changed", "deleted", "started_at"]
    list_filter = ["status", "kind", "catalog__connector"]
    list_select_related = ["catalog__connector"]


@admin.register(CatalogItem)
class CatalogItemAdmin(ReadOnlyAdmin):
    list_display = ["systemid", "name", "objecttypename", "path", "state", "catalog"]
    list_filter = ["state", "catalog__connector"]
    list_select_related = ["catalog__connector"]
    search_fields = ["systemid", "name", "path"]
    ordering = ["pk"]
