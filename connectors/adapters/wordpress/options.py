"""What a job may say to a WordPress target."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.settings import SettingsForm, TextListField

# In `users`: every login that has no entry of its own.
OTHERS = "*"


class NamesField(forms.JSONField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)

    def clean(self, value: Any) -> dict[str, str]:
        names = super().clean(value) or {}
        if not isinstance(names, dict) or not all(n and isinstance(n, str) for n in names.values()):
            raise ValidationError("Expected the target's name for each of the source's.")
        return {old.casefold(): new for old, new in names.items()}


class WordPressOptions(SettingsForm):
    users = NamesField(
        help_text='As a target: the login here for a login of the source, or for "*", all others.'
    )
    terms = NamesField(help_text="As a target: the slug here for a `taxonomy:slug` of the source.")
    create = TextListField(
        help_text="As a target: `user` or taxonomies, whose items are made anew and not adopted."
    )
    quiet = forms.FloatField(
        min_value=0,
        initial=10,
        help_text="As a target: seconds to wait for a write whose reply was lost to show.",
    )

    def clean_terms(self) -> dict[str, str]:
        terms: dict[str, str] = self.cleaned_data["terms"]
        if bare := next((key for key in terms if ":" not in key), None):
            raise ValidationError(f"Name the taxonomy too, as in category:{bare}.")
        return terms
