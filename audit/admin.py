"""The base classes of all admin pages, and the audit trail's own."""

import json
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponse
from simple_history.admin import SimpleHistoryAdmin
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminTextareaWidget

from audit.models import ItemRecord
from audit.serializers import ConfigurationSerializer, first_error


def readable_json(value: Any) -> str:
    """Escapes only what a page cannot carry, such as the bytes of a name that is not UTF-8."""
    return (
        json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    )


class ReadOnlyAdmin(ModelAdmin):
    """For rows that only Motion writes."""

    # These tables can hold millions of rows.
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class HistoryAdmin(SimpleHistoryAdmin, ModelAdmin):
    def history_form_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # With reverting disabled, simple-history hides the button but still takes the request.
        if request.method == "POST":
            raise PermissionDenied
        return super().history_form_view(request, *args, **kwargs)


class ReadableJSONField(forms.JSONField):
    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, forms.fields.InvalidJSONInput) else readable_json(value)


class ConfigurationForm(forms.ModelForm):
    """Leaves validating and saving to the serializer that project files go through."""

    serializer_class: type[ConfigurationSerializer]

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        # A copy, since the form is about to write what was typed onto its own instance.
        stored = type(self.instance)._default_manager.filter(pk=self.instance.pk).first()
        data = {name: self._plain(name, value) for name, value in self.cleaned_data.items()}
        self.serializer = self.serializer_class(stored, data)
        if not self.serializer.is_valid():
            keys, message = first_error(self.serializer.errors)
            field = keys.pop(0) if keys and keys[0] in self.fields else None
            self.add_error(field, ": ".join([*map(str, keys), message]))

    def _plain(self, name: str, value: Any) -> Any:
        if value is None:
            return self.instance._meta.get_field(name).get_default()
        return str(value) if isinstance(value, models.Model) else value


class ConfigurationAdmin(HistoryAdmin):
    """For what people edit. Its form is a ConfigurationForm."""

    search_fields = ["name", "description"]
    formfield_overrides = {
        models.JSONField: {
            "form_class": ReadableJSONField,
            "widget": UnfoldAdminTextareaWidget({"rows": 4}),
        },
        models.TextField: {"widget": UnfoldAdminTextareaWidget({"rows": 2})},
    }

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.pk = form.serializer.save().pk


@admin.register(ItemRecord)
class ItemRecordAdmin(ReadOnlyAdmin):
    list_display = ["source_id", "name", "status", "job_name", "execution_id", "recorded_at"]
    list_filter = ["status", "action"]
    search_fields = ["source_id", "target_id", "name", "job_name"]
