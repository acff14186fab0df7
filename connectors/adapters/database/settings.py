import os
import re
from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from audit.errors import did_you_mean
from connectors.adapters.database import profiles, urls
from connectors.errors import Refused
from connectors.settings import (
    FlagField,
    PathField,
    SecretField,
    SettingsForm,
    TextListField,
    TimeZoneField,
)


class QueryField(forms.CharField):
    widget = forms.Textarea

    def to_python(self, value: Any) -> str:
        """A closing semicolon would keep the query from being used inside another."""
        return re.sub(r";[;\s]*(--[^\n']*\s*)*\Z", "", super().to_python(value) or "")


class ReferenceForm(SettingsForm):
    sql = QueryField()
    strength = forms.ChoiceField(
        choices=[("strong", "strong"), ("weak", "weak")],
        initial="weak",
        error_messages={"invalid_choice": "Expected strong or weak, not '%(value)s'."},
    )
    weak_on_cycle = FlagField()


class AttachmentForm(SettingsForm):
    blob = forms.CharField(required=False)
    path = forms.CharField(required=False)

    def clean(self) -> None:
        if bool(self.cleaned_data.get("blob")) == bool(self.cleaned_data.get("path")):
            raise ValidationError("Name one column, as either `blob` or `path`.")


class HelperQueryForm(SettingsForm):
    name = forms.CharField(required=False)
    profiles = forms.CharField(required=False)
    sql = QueryField()

    def clean_profiles(self) -> str:
        expression = self.cleaned_data["profiles"]
        try:
            profiles.holds(expression, set())
        except ValueError as fault:
            raise ValidationError(f"In {expression!r}, {fault}.") from None
        return expression


class EntriesField(forms.JSONField):
    """Named entries, each of which is read by a form."""

    def __init__(self, form: type[SettingsForm], **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)
        self.form = form

    def clean(self, value: Any) -> dict[str, dict[str, Any]]:
        entries = super().clean(value) or {}
        shape = f"{{{', '.join(f'{name}: …' for name in self.form.base_fields)}}}"
        if not isinstance(entries, dict):
            raise ValidationError(f"Expected names, each with {shape}.")
        cleaned = {}
        for name, entry in entries.items():
            if not isinstance(entry, dict):
                raise ValidationError(f"{name}: Expected {shape}.")
            try:
                cleaned[name] = self.form.read(entry)
            except Refused as refusal:
                raise ValidationError(f"{name}: {refusal}") from None
        return cleaned


class DatabaseSettings(SettingsForm):
    url = forms.CharField(help_text="sqlite:////data/shop.db, or postgresql://user@host/shop.")
    password = SecretField(required=False, help_text="A password in the URL is moved here.")
    timezone = TimeZoneField(initial="UTC", help_text="The zone of times stored without one.")
    lock_timeout = forms.FloatField(
        initial=30, min_value=0.001, max_value=86400, help_text="Seconds to wait for a lock."
    )

    tables = TextListField(help_text="Scan only these tables.")
    items = QueryField(required=False, help_text="A query with a row per item.")
    references = EntriesField(ReferenceForm, help_text="Queries that return (from id, to id).")
    attachments = EntriesField(AttachmentForm, help_text="Blob or path columns of `items`.")
    attachment_root = PathField(required=False, help_text="The folder that path columns start at.")

    helper_queries = EntriesField(HelperQueryForm, help_text="Queries that sub-selects can name.")
    profiles = TextListField(help_text="Active profiles, besides the dialect and the tag.")
    select_timeout = forms.FloatField(
        initial=60, min_value=0.001, max_value=86400, help_text="Seconds a sub-select may take."
    )

    keys = forms.ChoiceField(
        choices=[("keep", "keep"), ("new", "new")],
        initial="keep",
        help_text="Keep the source's keys, or let the target assign new ones.",
        error_messages={"invalid_choice": "Expected keep or new, not '%(value)s'."},
    )
    create_tables = FlagField(help_text="Create the tables that the target lacks.")
    max_attachment_mb = forms.IntegerField(
        initial=100, min_value=1, max_value=900, help_text="The largest attachment to write."
    )

    @classmethod
    def prepare(cls, data: dict[str, Any], base: Path) -> dict[str, Any]:
        data = super().prepare(data, base)
        if isinstance(data.get("url"), str):
            url, password = urls.split_password(data["url"].strip())
            data["url"] = urls.anchor(url, base)
            if password:
                data["password"] = password
        return data

    def clean_url(self) -> str:
        # The messages do not quote the URL: a malformed one may hold a password anywhere.
        url = self.cleaned_data["url"]
        if urls.backend(url) == "sqlite":
            path = urls.sqlite_path(url)
            if not path or not os.path.isabs(path) or "\0" in path:
                raise ValidationError(
                    "Expected the path of a file, as in sqlite:////data/shop.db (four slashes)."
                )
            if "?" in url:
                raise ValidationError("A SQLite URL takes no options. Write a ? in a name as %3F.")
            return url

        from sqlalchemy import exc, make_url

        try:
            parsed = make_url(urls.split_password(url)[0])
            if urls.backend(url) not in urls.BACKENDS:
                parsed.get_dialect()
        except exc.NoSuchModuleError:
            hint = did_you_mean(parsed.get_backend_name(), urls.BACKENDS - {"postgres"})
            raise ValidationError(f"Unknown kind of database. {hint}") from None
        except (exc.ArgumentError, ValueError):
            raise ValidationError(
                "Expected a URL such as postgresql://user@host:5432/shop or sqlite:///shop.db."
            ) from None
        return url

    def clean_helper_queries(self) -> dict[str, dict[str, str]]:
        helpers = self.cleaned_data["helper_queries"]
        for key, helper in helpers.items():
            helper["name"] = (helper["name"] or key).lower()
            if not re.fullmatch(r"[a-z_][a-z0-9_]*", helper["name"]):
                raise ValidationError(f"{key}: name: Give one of letters, digits and underscores.")
        return helpers

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        data["url"], password = urls.split_password(data["url"])
        data["password"] = password or data["password"]
        for name in ("references", "attachments"):
            if data[name] and not data["items"]:
                raise ValidationError({name: "This needs an `items` query."})
        if data["tables"] and data["items"]:
            raise ValidationError({"tables": "Give either `tables` or an `items` query."})
        if not data["attachment_root"] and any(a["path"] for a in data["attachments"].values()):
            raise ValidationError({"attachment_root": "Name the folder that holds the files."})
