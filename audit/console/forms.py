"""Forms that leave validating and saving to the serializers which the API and project files use."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms
from django.db import models
from django.http import HttpRequest, HttpResponseBase

from audit.console.pages import Page
from audit.errors import Refused
from audit.serializers import ConfigurationSerializer, first_error


def asked(data: Mapping[str, Any], name: str, field: forms.Field) -> Any:
    """One value of a query or a small form, as the field reads it. Raises Refused."""
    try:
        return field.clean(data.get(name))
    except forms.ValidationError as error:
        raise Refused(f"{field.label or name.capitalize()}: {error.messages[0]}") from None


class CodeField(forms.CharField):
    """Several lines in a fixed-width font. Browsers send every line end as CRLF."""

    def __init__(self, rows: int = 3, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": "m-code", "spellcheck": "false"})
        options.setdefault("required", False)
        super().__init__(widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ConfigurationForm(forms.Form):
    serializer_class: ClassVar[type[ConfigurationSerializer]]
    # The model's fields that need no widget of their own.
    plain_fields: ClassVar[list[str]]

    def __init__(self, request: HttpRequest, instance: Any, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.request, self.instance = request, instance
        model = self.serializer_class.model()
        self.fields = forms.fields_for_model(model, self.plain_fields) | self.fields
        self.fields["description"] = CodeField()
        self.fields["description"].widget = forms.Textarea({"rows": 2})
        self.initial = forms.model_to_dict(instance) if instance else {}

    def payload(self) -> dict[str, Any]:
        """The cleaned data as the serializer takes it."""
        taken = self.serializer_class().fields
        return {
            name: str(value) if isinstance(value, models.Model) else value
            for name, value in self.cleaned_data.items()
            if name in taken
        }

    def clean(self) -> None:
        if self.errors:
            return
        context = {"request": self.request}
        self.serializer = self.serializer_class(self.instance, self.payload(), context=context)
        if not self.serializer.is_valid():
            for name, errors in self.serializer.errors.items():
                for key, inner in errors.items() if isinstance(errors, Mapping) else [("", errors)]:
                    self.add_error(self.field_for(name, key), first_error(inner)[1])

    def field_for(self, name: str, key: str) -> str | None:
        """Where to show an error about a key of the payload, or about a key within that."""
        return next((each for each in (f"{name}-{key}", name) if each in self.fields), None)

    def save(self) -> Any:
        return self.serializer.save()


class EditPage(Page):
    """Adds an object, or changes the one in its route."""

    permission = "change"
    form_class: type[ConfigurationForm]

    def form(self, data: Any = None) -> Any:
        return self.form_class(self.request, self.object if "pk" in self.kwargs else None, data)

    def show(self, form: ConfigurationForm) -> HttpResponseBase:
        back = self.url("change", self.object.pk) if form.instance else self.url("changelist")
        return self.render(form=form, back=back, **self.context())

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return self.show(self.form())

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = self.form(request.POST)
        if not form.is_valid():
            return self.show(form)
        saved = form.save()
        return self.succeed(f"Saved {saved}.", self.url("change", saved.pk))
