from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.adapters.smb.names import FORBIDDEN
from connectors.adapters.storage.settings import Address, AddressField, StorageSettings
from connectors.settings import FlagField, SecretField

_NEEDED = {"required": "A share needs an account, as in smb://user:password@host/share."}


class SmbSettings(StorageSettings):
    field_order = ["url", "user", "domain", "password", "encrypt"]

    url = AddressField("smb", example="smb://files.example/share/folder")
    user = forms.CharField(help_text="The account.", error_messages=_NEEDED)
    domain = forms.CharField(required=False, help_text="The account's domain, if it has one.")
    password = SecretField(help_text="The account's password.", error_messages=_NEEDED)
    encrypt = FlagField(help_text="Refuse a connection that is not encrypted.")

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        data = super().prepare(data, base)
        if isinstance(user := data.get("user"), str) and ";" in user:
            data["domain"], data["user"] = user.split(";", 1)
        return data

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if not (path := Address.parse(url).path):
            raise ValidationError("Name a share too, as in smb://files.example/share.")
        if found := next((each for each in FORBIDDEN if each in path), None):
            raise ValidationError(f"No name on a share can hold {found!r}. Separate folders by /.")
        return url
