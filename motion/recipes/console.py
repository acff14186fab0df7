"""The recipes' pages. None sends back what was typed for creating, since it may hold a secret."""

from functools import cached_property
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header

from audit.commands import printable
from audit.console.pages import Crumb, Page
from audit.errors import Refused
from audit.yaml_documents import Fault
from motion.recipes import filling
from motion.recipes.creating import create
from motion.recipes.forms import TextForm, ValuesForm
from motion.recipes.recipe import Recipe, recipes


class Recipes(Page):
    template_name = "recipes/recipes.html"
    title = "Recipes"

    def context(self) -> dict[str, Any]:
        return {"recipes": recipes().values()}


class RecipePage(Page):
    @cached_property
    def recipe(self) -> Recipe:
        if recipe := recipes().get(self.kwargs["recipe"]):
            return recipe
        raise Http404

    def crumbs(self) -> list[Crumb]:
        return [*super().crumbs(), Crumb("Recipes", self.url("recipes")), Crumb(self.recipe.title)]

    def sent(self, *, complete: bool = False) -> TextForm | ValuesForm:
        data = self.request.POST
        return (
            TextForm(data) if "text" in data else ValuesForm(self.recipe, data, complete=complete)
        )

    def file(self) -> str:
        """The recipe, with whatever the request has changed in it."""
        if self.request.method != "POST":
            return self.recipe.as_file()
        form = self.sent()
        for name, errors in form.errors.items():
            raise Refused(f"{form[name].label}: {errors[0]}")
        if isinstance(form, ValuesForm):
            return filling.as_file(self.recipe, form.values())
        return filling.without_secrets(form.cleaned_data["text"], self.recipe.file_name)


class Fill(RecipePage):
    template_name = "recipes/values.html"

    def context(self) -> dict[str, Any]:
        return {"recipe": self.recipe, "form": ValuesForm(self.recipe)}


class Text(RecipePage):
    template_name = "recipes/text.html"
    post = Page.get

    def context(self) -> dict[str, Any]:
        form = TextForm(initial={"text": self.file()}, label_suffix="")
        return {"recipe": self.recipe, "form": form}


class Download(RecipePage):
    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        disposition = str(content_disposition_header(True, self.recipe.file_name))
        return HttpResponse(
            self.file(), "application/octet-stream", headers={"Content-Disposition": disposition}
        )

    post = get


class Create(RecipePage):
    """Answers htmx with the faults alone, so the form stays as it was typed."""

    http_method_names = ["post"]
    permission = "add"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = self.sent(complete=True)
        if not form.is_valid():
            return self.render("recipes/faults.html", form=form)
        if isinstance(form, ValuesForm):
            text = filling.filled(self.recipe, form.values())
        else:
            text = form.cleaned_data["text"]
        try:
            applied, warnings = create(filling.read(text, self.recipe.file_name), request)
        except Fault as fault:
            key = filling.blank_at(self.recipe, fault) if isinstance(form, ValuesForm) else None
            form.add_error(key, printable(fault.reason if key else str(fault)))
            return self.render("recipes/faults.html", form=form, line=fault.line)
        made = [each.instance for each in applied if each.outcome == "created"]
        names = ", ".join(f"{each._meta.verbose_name} {each.name}" for each in made) or "nothing"
        jobs = [each.instance for each in applied if each.section == "jobs"]
        advice = " Plan shows what the job would do, and writes nothing." if jobs else ""
        messages.success(request, f"Created {names}.{advice}")
        for warning in warnings:
            messages.warning(request, printable(warning))
        to = self.url("change", jobs[0].pk) if jobs else self.url("changelist")
        return HttpResponse(headers={"HX-Redirect": to})
