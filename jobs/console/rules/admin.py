from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from audit.console.pages import ConsoleAdmin, Crumb
from audit.templatetags.console import number
from jobs.console.rules import lists, previews, routes, rule_sets, types
from jobs.console.rules.drafts import ModelHistory
from jobs.models import Job, MappingList, ObjectType, RuleSet

_SECTIONS = {"ruleset": "Rule sets", "mappinglist": "Mapping lists", "objecttype": "Object types"}


class RulesAdmin(ConsoleAdmin):
    """The three lists are the tabs of one section."""

    change_list_template = "rules/changelist.html"
    search_fields = ["name", "description"]
    # For the heading of an object's pages: label, page and the permission's verb.
    buttons: ClassVar[list[tuple[str, str, str]]] = []

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        tabs = [Crumb(t, reverse(f"admin:jobs_{name}_changelist")) for name, t in _SECTIONS.items()]
        return super().changelist_view(request, {"sections": tabs})

    def links(self, request: HttpRequest, subject: Any) -> list[Crumb]:
        model = self.opts.model_name
        return [
            Crumb(label, reverse(f"admin:jobs_{model}_{page}", args=[subject.pk]))
            for label, page, verb in self.buttons
            if request.user.has_perm(f"jobs.{verb}_{model}")
        ]


@admin.register(RuleSet)
class RuleSetAdmin(RulesAdmin):
    list_display = ["name", "size", "used_by", "description"]
    pages = [
        ("add/", "add", rule_sets.Add),
        ("import/", "import", rule_sets.Import),
        ("<int:pk>/change/", "change", rule_sets.Routes),
        ("<int:pk>/history/", "history", rule_sets.History),
        ("<int:pk>/edit/", "edit", rule_sets.Edit),
        ("<int:pk>/export/", "export", rule_sets.Export),
        ("<int:pk>/copy/", "copy", rule_sets.Copy),
        ("<int:pk>/delete/", "delete", rule_sets.Delete),
        ("<int:pk>/route/", "route", routes.Edit),
        ("<int:pk>/route/add/", "add_route", routes.Add),
        ("<int:pk>/route/arrange/", "arrange", routes.Arrange),
        ("<int:pk>/route/delete/", "delete_route", routes.Delete),
        ("<int:pk>/route/clause/", "clause", previews.Clause),
        ("<int:pk>/route/samples/", "matches", previews.Matches),
        ("<int:pk>/route/preview/", "preview", previews.Preview),
        ("<int:pk>/route/generate/", "generate", previews.Generate),
        ("<int:pk>/lists/", "lists", lists.Locals),
        ("<int:pk>/list/", "list", lists.EditLocal),
        ("<int:pk>/list/add/", "add_list", lists.AddLocal),
        ("<int:pk>/list/missing/", "missing", lists.Missing),
        ("<int:pk>/list/delete/", "delete_list", lists.DeleteLocal),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[RuleSet]:
        jobs = Prefetch("jobs", Job.objects.only("name", "rules"))
        return super().get_queryset(request).defer("mapping_lists").prefetch_related(jobs)

    @admin.display(description="Routes")
    def size(self, rule_set: RuleSet) -> str:
        return number(len(rule_set.routes))

    def used_by(self, rule_set: RuleSet) -> str:
        return ", ".join(job.name for job in rule_set.jobs.all())


@admin.register(MappingList)
class MappingListAdmin(RulesAdmin):
    list_display = ["name", "size", "matching", "description"]
    buttons = [("Delete", "delete", "delete")]
    pages = [
        ("add/", "add", lists.Add),
        ("read/", "read", lists.Read),
        ("missing/", "missing", lists.Missing),
        ("<int:pk>/change/", "change", lists.Edit),
        ("<int:pk>/history/", "history", ModelHistory),
        ("<int:pk>/delete/", "delete", lists.Delete),
    ]

    @admin.display(description="Entries")
    def size(self, mappings: MappingList) -> str:
        return number(len(mappings.entries))

    def matching(self, mappings: MappingList) -> str:
        return lists.matching(mappings)


@admin.register(ObjectType)
class ObjectTypeAdmin(RulesAdmin):
    list_display = ["name", "size", "description"]
    buttons = [("Export CSV", "export", "view"), ("Delete", "delete", "delete")]
    pages = [
        ("add/", "add", types.Add),
        ("read/", "read", types.Read),
        ("describe/", "describe", types.Describe),
        ("<int:pk>/change/", "change", types.Edit),
        ("<int:pk>/history/", "history", ModelHistory),
        ("<int:pk>/export/", "export", types.Export),
        ("<int:pk>/delete/", "delete", types.Delete),
    ]

    @admin.display(description="Attributes")
    def size(self, kind: ObjectType) -> str:
        return number(len(kind.attributes))
