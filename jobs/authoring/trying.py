"""Take sample items down a route, as a run would, and write nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from audit.errors import Refused
from connectors.description import Description
from connectors.item import Item
from connectors.models import Catalog, Connector
from connectors.text import index_key
from connectors.values import Value
from jobs import rulebooks
from jobs.authoring.sources import require_sources, sources_of, taking
from jobs.models import MappingList, RuleSet
from jobs.rules.context import Subject
from jobs.rules.definitions import Route, Rulebook, RuleSpec
from jobs.rules.reshaping import TYPE, Reshaper
from jobs.rules.rule import Rule, StepResult

MOST_SAMPLES = 50


class Tried(NamedTuple):
    # Empty for an attribute without a rule that can run.
    steps: list[StepResult]
    # As the target would get it.
    value: Value
    fault: str


class Sample(NamedTuple):
    # As the catalog holds it.
    item: Item
    type: str
    categories: list[str]
    # By target attribute. The type's rule is under `TYPE`.
    attributes: dict[str, Tried]


def source_of(rule_set: RuleSet) -> Connector | None:
    return next((source.connector for source in sources_of(rule_set)), None)


def catalog_of(rule_set: RuleSet) -> Catalog:
    return require_sources(rule_set)[0].catalog()


def try_route(
    rule_set: RuleSet,
    route: dict[str, Any],
    item_ids: Sequence[str] = (),
    count: int = 3,
    index: int | None = None,
) -> list[Sample]:
    """On the items named, or else on the first that would take it. Sensitive values are hidden.

    The route need not be saved or sound. It stands at `index`, or where one has its name, or last.
    """
    source = require_sources(rule_set)[0]
    catalog = source.catalog()
    tried = Route(**{"name": ""} | route | {"enabled": True})
    if index is None:
        index = next((n for n, r in enumerate(rule_set.routes) if r["name"] == tried.name), None)
    if item_ids:
        items = [_item(catalog, item_id) for item_id in item_ids[:MOST_SAMPLES]]
    else:
        earlier = [Route(**each) for each in rule_set.routes[:index]]
        with taking(tried, earlier, catalog) as rows:
            items = [row.item for row in rows[: min(count, MOST_SAMPLES)]]

    description = catalog.description
    specs = dict(tried.attributes) | ({TYPE: tried.type_rule} if tried.type_rule else {})
    lists = [*rule_set.mapping_lists, *MappingList.objects.values_list("name", flat=True)]
    unsound = {n: fault for n, spec in specs.items() if (fault := _fault(spec, description, lists))}
    sound = {name: spec for name, spec in specs.items() if name not in unsound}
    book = _book(rule_set, tried, sound)
    sensitive = source.connector.sensitive_in(description)
    samples = []
    with rulebooks.environment(book, source.connector) as environment:
        reshaper = Reshaper(book, environment, sensitive)
        for number, item in enumerate(items, 1):
            full = source.read(item, catalog) if reshaper.needs_full_item(0, item) else item
            subject = Subject(full, number, scanned_at=catalog.scanned_at)
            outcome = reshaper.reshape(0, subject, {}, validate=True)
            reshaper.to_store(outcome, item)
            result, faults = outcome.result, outcome.faults | unsound
            hidden = sensitive.names(item.type)
            steps = {n: Rule(s).explain(environment, subject, hidden) for n, s in sound.items()}
            attributes = {
                name: Tried(steps.get(name, []), result.attributes.get(name), faults.get(name, ""))
                for name in (*specs, *result.attributes, *faults)
            }
            samples.append(Sample(item, result.type, result.categories, attributes))
    return samples


def _item(catalog: Catalog, item_id: str) -> Item:
    if not (row := catalog.present_items().filter(key=index_key(item_id)).first()):
        raise Refused(
            f"Connector {catalog.connector.name!r} has no item {item_id!r} in its catalog."
        )
    return row.item


def _fault(spec: RuleSpec, description: Description, lists: list[str]) -> str:
    try:
        found = Rule(spec).check(description, lists)
    except Refused as refusal:
        return str(refusal)
    return next((each.message for each in found if each.level == "error"), "")


def _book(rule_set: RuleSet, route: Route, specs: dict[str, RuleSpec]) -> Rulebook:
    """With this route alone, and only these of its rules."""
    rules = [(name, spec) for name, spec in specs.items() if name != TYPE]
    alone = replace(route, type_rule=specs.get(TYPE, ""), attributes=rules)
    shared = ("name", "date_order", "decimal_mark", "mapping_lists")
    trial = RuleSet(routes=[vars(alone)], **{name: getattr(rule_set, name) for name in shared})
    return Rulebook.from_record(rulebooks.freeze(trial))
