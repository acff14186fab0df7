from django import forms

from connectors.adapters.filesystem.settings import PatternsField
from connectors.settings import PathField, SettingsForm, TextListField, TimeZoneField
from connectors.tables.settings import NamesField

KINDS = ("text", "integer", "decimal", "float", "boolean", "datetime", "date")


class AlfrescoBulkSettings(SettingsForm):
    path = PathField(help_text="The root folder.")
    exclude = PatternsField(help_text="Leave out documents and folders that match one of these.")
    types = NamesField(
        "{acme:issued: date}", texts=KINDS, help_text=f"By property: {', '.join(KINDS)}."
    )
    multiple = TextListField(help_text="The properties that hold several values.")
    timezone = TimeZoneField(initial="UTC", help_text="The zone of times written without one.")
    without_content = forms.ChoiceField(
        choices=[(each, each) for each in ("fail", "empty")],
        initial="fail",
        help_text="What becomes of a document that has sidecars but no content file.",
    )
    node_refs = forms.ChoiceField(
        choices=[(each, each) for each in ("fail", "keep")],
        initial="fail",
        help_text="What becomes of an item whose tags or categories are a repository's nodes.",
    )
