"""How a table is to be read: the settings that every use of one shares."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from audit.errors import did_you_mean
from connectors.errors import Refused, Stop
from connectors.settings import PathField, SettingsForm, TextListField, TimeZoneField
from connectors.tables.columns import KINDS
from connectors.tables.decoding import codec_named
from connectors.tables.delimited import separator_named
from connectors.tables.reading import Table, open_table
from connectors.tables.spelling import DATE_ORDERS, DECIMAL_MARKS


class NamesField(forms.JSONField):
    """Texts by name. `names` and `texts` limit what each side may be."""

    def __init__(
        self, example: str, names: Sequence[str] = (), texts: Sequence[str] = (), **kwargs: Any
    ) -> None:
        super().__init__(required=False, **kwargs)
        self.example, self.allowed = example, (names, texts)

    def clean(self, value: Any) -> dict[str, str]:
        found = super().clean(value) or {}
        if not isinstance(found, dict) or not all(v and type(v) is str for v in found.values()):
            raise ValidationError(f"Expected names with a text each, such as {self.example}.")
        for pair in found.items():
            for word, allowed in zip(pair, self.allowed, strict=True):
                if allowed and word not in allowed:
                    raise ValidationError(f"{word!r} is unknown. {did_you_mean(word, allowed)}")
        return found


def _either(words: Sequence[str], help_text: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=[("", "not set"), *((word, word) for word in words)],
        required=False,
        help_text=help_text,
        error_messages={"invalid_choice": f"Expected {' or '.join(words)}, not '%(value)s'."},
    )


class ReadingSettings(SettingsForm):
    path = PathField(help_text="A CSV, TSV, XLSX or JSON Lines file.")
    sheet = forms.CharField(required=False, help_text="Needed if a workbook has several.")
    encoding = forms.CharField(
        required=False, help_text="Needed unless it is UTF-8, UTF-16 or Windows-1252."
    )
    separator = forms.CharField(
        required=False, strip=False, help_text="A character, tab or none. Usually found by itself."
    )
    header_row = forms.IntegerField(
        required=False, min_value=1, max_value=1000, help_text="Usually found by itself."
    )
    types = NamesField("{Issued: date}", texts=KINDS, help_text=f"By column: {', '.join(KINDS)}.")
    multiple = TextListField(help_text="The columns whose cells hold several values.")
    value_separator = forms.CharField(
        initial=";", strip=False, help_text="What stands between the values of one cell."
    )
    date_order = _either(DATE_ORDERS, "Whether 03/04/2020 starts with the day or the month.")
    decimal_mark = _either(DECIMAL_MARKS, "Whether 1,234 is a little over one, or over a thousand.")
    timezone = TimeZoneField(initial="UTC", help_text="The zone of times written without one.")

    def clean_encoding(self) -> str:
        if encoding := self.cleaned_data["encoding"]:
            with _invalid():
                codec_named(encoding)
        return encoding

    def clean_separator(self) -> str:
        with _invalid():
            separator_named(self.cleaned_data["separator"])
        return self.cleaned_data["separator"]

    def clean_value_separator(self) -> str:
        separator = self.cleaned_data["value_separator"]
        if '"' in separator:
            raise ValidationError("A quote cannot separate values. Choose another character.")
        return separator.replace("\\n", "\n")


@contextmanager
def _invalid() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise ValidationError(str(refusal)) from None


@contextmanager
def opened(
    settings: Mapping[str, Any], columns: Sequence[str], *, as_target: bool = False
) -> Iterator[Table]:
    """The table of these settings. A source must have `columns`, and those that they name."""
    columns = [*columns, *settings["types"], *settings["multiple"]]
    how = {name: settings[name] for name in ("sheet", "encoding", "separator", "header_row")}
    try:
        with open_table(
            settings["path"], expected=columns, keep_formulas=as_target, **how
        ) as table:
            for name in columns if table.header and not as_target else []:
                table.column(name)
            yield table
    except Refused as refusal:
        raise Stop(str(refusal)) from None
