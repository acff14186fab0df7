"""The bases of the editors, which hold a draft in the browser and talk to the server in JSON."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.http import content_disposition_header
from django.utils.text import capfirst, slugify
from rest_framework.serializers import ValidationError

from audit import limits
from audit.console.pages import Page
from audit.console.views import HistoryTab
from audit.errors import Refused
from audit.serializers import ConfigurationSerializer, first_error


class Stale(Refused):
    """What the user started from is not what is stored any more."""

    def __init__(self, noun: str) -> None:
        super().__init__(
            f"Someone has changed or deleted this {noun} since you opened the page, so nothing was "
            "saved. Open it in another tab to compare."
        )


def version_of(part: Any) -> str:
    return hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def unchanged(subject: Any) -> Iterator[None]:
    """Lock its row, which must still be as it was read. Checks can be slow, so they come before."""
    with transaction.atomic():
        if subject is not None:
            stored = type(subject).objects.select_for_update().filter(pk=subject.pk).first()
            if stored is None or model_to_dict(stored) != model_to_dict(subject):
                raise Refused(f"Someone else saved {subject} at this very moment. Try again.")
        yield


@contextmanager
def refusing_invalid(skipped: int = 0) -> Iterator[None]:
    """A serializer's first error as a refusal. `skipped` keys of its place go without saying."""
    try:
        yield
    except ValidationError as error:
        path, message = first_error(error.detail)
        place = [f"number {key + 1}" if isinstance(key, int) else key or "no name" for key in path]
        where = capfirst(", ".join(place[skipped:]))
        raise Refused(f"{where}: {message}" if where else message) from None


def download(name: str, extension: str, text: str, content_type: str) -> HttpResponse:
    file_name = f"{slugify(name, allow_unicode=True) or 'export'}.{extension}"
    headers = {"Content-Disposition": str(content_disposition_header(True, file_name))}
    return HttpResponse(text, f"{content_type}; charset=utf-8", headers=headers)


def uploaded(request: HttpRequest) -> tuple[bytes, str]:
    file: Any = request.FILES.get("file")
    if file is None:
        raise Refused("Choose a file.")
    if file.size > limits.FILE_BYTES:
        raise Refused(
            f"{file.name} can be {limits.megabytes(limits.FILE_BYTES)} at most. Split it."
        )
    return file.read(), file.name


def reading_options(request: HttpRequest) -> dict[str, Any]:
    return {name: request.POST.get(name, "") for name in ("sheet", "encoding", "separator")}


class DraftPage(Page):
    @cached_property
    def editable(self) -> bool:
        return self.request.user.has_perm(f"jobs.change_{self.admin.opts.model_name}")

    def sent(self, name: str, kind: type) -> Any:
        try:
            value = json.loads(self.request.POST.get(name, ""))
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, kind):
            raise Refused(f"The page sent no {name} that can be read. Reload it.")
        return value


class Question(DraftPage):
    """What an editor asks while the user works. It changes nothing."""

    http_method_names = ["post"]
    answer: Callable[..., dict[str, Any]]

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return JsonResponse(self.answer())

    def refused(self, message: str) -> HttpResponseBase:
        return JsonResponse({"error": message})


class Editor(DraftPage):
    """Shows anyone the stored thing, and saves the draft of those who may change it."""

    # Names its template, its script and its Alpine component.
    editor: ClassVar[str]
    noun: ClassVar[str]
    # What the script starts from: at least `version` and `urls`.
    state: Callable[..., dict[str, Any]]
    # Takes the draft, and gives the name that it was saved under and the page to go on to.
    save: Callable[..., tuple[str, str]]
    back: Callable[..., str]

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return self.render(
            f"rules/{self.editor}.html",
            state=self.state() | {"editable": self.editable},
            editor=self.editor,
            noun=self.noun,
            back=self.back(),
            **self.context(),
        )

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if not self.editable:
            raise PermissionDenied
        try:
            name, to = self.save(self.sent("draft", dict))
        except Refused as refusal:
            return JsonResponse({"error": str(refusal), "stale": isinstance(refusal, Stale)})
        messages.success(request, f"Saved {name}.")
        return JsonResponse({"to": to})

    def require_version(self, stored: Any) -> None:
        if self.request.POST.get("version") != version_of(stored):
            raise Stale(self.noun)


class ModelEditor(Editor):
    """Of a global mapping list or an object type, which it adds where its route names none."""

    serializer_class: ClassVar[type[ConfigurationSerializer]]
    tabs = {"change": "Definition", "history": "History"}

    @cached_property
    def instance(self) -> Any:
        return self.object if "pk" in self.kwargs else None

    def stored(self) -> dict[str, Any]:
        return model_to_dict(self.instance or self.admin.model(), exclude=["id"])

    def back(self) -> str:
        return self.url("changelist")

    def context(self) -> dict[str, Any]:
        return {"links": self.admin.links(self.request, self.instance)} if self.instance else {}

    def save(self, draft: dict[str, Any]) -> tuple[str, str]:
        if self.instance:
            self.require_version(self.stored())
        serializer = self.serializer_class(self.instance, draft)
        with refusing_invalid():
            serializer.is_valid(raise_exception=True)
        with unchanged(self.instance):
            saved = serializer.save()
        return saved.name, self.url("change", saved.pk)


class ModelHistory(HistoryTab):
    frame = "rules/frame.html"
    tabs = ModelEditor.tabs

    def context(self) -> dict[str, Any]:
        return super().context() | {"links": self.admin.links(self.request, self.object)}
