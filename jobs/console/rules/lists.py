"""One editor for global mapping lists and for those that belong to a rule set."""

from collections import Counter
from dataclasses import asdict
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponseBase
from django.urls import reverse

from audit.console.deletion import Deletion
from audit.console.pages import Confirmation, Crumb
from audit.errors import Refused, did_you_mean
from connectors.item import HIDDEN
from jobs.authoring import lists, operations
from jobs.authoring.files import counted
from jobs.authoring.missing import count_missing
from jobs.authoring.serializers import (
    LocalListSerializer,
    MappingListSerializer,
    RuleSetSerializer,
)
from jobs.authoring.sources import sources_of
from jobs.console.rules.drafts import (
    Editor,
    ModelEditor,
    Question,
    reading_options,
    refusing_invalid,
    unchanged,
    uploaded,
    version_of,
)
from jobs.console.rules.rule_sets import RuleSetPage
from jobs.models import MappingList, RuleSet
from jobs.rules.definitions import Mappings

_VALUES_SHOWN = 5000


def matching(mappings: Mappings | MappingList) -> str:
    parts = [
        "Exact" if mappings.exact else "Contains",
        "case-sensitive" if mappings.case_sensitive else "any case",
        "a missing key is an error" if mappings.missing_is_error else "",
    ]
    return ", ".join(filter(None, parts))


def _urls(add: str, missing: str) -> dict[str, str]:
    return {"add": add, "missing": missing, "read": reverse("admin:jobs_mappinglist_read")}


class Edit(ModelEditor):
    editor, noun = "list", "list"
    serializer_class = MappingListSerializer

    def state(self) -> dict[str, Any]:
        query = urlencode({"name": self.instance.name if self.instance else ""})
        urls = _urls(self.url("add"), f"{self.url('missing')}?{query}")
        return {"list": self.stored(), "version": version_of(self.stored()), "urls": urls}


class Add(Edit):
    title = "New mapping list"
    permission = "add"


class Delete(Deletion):
    operation = staticmethod(operations.delete)

    def consequences(self) -> list[str]:
        operations.require_unused(self.object)
        return [f"The mapping list {self.object} is deleted. No rule names it."]


class Read(Question):
    """The entries in a file, or in pasted cells."""

    permission = "change"

    def answer(self) -> dict[str, Any]:
        header = self.request.POST.get("header") == "true" or None
        entries = lists.read_entries(
            *uploaded(self.request), header=header, **reading_options(self.request)
        )
        return {"entries": entries, "note": entries.note}


class Missing(Question):
    """The source's values that have no entry in the draft of a list, global or local."""

    def answer(self) -> dict[str, Any]:
        name = self.request.GET.get("name", "")
        users = [self.object] if "pk" in self.kwargs else operations.users_of(name)
        if not name or not users:
            raise Refused("No rule uses this list yet. Save it, and name it in MapValue.")
        if self.editable:
            with refusing_invalid():
                draft = LocalListSerializer().run_validation(_mappings(self.sent("draft", dict)))
            for user in users:
                user.mapping_lists[name] = draft
        counts: Counter[str] = Counter()
        for user in [user for user in users if sources_of(user)] or users:
            counts |= count_missing(name, user)
        hidden = counts.pop(HIDDEN, 0)
        text = "Every value that rules look up has an entry."
        if counts:
            text = f"{counted(len(counts), 'value has', 'values have')} no entry. "
            text += "Those that you fill in become entries."
        if len(counts) > _VALUES_SHOWN:
            text += f" These are the {_VALUES_SHOWN:,} most frequent."
        if hidden:
            text += f" Not counted are the sensitive values of {counted(hidden, 'item')}."
        return {"values": counts.most_common(_VALUES_SHOWN), "text": text}


def _mappings(draft: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in draft.items() if key not in ("name", "description")}


def _stored(rule_set: RuleSet, name: str) -> dict[str, Any]:
    if name not in rule_set.mapping_lists:
        raise Refused(f"Unknown list {name!r}. {did_you_mean(name, rule_set.mapping_lists)}")
    return rule_set.mapping_lists[name]


def _replace(rule_set: RuleSet, old: str, new: dict[str, Any]) -> None:
    kept = {name: each for name, each in rule_set.mapping_lists.items() if name != old}
    for name in new.keys() & kept.keys():
        raise Refused(f"Another local list is called {name!r}. Give each its own name.")
    serializer = RuleSetSerializer(rule_set, {"mapping_lists": kept | new}, partial=True)
    with refusing_invalid():
        serializer.is_valid(raise_exception=True)
    with unchanged(rule_set):
        serializer.save()


class Locals(RuleSetPage):
    template_name = "rules/local_lists.html"

    def context(self) -> dict[str, Any]:
        hidden = set(MappingList.objects.values_list("name", flat=True))
        own = {name: Mappings(**each) for name, each in sorted(self.object.mapping_lists.items())}
        return {"lists": [(n, matching(m), len(m.entries), n in hidden) for n, m in own.items()]}


class EditLocal(Editor):
    editor, noun = "list", "list"

    @cached_property
    def name(self) -> str:
        return self.request.GET.get("name", "")

    def stored(self) -> dict[str, Any]:
        return _stored(self.object, self.name)

    def crumbs(self) -> list[Crumb]:
        return [*super().crumbs(), Crumb(self.name)] if self.name else super().crumbs()

    def back(self) -> str:
        return self.url("lists", self.object.pk)

    def _link(self, page: str) -> str:
        return f"{self.url(page, self.object.pk)}?{urlencode({'name': self.name})}"

    def state(self) -> dict[str, Any]:
        return {
            "list": {"name": self.name} | asdict(Mappings(**self.stored())),
            "version": version_of(self.stored()),
            "urls": _urls(self.url("add_list", self.object.pk), self._link("missing")),
        }

    def context(self) -> dict[str, Any]:
        return {"delete": self.name and self._link("delete_list")}

    def save(self, draft: dict[str, Any]) -> tuple[str, str]:
        if self.name:
            self.require_version(self.object.mapping_lists.get(self.name))
        if not (name := str(draft.get("name", "")).strip()):
            raise Refused("Give the list a name.")
        _replace(self.object, self.name, {name: _mappings(draft)})
        return name, self.back()


class AddLocal(EditLocal):
    title = "New local list"
    permission = "change"
    name = ""

    def stored(self) -> dict[str, Any]:
        return {}


class DeleteLocal(Confirmation):
    title = "Delete the list"

    def back(self) -> str:
        return self.url("lists", self.kwargs["pk"])

    def _name(self) -> str:
        _stored(self.object, name := self.request.GET.get("name", ""))
        return name

    def consequences(self) -> list[str]:
        lines = [f"The local list {self._name()} is deleted."]
        if MappingList.objects.filter(name=self._name()).exists():
            lines.append("Rules that name it then use the global list of that name.")
        return lines

    def act(self) -> HttpResponseBase:
        _replace(self.object, name := self._name(), {})
        return self.succeed(f"Deleted {name}.", self.back())
