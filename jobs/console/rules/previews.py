"""What the route editor asks about a route that is still being written."""

from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import Any

from django.db.models import Q

from audit.errors import Refused
from connectors.clauses import building
from connectors.item import COLUMNS, Item
from connectors.text import escape, unescape
from jobs.authoring import generating
from jobs.authoring.checking import Located
from jobs.authoring.fields import RouteSerializer
from jobs.authoring.sources import require_sources, taking
from jobs.authoring.trying import Sample, Tried, catalog_of, try_route
from jobs.console.rules.drafts import Question, refusing_invalid
from jobs.console.rules.notes import as_shown, note, note_of, quick_findings
from jobs.console.rules.routes import rules_in, with_clause
from jobs.rules.definitions import Route
from jobs.rules.reshaping import TYPE
from jobs.rules.rule import name_in_rule
from jobs.run.preflight import check_clause

_IDS_A_PAGE = 20


class RouteQuestion(Question):
    """A viewer gets answers about the stored route alone, since a draft can query databases."""

    @cached_property
    def index(self) -> int:
        names = [route["name"] for route in self.object.routes]
        name = self.request.GET.get("name")
        return names.index(name) if name in names else len(names)

    @cached_property
    def draft(self) -> dict[str, Any]:
        if self.editable:
            return self.sent("draft", dict)
        if self.index == len(self.object.routes):
            raise Refused("This route has been renamed or deleted.")
        return self.object.routes[self.index]

    def route(self, **replaced: Any) -> dict[str, Any]:
        """As it would be stored, with only the rules in `replaced`."""
        route = with_clause(self.draft | {"attributes": []} | replaced)
        with refusing_invalid():
            return {"name": ""} | RouteSerializer().run_validation(route)


class Clause(RouteQuestion):
    """The clause both as text and, if they can say it, as rows."""

    permission = "change"

    def answer(self) -> dict[str, Any]:
        when = with_clause(self.draft)["when"]
        return {"when": when, "conditions": building.rows_of(when)}


class Matches(RouteQuestion):
    """How many items the clause matches, and the ids of the samples around `position`."""

    def answer(self) -> dict[str, Any]:
        route = Route("", when=with_clause(self.draft)["when"])
        if route.when.strip():
            check_clause(route.when, None)
        try:
            catalog = catalog_of(self.object)
        except Refused:
            return {"when": route.when} | note("quiet", "Counting needs a source that was scanned.")
        if route.when.strip():
            check_clause(route.when, catalog.description)
        earlier = [Route(**each) for each in self.object.routes[: self.index]]
        with taking(route, [], catalog) as items:
            matched, samples = items.count(), self._samples(items)
        left = matched
        if earlier:
            with taking(route, earlier, catalog) as items:
                if left := items.count():
                    samples = self._samples(items)
        text = f"{matched:,} {'item matches' if matched == 1 else 'items match'}."
        if left < matched:
            text += f" Earlier routes take {matched - left:,}, which leaves {left:,}."
        return {"when": route.when} | note("good" if left else "warn", text) | samples

    def _samples(self, items: Any) -> dict[str, Any]:
        if search := escape(self.request.POST.get("search", "").strip()[:1000]):
            items = items.filter(Q(name__icontains=search) | Q(systemid__icontains=search))
        found = items.count()
        offset = max(0, min(self.sent("position", int), found)) // _IDS_A_PAGE * _IDS_A_PAGE
        ids = items.values_list("systemid", flat=True)[offset : offset + _IDS_A_PAGE]
        return {"found": found, "offset": offset, "ids": list(map(unescape, ids))}


