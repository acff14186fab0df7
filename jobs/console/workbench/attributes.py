"""An item's source and target attributes side by side, and the form that edits the target's."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponseBase

from audit.console.pages import Action
from audit.errors import Refused
from connectors import values
from connectors.item import Item
from jobs.console.items import ItemPage
from jobs.explaining import MOST_NEIGHBOURS
from jobs.models import JobItem
from jobs.workbench import corrections
from jobs.workbench.changing import is_open
from jobs.workbench.fields import Field, Fields

_LONGEST_EDITED = 1_000_000


class Input(NamedTuple):
    field: Field
    key: str
    text: str
    # Of the text that the form first showed, so that only what was typed over it is an edit.
    mark: str
    locked: str


def _mark(text: str) -> str:
    return values.fingerprint(text.replace("\r\n", "\n").replace("\r", "\n"))


class SideBySide(ItemPage):
    template_name = "jobs/workbench/attributes.html"

    def context(self) -> dict[str, Any]:
        item = self.object
        fields, source = Fields(item.execution), corrections.scanned(item)
        return super().context() | {
            "source": [(name, fields.spell(v, "\n")) for name, v in _source_facts(source).items()],
            "target": [(each, fields.spell(each.value, "\n")) for each in fields.of(item, source)],
            "result": (result := item.result),
            "references": ((result and result.references) or [])[:MOST_NEIGHBOURS],
            "renditions": ((result and result.renditions) or {}).items(),
            "can_forget": bool(corrections.edited_attributes(item))
            and is_open(item.execution)
            and self.request.user.has_perm("jobs.change_jobitem"),
        }


def _source_facts(source: Item) -> dict[str, Any]:
    columns = {"name": source.name, "path": source.path}
    return {name: value for name, value in columns.items() if value} | source.attributes


class Edit(SideBySide):
    template_name = "jobs/workbench/edit.html"
    permission = "change"

    def inputs(self, fields: Fields) -> list[Input]:
        item, sent, inputs = self.object, self.request.POST, []
        for field in fields.of(item, corrections.scanned(item)):
            key, text = values.fingerprint(field.name)[:12], fields.spell(field.value)
            if not any("\n" in fields.spell(part) for part in field.parts):
                text = fields.spell(field.value, "\n")
            locked = field.locked or "It is too long to edit here." * (len(text) > _LONGEST_EDITED)
            mark = sent.get(f"was-{key}", _mark(text))
            inputs.append(Input(field, key, sent.get(f"value-{key}", text), mark, locked))
        return inputs

    def context(self) -> dict[str, Any]:
        inputs = self.inputs(Fields(self.object.execution))
        return super().context() | {"inputs": inputs, "can_edit": False, "next": self.next_error()}

    def next_error(self) -> int | None:
        failed = self.object.execution.items.filter(status=JobItem.Status.FAILED)
        later = failed.filter(pk__gt=self.object.pk).exclude(faults="")
        return later.values_list("pk", flat=True).first()

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        item, fields = self.object, Fields(self.object.execution)
        try:
            edits = {
                field.name: fields.read(field, text.replace("\r\n", "\n"))
                for field, key, text, mark, _ in self.inputs(fields)
                if f"value-{key}" in request.POST and _mark(text) != mark
            }
            if edits:
                corrections.edit_attributes(item.execution, {item.pk: edits})
        except Refused as refusal:
            return self.render(fault=str(refusal), **self.context())
        message = f"Saved {', '.join(edits)}. {item.name} now waits for validation."
        following = self.next_error() if "next" in request.POST else None
        to = (
            self.url("edit_attributes", following) if following else self.url("attributes", item.pk)
        )
        return self.succeed(message if edits else "Nothing was changed.", to)


class Forget(Action):
    def back(self) -> str:
        return self.url("attributes", self.kwargs["pk"])

    def act(self) -> HttpResponseBase:
        corrections.forget_edits(self.object)
        later = " The job's next run updates the item." * (self.object.status in JobItem.ARRIVED)
        return self.succeed(f"The edits are forgotten.{later}", self.back())
