"""Settings and options are declared once, as a form: it validates, types and documents them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from audit.errors import Refused, did_you_mean


class SettingsForm(forms.Form):
    """Takes text or typed values, gives a missing field its `initial`, and refuses unknown keys."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        defaults = {n: f.initial for n, f in self.base_fields.items() if f.initial is not None}
        super().__init__(defaults | {k: v for k, v in data.items() if v not in (None, "")})

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        """Put settings as typed into their stored form: here, start relative paths at `base`.

        Values may still hold `${NAME}`. Override this to move a URL's password into a SecretField.
        """
        return {
            name: str(base / os.path.expanduser(value))
            if isinstance(cls.base_fields.get(name), PathField)
            and isinstance(value, str)
            and value
            and not value.startswith("${")
            else value
            for name, value in data.items()
        }

    @classmethod
    def secret_names(cls) -> set[str]:
        return {name for name, field in cls.base_fields.items() if isinstance(field, SecretField)}

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        """Return the cleaned values, or refuse with the first fault."""
        form = cls(data)
        for name, messages in form.errors.items():
            raise Refused(messages[0] if name == NON_FIELD_ERRORS else f"{name}: {messages[0]}")
        return form.cleaned_data

    def full_clean(self: Self) -> None:
        misfits = {
            name: ValidationError(fault)
            for name, value in self.data.items()
            if (fault := self._misfit(name, value))
        }
        if not misfits:
            return super().full_clean()
        self.cleaned_data = {}
        self._errors = forms.utils.ErrorDict(
            {name: self.error_class([error]) for name, error in misfits.items()}
        )
        return None

    def _misfit(self, name: str, value: Any) -> str | None:
        if name not in self.fields:
            return f"Unknown setting. {did_you_mean(name, self.fields)}"
        if isinstance(value, list | dict) and not isinstance(self.fields[name], forms.JSONField):
            return "Expected a single value."
        return None


class SecretField(forms.CharField):
    """Encrypted at rest, and never shown or exported."""

    widget = forms.PasswordInput

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(strip=False, **kwargs)


class PathField(forms.CharField):
    """A path on the machine that runs Motion. Cleans to an absolute Path."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(strip=False, **kwargs)

    def clean(self, value: Any) -> Path | None:
        if not (text := super().clean(value)):
            return None
        if not os.path.isabs(text):
            raise ValidationError(f"{text!r} must be an absolute path.")
        return Path(text)


class FlagField(forms.BooleanField):
    """True or false. Django's own field reads every word but `false` as true, `no` included."""

    WORDS = {"true": True, "yes": True, "on": True, "1": True}
    WORDS |= {"false": False, "no": False, "off": False, "0": False}
    widget = forms.TextInput

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)

    def to_python(self, value: Any) -> bool:
        try:
            return self.WORDS[str(value or False).lower()]
        except KeyError:
            raise ValidationError(f"Expected true or false, not {value!r}.") from None


class TextListField(forms.JSONField):
    """A list of texts. A single text is a list of one."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)

    def to_python(self, value: Any) -> Any:
        values = [value] if isinstance(value, str) else value or []
        if not isinstance(values, list) or not all(isinstance(v, str) for v in values):
            raise ValidationError("Expected a list of texts.")
        return values


class TimeZoneField(forms.CharField):
    """An IANA zone name. Cleans to a ZoneInfo."""

    def clean(self, value: Any) -> ZoneInfo:
        name = super().clean(value)
        try:
            return ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValidationError(
                f"Unknown time zone {name!r}. Use a name such as Europe/Lisbon."
            ) from None
