import json
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from audit.console.pages import Action, Crumb, Page
from audit.errors import Refused
from connectors import browsing
from connectors.bodies import check_syntax
from connectors.console.catalogs import described
from connectors.item import Body
from jobs import explaining
from jobs.comparing.showing import side_by_side
from jobs.console.drawing import draw
from jobs.console.forms import BodyForm
from jobs.console.standing import can_resolve
from jobs.models import Execution
from jobs.resolving import RESOLVABLE
from jobs.workbench import corrections, excluding
from jobs.workbench.changing import is_open


class ToExecutions(Page):
    """Job items are listed by execution."""

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return redirect("admin:jobs_execution_changelist")


class ItemPage(Page):
    @property
    def tabs(self) -> dict[str, str]:  # type: ignore[override]
        # What leaves the target, or is put back there, was neither selected nor transformed.
        if self.object.removal or self.object.execution.type == Execution.Type.UNDO:
            return {"change": "Properties"}
        return {
            "change": "Properties",
            "attributes": "Attributes",
            "why": "Why it came in",
            "body": "Body",
        }

    def crumbs(self) -> list[Crumb]:
        execution = self.object.execution
        return [
            Crumb("Executions", reverse("admin:jobs_execution_changelist")),
            Crumb(str(execution), reverse("admin:jobs_execution_items", args=[execution.pk])),
            Crumb(self.object.name),
        ]

    def context(self) -> dict[str, Any]:
        item = self.object
        may_change = self.request.user.has_perm("jobs.change_jobitem")
        open = may_change and is_open(item.execution) and not item.removal
        can_correct = open and item.status in corrections.UNWRITTEN
        return {
            "can_correct": can_correct,
            "can_edit": can_correct
            and bool(item.reshaped or not item.execution.frozen.get("rules")),
            "can_resolve": may_change and can_resolve(item.execution) and item.status in RESOLVABLE,
            "can_exclude": open and item.status in item.UNWRITTEN,
            "can_include": open and item.status == item.Status.EXCLUDED,
        }


class Properties(ItemPage):
    template_name = "jobs/item_properties.html"

    def context(self) -> dict[str, Any]:
        item = self.object
        facts = described(corrections.scanned(item), corrections.opened(item))
        checksums = json.loads(item.checksums or "{}").items()
        facts |= {"checksums": checksums, "differences": side_by_side(item)}
        return super().context() | facts | {"download": self.url("attachment", item.pk)}


class Why(ItemPage):
    template_name = "jobs/item_why.html"

    def context(self) -> dict[str, Any]:
        item, scanned = self.object, corrections.scanned(self.object)
        path = explaining.path_from_root(item)
        references = explaining.references(item, scanned)
        return super().context() | {
            "path": zip(path, [None, *(step.catalog_item_id for step in path)], strict=False),
            "references": references,
            "unlisted": len(scanned.references) - len(references),
            "graph": draw(explaining.referrers(item), references),
        }


class BodyTab(ItemPage):
    template_name = "jobs/item_body.html"

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        try:
            body = corrections.body_of(self.object)
        except Refused as refusal:
            return self.render(fault=str(refusal), **self.context())
        if "download" in request.GET:
            return HttpResponse(
                body.text.encode(errors="surrogateescape"),
                content_type="application/octet-stream",
                headers={"Content-Disposition": f'attachment; filename="body.{body.format}"'},
            )
        return self.show(body, BodyForm(initial={"body": body.text}))

    def show(self, body: Body, form: BodyForm) -> HttpResponseBase:
        edited = corrections.edited_body(self.object) is not None
        return self.render(body=body, form=form, edited=edited, **self.context())


class EditBody(BodyTab):
    http_method_names = ["post"]
    permission = "change"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = BodyForm(request.POST)
        if "HX-Request" in request.headers:
            format: Any = request.POST.get("format")
            check_syntax(Body(format, request.POST.get("body", "")))
            return self.render("console/notice.html", kind="good", text="The syntax is fine.")
        body = corrections.body_of(self.object)
        if form.is_valid():
            text = form.cleaned_data["body"]
            try:
                # The browser has made all line ends alike, so give the body back its own.
                corrections.edit_body(
                    self.object, text.replace("\n", "\r\n") if "\r\n" in body.text else text
                )
            except Refused as refusal:
                form.add_error("body", str(refusal))
            else:
                return self.succeed(
                    "The job will write the edited body.", self.url("body", self.object.pk)
                )
        return self.show(body, form)


class RestoreBody(Action):
    def act(self) -> HttpResponseBase:
        corrections.restore_body(self.object)
        return self.succeed("The source's body is restored.", self.url("body", self.object.pk))


class Exclude(Action):
    def act(self) -> HttpResponseBase:
        excluding.exclude(self.object)
        return self.succeed("The item is excluded, also from later executions.", self.back())


class Include(Action):
    def act(self) -> HttpResponseBase:
        excluding.include(self.object)
        return self.succeed("The item is included again.", self.back())


class Attachment(ItemPage):
    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return browsing.download(corrections.opened(self.object), request.GET.get("name", ""))
