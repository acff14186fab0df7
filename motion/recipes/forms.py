from typing import Any

from django import forms

from audit.console.forms import CodeField
from audit.templatetags.console import with_code
from connectors.console.fields import LinesField
from motion.recipes.creating import free_name
from motion.recipes.filling import Values
from motion.recipes.recipe import Blank, Recipe


class ValuesForm(forms.Form):
    """A field for each of a recipe's blanks. With `complete`, no example may stand for a system."""

    def __init__(self, recipe: Recipe, data: Any = None, *, complete: bool = False) -> None:
        super().__init__(data, label_suffix="")
        self.blanks = recipe.blanks
        for blank in self.blanks:
            field = self.fields[blank.key] = _field(blank)
            field.label, field.help_text = blank.label, with_code(blank.help)
            field.required = blank.is_name or (complete and _is_example(blank))

    @property
    def value_fields(self) -> list[forms.BoundField]:
        return [self[blank.key] for blank in self.blanks if not blank.is_name]

    @property
    def name_fields(self) -> list[forms.BoundField]:
        return [self[blank.key] for blank in self.blanks if blank.is_name]

    def values(self) -> Values:
        return {
            blank.key: self.cleaned_data[blank.key]
            for blank in self.blanks
            if self.cleaned_data[blank.key] or not (blank.secret or _is_example(blank))
        }


class TextForm(forms.Form):
    # Stripping would shift the numbers of its lines.
    text = CodeField(rows=32, label="Project file", required=True, strip=False)


def _is_example(blank: Blank) -> bool:
    """Whether it only stands for the user's own, as an address does. Others are defaults."""
    is_text = isinstance(blank.example, str) and bool(blank.example)
    return blank.is_setting and is_text and not blank.secret


def _field(blank: Blank) -> forms.Field:
    if blank.is_name:
        return forms.CharField(initial=lambda: free_name(blank))
    if blank.secret:
        hint = f"Leave empty to use {blank.example}" if blank.example else ""
        widget = forms.PasswordInput({"autocomplete": "new-password", "placeholder": hint})
        return forms.CharField(strip=False, widget=widget)
    if isinstance(blank.example, list):
        return LinesField(rows=max(2, len(blank.example)), initial=blank.example)
    if _is_example(blank):
        return forms.CharField(widget=forms.TextInput({"placeholder": blank.example}))
    return forms.CharField(initial=blank.example)
