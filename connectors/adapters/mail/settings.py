from django import forms

from connectors.adapters.filesystem.settings import PatternsField
from connectors.adapters.mail.files import QUOTED
from connectors.settings import FlagField, PathField, SettingsForm


class MailSettings(SettingsForm):
    path = PathField(help_text="A folder of .eml, .msg and mbox files, or one such file.")
    include = PatternsField(help_text="Read only files that match one of these patterns.")
    exclude = PatternsField(help_text="Leave out files and folders that match one of these.")
    attachment_items = FlagField(
        help_text="Make each attachment an item of its own too, beside its message."
    )
    include_deleted = FlagField(
        help_text="Also read what Thunderbird has deleted and not yet compacted away."
    )
    from_quoting = forms.ChoiceField(
        choices=[(name, name) for name in QUOTED],
        initial="mboxrd",
        help_text="How the mbox files quote a line that starts with From.",
    )
