from dataclasses import asdict
from pathlib import PurePath
from typing import Any, get_args

from django import forms
from django.http import HttpRequest, HttpResponseBase

from audit.console.deletion import Deletion
from audit.console.pages import Page
from audit.errors import Refused
from audit.exports import with_byte_order_mark
from connectors.models import Connector
from jobs.authoring import operations, types
from jobs.authoring.serializers import ObjectTypeSerializer
from jobs.console.rules.drafts import (
    ModelEditor,
    Question,
    download,
    reading_options,
    uploaded,
    version_of,
)
from jobs.rules.definitions import AttributeType, DataType


class Edit(ModelEditor):
    editor, noun = "type", "type"
    serializer_class = ObjectTypeSerializer

    def state(self) -> dict[str, Any]:
        return {
            "type": self.stored(),
            "version": version_of(self.stored()),
            "blank": asdict(AttributeType("")),
            "urls": {name: self.url(name) for name in ("add", "read", "describe")},
        }

    def context(self) -> dict[str, Any]:
        connectors = Connector.objects.values_list("pk", "name")
        return super().context() | {"data_types": get_args(DataType), "connectors": connectors}


class Add(Edit):
    title = "New object type"
    permission = "add"


class Read(Question):
    permission = "change"

    def answer(self) -> dict[str, Any]:
        data, name = uploaded(self.request)
        attributes = types.read_csv(data, name, **reading_options(self.request))
        return {"name": PurePath(name).stem, "attributes": attributes, "note": attributes.note}


class ConnectorChoice(forms.Form):
    connector = forms.ModelChoiceField(Connector.objects.all())


class Describe(Question):
    permission = "change"

    def answer(self) -> dict[str, Any]:
        if not (choice := ConnectorChoice(self.request.POST)).is_valid():
            raise Refused("Choose a connector.")
        described = types.described_by(choice.cleaned_data["connector"])
        return {"types": [{"name": name, "attributes": each} for name, each in described.items()]}


class Export(Page):
    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        text = "".join(with_byte_order_mark(types.csv_lines(self.object)))
        return download(self.object.name, "csv", text, "text/csv")


class Delete(Deletion):
    operation = staticmethod(operations.delete)

    def consequences(self) -> list[str]:
        operations.require_unused(self.object)
        return [
            f"The object type {self.object} is deleted. No route names it.",
            "Items that have that type at their source are no longer validated.",
        ]
