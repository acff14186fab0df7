"""The settings that HTTP adapters share. Apart from `http`, so that forms load without httpx."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError

from connectors.settings import PathField, SettingsForm


class UrlField(forms.CharField):
    """The root of a site. Cleans to a URL without a slash at its end."""

    def clean(self, value: Any) -> str:
        if not (text := super().clean(value)):
            return ""
        # No message quotes it, since it may hold a password.
        try:
            parts = urlsplit(text)
            host, _ = (parts.hostname or "").encode("idna"), parts.port
        except ValueError:
            raise ValidationError("Expected a URL, such as https://example.com.") from None
        if "@" in parts.netloc:
            raise ValidationError(
                "A URL is stored in clear, so it cannot hold a user name or a password. "
                "Give them as settings of their own."
            )
        if parts.scheme not in ("http", "https") or not host or len(text.split()) > 1:
            raise ValidationError("Expected a URL, such as https://example.com.")
        if parts.query or parts.fragment:
            raise ValidationError("Expected the root of the site, with no `?` or `#`.")
        return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


class HttpSettings(SettingsForm):
    url = UrlField(help_text="The root of the site, such as https://example.com.")
    ca_file = PathField(
        required=False, help_text="The certificate of a private authority to trust too, as PEM."
    )
    timeout = forms.IntegerField(
        initial=120, min_value=1, help_text="How many seconds the server may stay silent."
    )
