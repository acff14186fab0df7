from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from pathspec import GitIgnoreSpec

from connectors.errors import Refused
from connectors.settings import PathField, SettingsForm, TextListField


class PatternsField(TextListField):
    def validate(self, value: list[str]) -> None:
        try:
            GitIgnoreSpec.from_lines(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class MetadataField(forms.JSONField):
    def to_python(self, value: Any) -> Any:
        if not value:
            return None
        if not isinstance(value, dict):
            raise ValidationError("Expected settings, such as {path: index.xlsx, key: File}.")
        try:
            return _metadata_form().read(value)
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None


def _metadata_form() -> type[SettingsForm]:
    # Imported here, since loading the table reader would slow every copy.
    from connectors.adapters.filesystem.metadata import MetadataSettings

    return MetadataSettings


class FolderSettings(SettingsForm):
    """For a tree of files, wherever it is."""

    include = PatternsField(help_text="Scan only files that match one of these patterns.")
    exclude = PatternsField(help_text="Leave out files and folders that match one of these.")
    metadata = MetadataField(
        required=False,
        help_text="A table with a row for each file, such as {path: /srv/index.xlsx, key: File}.",
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        data = super().prepare(data, base)
        if isinstance(data.get("metadata"), dict):
            data["metadata"] = _metadata_form().prepare(data["metadata"], base)
        return data

    def clean(self) -> None:
        """Rules look among a source's own settings for how its dates and numbers are written."""
        if metadata := self.cleaned_data.get("metadata"):
            for name in ("date_order", "decimal_mark", "timezone"):
                self.cleaned_data[name] = metadata[name]


class FilesystemSettings(FolderSettings):
    field_order = ["path"]

    path = PathField(help_text="The root folder.")
