from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import SecretField, TextListField


class CmisSettings(HttpSettings):
    field_order = ["url", "username", "password", "token", "repository", "root"]

    url = UrlField(
        help_text="The service URL of the Browser binding, such as https://host/nuxeo/json/cmis."
    )
    username = forms.CharField(help_text="The account, spelt as the repository records it.")
    password = SecretField(required=False)
    token = SecretField(required=False, help_text="A bearer token, in place of `password`.")
    repository = forms.CharField(required=False, help_text="Its id, if the server has several.")
    root = forms.CharField(initial="/", help_text="The folder to read, or to write into.")
    renditions = forms.CharField(
        required=False,
        help_text="Which to read: `*`, or kinds and media types with commas. None if empty.",
    )
    change_log = forms.ChoiceField(
        choices=[(each, each) for each in ("auto", "trust", "ignore")],
        initial="auto",
        help_text="Whether delta scans go by the change log. `auto` does if the log is complete.",
    )
    administrators = TextListField(
        help_text="Principals whose inherited access does not make an item too open."
    )
    groups = TextListField(
        help_text="The principals that are groups. Alfresco and Nuxeo tell that themselves."
    )

    def clean_root(self) -> str:
        names = [name for name in self.cleaned_data["root"].split("/") if name]
        if {".", ".."} & {*names}:
            raise ValidationError("Expected a path from the top, such as /Sites/sales.")
        return "/" + "/".join(names)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if bool(given.get("password")) == bool(given.get("token")):
            raise ValidationError("Give either `password` or `token`.")
        return given
