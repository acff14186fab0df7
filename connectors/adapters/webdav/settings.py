from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.adapters.storage.settings import AddressField, StorageSettings
from connectors.adapters.webdav.servers import SERVERS
from connectors.settings import PathField, SecretField


class WebdavSettings(StorageSettings):
    field_order = ["url", "user", "password", "authentication", "ca_file", "server"]

    url = AddressField("webdav+https", "webdav+http", example="webdav+https://host/dav/folder")
    user = forms.CharField(required=False, help_text="The account to sign in with.")
    password = SecretField(required=False, help_text="Its password, or the bearer token.")
    authentication = forms.ChoiceField(
        initial="basic",
        choices=[(name, name) for name in ("basic", "digest", "bearer")],
        help_text="How the password is sent.",
    )
    ca_file = PathField(
        required=False, help_text="The certificate of a private authority to trust too, as PEM."
    )
    server = forms.ChoiceField(
        required=False,
        choices=[("", "by the URL"), *((name, name) for name in SERVERS)],
        help_text="Whose rules apply. By default nextcloud if the URL has /remote.php/ in it.",
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        """Takes the URL as the server's own pages show it, too."""
        if str(data.get("url")).startswith(("https://", "http://")):
            data = data | {"url": f"webdav+{data['url']}"}
        return super().prepare(data, base)

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if not data.get("server"):
            data["server"] = "nextcloud" if "/remote.php/" in data.get("url", "") else "standard"
        token = data.get("password", "")
        if data.get("authentication") == "bearer" and not (token and _is_one_word(token)):
            raise ValidationError({"password": "Expected a token, with no space or line break."})


def _is_one_word(text: str) -> bool:
    return all("!" <= character <= "~" for character in text)
