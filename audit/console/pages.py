"""The bases of console pages. Each asks for a permission, and shows a refusal as its message."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst
from django.views import View
from unfold.admin import ModelAdmin

from audit import sampling
from audit.commands import printable
from audit.errors import Refused


class Crumb(NamedTuple):
    title: str
    link: str = ""


class ConsoleAdmin(ModelAdmin):
    """Django's list of a model, and in place of its other views, `pages` by route and name."""

    pages: ClassVar[list[tuple[str, str, type["Page"]]]] = []
    actions: Any = None
    list_filter_submit = True
    list_per_page = 50

    def get_urls(self) -> list[URLPattern]:
        views = {name: (route, page.as_view(admin=self)) for route, name, page in self.pages}
        views.setdefault("changelist", ("", self.changelist_view))
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        return [
            path(route, self.admin_site.admin_view(view), name=f"{prefix}_{name}")
            for name, (route, view) in views.items()
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return any(name == "add" for _, name, _ in self.pages) and super().has_add_permission(
            request
        )


class Page(View):
    admin: Any = None
    template_name = ""
    title = ""
    # A verb for the admin's own model, or a whole permission such as `jobs.add_execution`.
    permission = "view"
    # Labels by page name, for the pages of one object.
    tabs: ClassVar[dict[str, str]] = {}

    def dispatch(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponseBase:
        opts, permission = self.admin.opts, self.permission
        if "." not in permission:
            permission = f"{opts.app_label}.{permission}_{opts.model_name}"
        if not request.user.has_perm(permission):
            raise PermissionDenied
        try:
            return super().dispatch(request, *arguments, **options)
        except Refused as refusal:
            return self.refused(str(refusal))

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return self.render(**self.context())

    def context(self) -> dict[str, Any]:
        return {}

    def refused(self, message: str) -> HttpResponseBase:
        if "HX-Request" in self.request.headers:
            return self.render("console/notice.html", kind="bad", text=message)
        response = self.render("console/refused.html", text=message)
        response.status_code = 400
        return response

    @cached_property
    def object(self) -> Any:
        return get_object_or_404(self.admin.model, pk=self.kwargs["pk"])

    def url(self, name: str, *arguments: Any) -> str:
        return reverse(
            f"admin:{self.admin.opts.app_label}_{self.admin.opts.model_name}_{name}", args=arguments
        )

    def crumbs(self) -> list[Crumb]:
        crumbs = [Crumb(capfirst(str(self.admin.opts.verbose_name_plural)), self.url("changelist"))]
        if "pk" in self.kwargs:
            crumbs.append(Crumb(str(self.object), self.url("change", self.object.pk)))
        return [*crumbs, Crumb(self.title)] if self.title else crumbs

    def render(self, template_name: str = "", /, **context: Any) -> HttpResponse:
        crumbs = self.crumbs()
        self.request.crumbs = crumbs  # type: ignore[attr-defined]
        if "pk" in self.kwargs:
            context["subject"] = self.object
            context["tabs"] = [Crumb(t, self.url(n, self.object.pk)) for n, t in self.tabs.items()]
        context = (
            self.admin.admin_site.each_context(self.request) | {"title": crumbs[-1].title} | context
        )
        text = render_to_string(template_name or self.template_name, context, self.request)
        # A file name that is not UTF-8 is shown with escapes.
        return HttpResponse(text.encode(errors="backslashreplace"))

    def succeed(self, message: str, to: str) -> HttpResponse:
        messages.success(self.request, printable(message))
        return redirect(to)


class PatientPage(Page):
    """Its content takes every item to work out. Where they are many, it is fetched afterwards."""

    waiting = "Working out what would follow…"
    # How many items that takes, roughly and without counting them.
    items_to_read: Callable[..., int]

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if request.GET.keys() & {"all", "export"} or not sampling.is_many(self.items_to_read()):
            return super().get(request, **options)
        return self.render("console/patient.html", waiting=self.waiting)

    def refused(self, message: str) -> HttpResponseBase:
        if "HX-Request" in self.request.headers:
            return self.render("console/refused.html", text=message)
        return super().refused(message)


class Action(Page):
    """A button. `act` does the work and leads on; a refusal leads back to the object's page."""

    http_method_names = ["post"]
    permission = "change"
    act: Callable[..., HttpResponseBase]

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return self.act()

    def refused(self, message: str) -> HttpResponseBase:
        messages.error(self.request, printable(message))
        return redirect(self.back())

    def back(self) -> str:
        return self.url("change", self.kwargs["pk"])


class Confirmation(Action):
    """An action that first says what will follow."""

    http_method_names = ["get", "post"]
    template_name = "console/confirm.html"
    consequences: Callable[..., list[str]]

    def context(self) -> dict[str, Any]:
        return {"consequences": self.consequences(), "verb": self.title, "back": self.back()}
