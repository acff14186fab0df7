from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django import forms

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import FlagField, SecretField, SettingsForm


def is_loopback(host: str) -> bool:
    """By its spelling, since what a name resolves to can change."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RemoteSettings(HttpSettings):
    url = UrlField(help_text="Where the connector listens, such as https://files:8700.")
    token = SecretField(help_text="The connector's token.")
    allow_clear_text = FlagField(
        help_text="Use http:// with another machine, which shows token and content to the network."
    )
    scratch = forms.CharField(
        required=False, widget=forms.HiddenInput, help_text="Only for a self-test, which sets it."
    )

    field_order = ["url", "token"]

    def clean(self) -> None:
        url = urlsplit(self.cleaned_data.get("url", ""))
        is_exposed = url.scheme == "http" and not is_loopback(url.hostname or "")
        if is_exposed and not self.cleaned_data.get("allow_clear_text"):
            self.add_error(
                "url",
                "With http://, anybody on the network can read the token and the content. Use "
                "https://, or set `allow_clear_text`.",
            )


class RemoteOptions(SettingsForm):
    """The served adapter checks them."""

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> dict[str, Any]:
        return dict(data)
