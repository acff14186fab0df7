import json
from typing import Any, ClassVar

from django.db.models import Q, QuerySet
from django.urls import reverse

from audit.console.grids import GridPage
from audit.console.pages import Crumb, Page, PatientPage
from audit.errors import Refused
from audit.grids import ItemRecordGrid, RevisionGrid
from audit.models import ItemRecord, Revision, Trace
from audit.revisions import entity_of
from audit.traces import body_difference

_ENTITIES = ("connector", "navigator", "script", "job", "execution", "job item", "link")


class AuditPage(Page):
    def crumbs(self) -> list[Crumb]:
        start = Crumb("Audit", reverse("admin:audit_itemrecord_changelist"))
        return [start, Crumb(str(self.object) if "pk" in self.kwargs else self.title)]

    def context(self) -> dict[str, Any]:
        changes = reverse("admin:audit_revision_changelist")
        return {
            "tabs": [
                Crumb("Processed items", reverse("admin:audit_itemrecord_changelist")),
                Crumb("Changes", changes),
                Crumb("Object history", reverse("admin:audit_itemrecord_object")),
            ],
            "entities": _ENTITIES,
        }


class ItemRecordsPage(AuditPage, GridPage):
    template_name = "audit/records.html"
    title = "Processed items"
    grid_class = ItemRecordGrid

    def rows(self) -> QuerySet[ItemRecord]:
        return ItemRecord.objects.all()

    def row_link(self, pk: int) -> str:
        return self.url("change", pk)


class ObjectHistoryPage(PatientPage, ItemRecordsPage):
    template_name = "audit/object.html"
    title = "Object history"
    waiting = "Searching the audit trail…"

    def items_to_read(self) -> int:
        latest = ItemRecord.objects.values_list("pk", flat=True).first() or 0
        return latest if self.request.GET.get("object") else 0

    def rows(self) -> QuerySet[ItemRecord]:
        if "\0" in (id := self.request.GET.get("object", "")):
            raise Refused("An id cannot hold a NUL character.")
        return (
            ItemRecord.objects.filter(Q(source_id=id) | Q(target_id=id))
            if id
            else ItemRecord.objects.none()
        )


class ItemRecordPage(AuditPage):
    template_name = "audit/record.html"

    def context(self) -> dict[str, Any]:
        context = {"checksums": json.loads(self.object.checksums or "{}").items()}
        if trace := Trace.objects.filter(record=self.object).first():
            fetched, sent = map(json.loads, (trace.fetched_checksums, trace.transformed_checksums))
            context |= {
                "trace": trace,
                "attributes": json.loads(trace.item)["attributes"].items(),
                "difference": body_difference(trace),
                "hashes": [(name, fetched.get(name), sent.get(name)) for name in fetched | sent],
            }
        return context


class RevisionsPage(AuditPage, GridPage):
    template_name = "audit/revisions.html"
    title = "Changes"
    grid_class = RevisionGrid

    def rows(self) -> QuerySet[Revision]:
        return Revision.objects.all()

    def row_link(self, pk: int) -> str:
        return self.url("change", pk)


class RevisionPage(AuditPage):
    template_name = "audit/revision.html"

    def context(self) -> dict[str, Any]:
        return {
            "changes": [(name, *pair) for name, pair in json.loads(self.object.changes).items()]
        }


class HistoryTab(GridPage):
    """The revisions of the object in the route. A subclass names the frame that it appears in."""

    template_name = "audit/history.html"
    grid_class = RevisionGrid
    frame: ClassVar[str]

    def rows(self) -> QuerySet[Revision]:
        return Revision.objects.filter(entity=entity_of(self.object), object_id=self.object.pk)

    def row_link(self, pk: int) -> str:
        return reverse("admin:audit_revision_change", args=[pk])

    def context(self) -> dict[str, Any]:
        return super().context() | {"frame": self.frame}
