"""A mailbox's settings, and the URL that names it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django import forms
from django.core.exceptions import ValidationError

from connectors.adapters.filesystem.settings import PatternsField
from connectors.settings import FlagField, PathField, SecretField, SettingsForm

PORTS = {"imaps": 993, "imap": 143}
_ACCOUNT = re.compile(r"\w+://([^/]*)@")
_EXPECTED = "Expected a URL, such as imaps://mail.example.com. In a password, write / as %2F."


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    # The names that lead to the folder. Empty for the whole account.
    root: tuple[str, ...]

    def __str__(self) -> str:
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class AddressField(forms.CharField):
    """Cleans to an Address. No message quotes the URL, since it may hold a password."""

    def clean(self, value: Any) -> Address:
        try:
            # Either may be in a folder's name.
            parts = urlsplit(super().clean(value).replace("?", "%3F").replace("#", "%23"))
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ValidationError(_EXPECTED) from None
        if parts.scheme not in PORTS or not host:
            raise ValidationError(_EXPECTED)
        if "@" in parts.netloc:
            raise ValidationError("Give the user name and the password as settings of their own.")
        root = tuple(unquote(name) for name in parts.path.split("/") if name)
        return Address(parts.scheme, host, port or PORTS[parts.scheme], root)


class ImapSettings(SettingsForm):
    url = AddressField(
        help_text="imaps://host, or imap://host for STARTTLS. Add /Folder to read only that one, "
        "with those inside it."
    )
    username = forms.CharField(
        help_text="The account, which is often its mail address.",
        error_messages={"required": "Name the account, as in imaps://ann@mail.example.com."},
    )
    password = SecretField(required=False, help_text="The account's password.")
    token = SecretField(
        required=False, help_text="An OAuth 2 access token, in place of a password."
    )
    include = PatternsField(help_text="Read only the folders that match one of these patterns.")
    exclude = PatternsField(help_text="Leave out the folders that match one of these.")
    attachment_items = FlagField(
        help_text="Make each attachment an item too. A scan then fetches whole messages."
    )
    ca_file = PathField(
        required=False, help_text="The certificate of a private authority to trust too, as PEM."
    )
    allow_plaintext = FlagField(
        help_text="Sign in without encryption where an imap:// server offers no STARTTLS."
    )
    timeout = forms.IntegerField(
        initial=120, min_value=1, help_text="How many seconds the server may stay silent."
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        data = super().prepare(data, base)
        if found := _ACCOUNT.match(url := str(data.get("url") or "")):
            given = zip(("username", "password"), found[1].split(":", 1), strict=False)
            data |= {name: unquote(value) for name, value in given if value}
            data["url"] = url.replace(f"{found[1]}@", "", 1)
        return data

    def clean(self) -> None:
        if not self.errors and bool(self.data.get("password")) == bool(self.data.get("token")):
            raise ValidationError(
                "Give either a `password` or a `token`. `motion copy` takes them from the "
                "variables IMAP_PASSWORD and IMAP_TOKEN."
            )