class Preview(RouteQuestion):
    """For each row of the editor: its steps' results on one sample, and what is wrong with it."""

    def answer(self) -> dict[str, Any]:
        rows = self._rows()
        rules = [(name, spec) for name, spec, _ in rows if spec]
        # `Matches` judges the clause, so that half of one does not blank the results.
        route = self.route(attributes=rules, conditions=None, when="")
        found = self._findings(route)
        notes = [note_of(each) for each in found if not each.attribute and each.key != "type_rule"]
        sample, renditions = None, []
        try:
            sample = self._sample(route)
            if sample and self.request.POST.get("renditions") == "true":
                renditions = self._attachment_names(sample.item)
        except Refused as refusal:
            notes.append(note("warn", str(refusal)))
        tried = dict(sample.attributes) if sample else {}
        results = [
            _result(tried.pop(name, None), [f for f in found if f.attribute == name], lack)
            for name, _, lack in rows
        ]
        kind = _result(tried.pop(TYPE, None), [f for f in found if f.key == "type_rule"])
        notes += [
            note("bad", f"This sample fails on {name}: {each.fault}")
            for name, each in tried.items()
            # A required attribute without a rule has its warning already.
            if each.fault and not any(repr(name) in other.message for other in found)
        ]
        return {
            "rules": results,
            "type": kind,
            "notes": notes,
            "errors": sum(each.level == "error" for each in found),
            "warnings": sum(each.level == "warning" for each in found),
            "sample": sample and _described(sample.item),
            "renditions": renditions,
        }

    def _rows(self) -> list[tuple[str, Any, str]]:
        """Name, rule and what the row still lacks. A stand-in name lets a nameless rule run."""
        rows, seen = [], set()
        for number, (name, spec) in enumerate(rules_in(self.draft), 1):
            lack = ""
            if not name or name.casefold() in seen:
                lack = "Another rule has this name." if name else "Name the target attribute."
                name = f"(row {number})"
            elif not spec:
                lack = "It has no rule yet."
            seen.add(name.casefold())
            rows.append((name, spec, lack))
        return rows

    def _findings(self, route: dict[str, Any]) -> list[Located]:
        alone = deepcopy(self.object)
        with suppress(Refused):
            route = route | {"when": with_clause(self.draft)["when"]}
        alone.routes = [route]
        return [each for each in quick_findings(alone) if each.key != "when"]

    def _sample(self, route: dict[str, Any]) -> Sample | None:
        ids = [each for each in self.sent("item", list) if isinstance(each, str)][:1]
        return try_route(self.object, route, ids)[0] if ids else None

    def _attachment_names(self, item: Item) -> list[str]:
        source = require_sources(self.object)[0]
        return [attachment.name for attachment in source.read(item, source.catalog()).attachments]


def _result(tried: Tried | None, found: list[Located], lack: str = "") -> dict[str, Any]:
    notes = [note("warn", lack)] if lack else []
    notes += [note_of(each) for each in found if not lack or each.level == "error"]
    steps = [
        {
            "text": step.error or as_shown(step.value),
            "failed": bool(step.error),
            "empty": step.value in (None, "", []),
        }
        for step in (tried.steps if tried else ())
    ]
    told = any(step["failed"] for step in steps) or any(each.level == "error" for each in found)
    if tried and tried.fault and not told:
        notes.append(note("bad", f"This sample fails: {tried.fault}"))
    elif tried and steps and not told and tried.value:
        written = as_shown(tried.value)
        notes += [note("quiet", f"The target gets {written}")] * (written != steps[-1]["text"])
    return {"steps": steps, "notes": notes}


def _described(item: Item) -> dict[str, Any]:
    values = [(name, name_in_rule(name), item.attributes[name]) for name in sorted(item.attributes)]
    values += [(n, n, value) for n, field in COLUMNS.items() if (value := getattr(item, field))]
    return {
        "name": item.name,
        "values": [{"name": n, "rule": rule, "text": as_shown(value)} for n, rule, value in values],
    }


class Generate(RouteQuestion):
    """All the rules that it could add. The editor keeps those that the user has written."""

    permission = "change"

    def answer(self) -> dict[str, Any]:
        associating = self.request.POST.get("how") == "associate"
        generate = generating.associate if associating else generating.one_to_one
        return {"attributes": generate(self.route(), catalog_of(self.object)).get("attributes", [])}
