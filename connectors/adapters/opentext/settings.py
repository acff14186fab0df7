"""What a connector says of its server, and what a job says of its import."""

import hashlib
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.http_settings import HttpSettings, UrlField
from connectors.settings import (
    FlagField,
    PathField,
    SecretField,
    SettingsForm,
    TextListField,
    TimeZoneField,
)


class Settings(HttpSettings):
    url = UrlField(help_text="What comes before /api, such as https://example.com/otcs/cs.exe.")
    root = forms.IntegerField(
        min_value=1, help_text="The node id of the folder below which Motion reads and writes."
    )
    username = forms.CharField(
        required=False, help_text="A user with System Administration rights."
    )
    password = SecretField(required=False, help_text="That user's password.")
    domain = forms.CharField(required=False, help_text="The user's domain, if the server has any.")
    otds_url = UrlField(
        required=False,
        help_text="To sign in through Directory Services: such as https://example.com/otdsws.",
    )
    client_id = forms.CharField(
        required=False, help_text="An OAuth client of Directory Services, in place of a user."
    )
    client_secret = SecretField(required=False, help_text="That client's secret.")
    partition = forms.CharField(
        initial="Content Server Members",
        help_text="The partition of an `ImpersonateUser` that has no @partition.",
    )
    category_root = forms.IntegerField(
        required=False,
        min_value=1,
        help_text="The node id of the folder of categories, if not the Categories volume.",
    )
    classification_root = forms.IntegerField(
        required=False,
        min_value=1,
        help_text="The node id at which classification paths start. It turns classifications on.",
    )
    records_management = FlagField(help_text="Read and write records management classifications.")
    content_folder = PathField(
        required=False,
        help_text="The folder below which `mc_content_location` and `RenditionPaths` may read.",
    )
    automatic_renditions = TextListField(
        help_text="Types of rendition that the server makes by itself, so that they are no edit."
    )
    case_sensitive_names = FlagField(help_text="The server lets `a` and `A` share a folder.")
    timezone = TimeZoneField(initial="UTC", help_text="The zone of the server's zoneless times.")

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        if data["client_id"] and not (data["otds_url"] and data["client_secret"]):
            raise ValidationError("`client_id` needs `client_secret` and `otds_url`.")
        if not (data["client_id"] or (data["username"] and data["password"])):
            raise ValidationError("Give `username` and `password`, or an OAuth `client_id`.")
        return data


class Options(SettingsForm):
    auto_create_folders = FlagField(initial=True, help_text="Make the folders that a path lacks.")
    inherit_folder_categories = FlagField(
        initial=True, help_text="A new folder gets the categories of its parent."
    )
    inherit_document_categories = FlagField(
        initial=True, help_text="A new document gets the categories of its folder."
    )
    exclude_folder_categories = TextListField(
        help_text="Categories that nothing inherits, each as Name or Name-id."
    )
    inherit_folder_permissions = FlagField(
        help_text="`ACLs` adds to the folder's permissions, and does not replace them."
    )
    extract_email_metadata = FlagField(
        help_text="Take an email's subject, people and date from it."
    )
    extract_email_attachments = FlagField(
        help_text="Store an email's attachments beside it, as its cross-references."
    )
    cross_reference_code = forms.CharField(
        required=False, help_text="The Email Cross-Reference of the server's RM settings."
    )
    email_subtype = forms.IntegerField(
        initial=749, help_text="The subtype of a new email. 144 makes it a plain document."
    )
    move_documents_to_compound = FlagField(
        help_text="Move a compound document's children into it, in place of shortcuts."
    )
    check_content_integrity = FlagField(help_text="Download each upload, and compare checksums.")
    hash_algorithm = forms.CharField(
        initial="SHA-256", help_text="Of that check and `ContentHash`."
    )
    hash_encoding = forms.CharField(initial="hex", help_text="hex, base32 or base64.")

    def clean_hash_algorithm(self) -> str:
        given = self.cleaned_data["hash_algorithm"]
        name = given.lower().replace("sha3-", "sha3_").replace("-", "")
        if name not in hashlib.algorithms_guaranteed or name.startswith("shake"):
            raise ValidationError(
                f"Python cannot compute {given}. Choose MD5, SHA-1, SHA-224, SHA-256, SHA-384 or "
                "SHA-512."
            )
        return name

    def clean_hash_encoding(self) -> str:
        if (name := self.cleaned_data["hash_encoding"].lower()) not in ("hex", "base32", "base64"):
            raise ValidationError("Choose hex, base32 or base64.")
        return name

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("extract_email_attachments") and not data.get("cross_reference_code"):
            raise ValidationError("`extract_email_attachments` needs `cross_reference_code`.")
        return data
