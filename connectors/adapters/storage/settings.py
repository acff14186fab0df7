"""The settings that all network storage has."""

from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

from django import forms
from django.core.exceptions import ValidationError

from connectors.adapters.filesystem.settings import FolderSettings
from connectors.adapters.storage.address import Address


class AddressField(forms.CharField):
    """The root folder. Cleans to a URL in one spelling, for `Address.parse`."""

    def __init__(self, *schemes: str, example: str) -> None:
        super().__init__(help_text=f"The root folder, such as {example}.")
        self.schemes, self.example = schemes, example

    def clean(self, value: Any) -> str:
        text = super().clean(value)
        # No message quotes it, since it may hold a password.
        expected = ValidationError(
            f"Expected a URL such as {self.example}. In a password, write / as %2F."
        )
        try:
            address = Address.parse(text)
        except ValueError:
            raise expected from None
        if address.scheme not in self.schemes:
            raise expected
        if "@" in text.split("/")[2]:
            raise ValidationError(
                "A URL from a variable cannot hold a user name or a password. "
                "Give them as settings of their own."
            )
        return str(address)


class StorageSettings(FolderSettings):
    """A back end adds `url`, as an AddressField, and its credentials."""

    # The settings that a URL's user name and password go to.
    credentials: ClassVar[tuple[str, str]] = ("user", "password")
    field_order = ["url"]

    transfers = forms.IntegerField(
        initial=4, min_value=1, max_value=64, help_text="How many files a runner moves at once."
    )
    timeout = forms.IntegerField(
        initial=60, min_value=1, help_text="How many seconds the server may stay silent."
    )
    # A back end with reliable versions sets this to None.
    detect = forms.ChoiceField(
        initial="content",
        choices=[("content", "content"), ("time", "time")],
        help_text="How a change is found: by reading each file, or by its size and time only.",
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        data = super().prepare(data, base)
        scheme, _, rest = str(data.get("url") or "").partition("://")
        server, slash, path = rest.partition("/")
        account, at, host = server.rpartition("@")
        if at:
            given = zip(cls.credentials, account.split(":", 1), strict=False)
            data |= {name: unquote(value) for name, value in given if value}
            data["url"] = f"{scheme}://{host}{slash}{path}"
        return data
