import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from django import forms
from django.core.exceptions import ValidationError

from connectors.adapters.storage.settings import AddressField, StorageSettings
from connectors.http_settings import UrlField
from connectors.settings import FlagField, PathField, SecretField, TextListField


class BucketField(AddressField):
    """A prefix is taken as typed, as other S3 programs take it: `%20` is three characters."""

    def clean(self, value: Any) -> str:
        url = forms.CharField.clean(self, value).rstrip("/")
        match = re.fullmatch(r"(?i:s3)://([A-Za-z0-9][\w.-]*)(/.*)?", url, re.A | re.S)
        if not match:
            # No message quotes it, since it may hold a key.
            raise ValidationError(
                f"Expected a URL such as {self.example}. Another server than Amazon's goes into "
                "`endpoint`. In a secret key, write / as %2F."
            )
        super().clean(url)
        return f"s3://{match[1]}{match[2] or ''}"


class S3Settings(StorageSettings):
    credentials = ("access_key", "secret_key")
    field_order = ["url", "endpoint", "region", "access_key", "secret_key", "session_token"]

    url = BucketField("s3", example="s3://bucket/prefix")
    endpoint = UrlField(
        required=False, help_text="The server, if not Amazon's, such as https://s3.example.com."
    )
    region = forms.SlugField(required=False, help_text="Such as eu-west-1.")
    access_key = SecretField(
        required=False, help_text="Without it, the AWS_* variables and profiles are used."
    )
    secret_key = SecretField(required=False, help_text="The secret that goes with the access key.")
    session_token = SecretField(required=False, help_text="For temporary keys.")
    profile = forms.CharField(required=False, help_text="A profile in ~/.aws.")
    machine_role = FlagField(
        help_text="Without other keys, ask the metadata service of this instance or container."
    )
    anonymous = FlagField(help_text="Use no keys, as for a public bucket.")
    ca_file = PathField(
        required=False, help_text="The certificate of a private authority to trust too, as PEM."
    )
    attributes = TextListField(
        help_text="Names in the objects' metadata that the first few objects may not have."
    )
    folder_markers = FlagField(
        help_text="Write an empty object named `folder/` for each folder, so that empty ones stay."
    )
    conditional_writes = FlagField(
        initial=True,
        help_text="Turn off for a server that refuses or ignores If-None-Match and If-Match.",
    )
    detect = None  # type: ignore[assignment]

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        """Any setting may follow the URL as a query."""
        url, mark, query = str(data.get("url") or "").partition("?")
        if mark:
            # Not parse_qsl: a plus sign in a secret key is no space.
            pairs = (pair.partition("=") for pair in query.split("&") if pair)
            given = {name: unquote(value) if equals else "true" for name, equals, value in pairs}
            if "endpoint_url" in given:
                given["endpoint"] = given.pop("endpoint_url")
            data = data | given | {"url": url}
        return super().prepare(data, base)

    def clean(self) -> None:
        super().clean()
        if bool(self.cleaned_data.get("access_key")) != bool(self.cleaned_data.get("secret_key")):
            raise ValidationError("Give both access_key and secret_key, or neither.")
