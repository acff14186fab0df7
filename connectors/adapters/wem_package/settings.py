from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from audit import limits
from connectors.documents import permissions
from connectors.errors import ItemError
from connectors.settings import FlagField, PathField, SettingsForm, TextListField, TimeZoneField
from connectors.tables.settings import NamesField


class WemPackageSettings(SettingsForm):
    path = PathField(help_text="The export package: a folder or a ZIP file.")
    updates = TextListField(help_text="Later packages, oldest first, to be laid over it.")
    complete = FlagField(help_text="What a new package at `path` lacks was deleted.")
    timezone = TimeZoneField(initial="UTC", help_text="The zone of times written without one.")
    date_format = forms.CharField(
        required=False, help_text="For times that are not ISO 8601, such as %m/%d/%Y %H:%M:%S."
    )
    type_names = NamesField(
        "{ID: Article}", help_text="By id, the content types that the package lacks."
    )
    rights = NamesField(
        "{VIEW: read}", texts=permissions.RIGHTS, help_text="By capability, the right it gives."
    )
    default_acl = TextListField(help_text="The access to items that no list covers.")
    max_expansion = forms.IntegerField(
        initial=limits.PACKAGE_EXPANSION,
        min_value=1,
        help_text="How many times its own size a ZIP file may hold.",
    )
    max_item_mb = forms.IntegerField(
        initial=100, min_value=1, max_value=900, help_text="The largest XML of one object."
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        prepare, updates = super().prepare, data.get("updates")
        data = prepare(data, base)
        if isinstance(updates, str | list):
            paths = [updates] if isinstance(updates, str) else updates
            data["updates"] = [prepare({"path": path}, base)["path"] for path in paths]
        return data

    def clean_updates(self) -> list[Path | None]:
        return [PathField().clean(path) for path in self.cleaned_data["updates"] or ()]

    def clean_default_acl(self) -> list[str]:
        try:
            return permissions.spell(permissions.parse(self.cleaned_data["default_acl"] or []))
        except ItemError as error:
            raise ValidationError(str(error)) from None
