from django.core.exceptions import ValidationError
from pathspec import GitIgnoreSpec

from connectors.settings import PathField, SettingsForm, TextListField


class PatternsField(TextListField):
    def validate(self, value: list[str]) -> None:
        try:
            GitIgnoreSpec.from_lines(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class FilesystemSettings(SettingsForm):
    path = PathField(help_text="The root folder.")
    include = PatternsField(help_text="Scan only files that match one of these patterns.")
    exclude = PatternsField(help_text="Leave out files and folders that match one of these.")
