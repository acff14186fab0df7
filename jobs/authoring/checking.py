"""Find what is wrong with a rule set before any item meets it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from audit.errors import Refused, did_you_mean
from connectors.description import Description
from connectors.item import COLUMNS
from connectors.models import Connector
from connectors.sensitive import Sensitive
from jobs.authoring.sources import Source, sources_of
from jobs.models import MappingList, RuleSet
from jobs.rulebooks import freeze
from jobs.rules.definitions import AttributeType, Route, Rulebook, RuleSpec
from jobs.rules.rule import Rule

# A filesystem takes these from rules, whatever the object type.
_PERMISSIONS = {"mode", "uid", "gid"}


class Located(NamedTuple):
    level: Literal["error", "warning"]
    # The route's index.
    route: int
    # Empty for what is not about one attribute.
    attribute: str
    # From 1, or 0 for the rule as a whole.
    step: int
    message: str
    # The route's key that it is about.
    key: str = "attributes"

    @property
    def place(self) -> tuple[Any, ...]:
        """The keys that lead to it in a rule set."""
        attribute = [self.attribute] if self.attribute else []
        return ("routes", self.route, self.key, *attribute, *([self.step - 1] if self.step else []))

    def sentence(self, route_name: str) -> str:
        place = [f"Route {route_name!r}"]
        place += [f"attribute {self.attribute!r}" if self.attribute else self.key]
        place += [f"step {self.step}"] if self.step else []
        return f"{', '.join(place)}: {self.message}"


def require_sound(book: Rulebook, description: Description, sensitive: Sensitive) -> None:
    """Refuse the first error in the routes that are enabled."""
    for index, route in enumerate(book.routes):
        if route.enabled:
            for found in _Route(index, route, list(book.lists)).check(description, sensitive):
                if found.level == "error":
                    raise Refused(found.sentence(route.name))


def findings(rule_set: RuleSet, sources: Sequence[Source] | None = None) -> list[Located]:
    """By route, against `sources` or else all of its own. It need not be saved."""
    types = Rulebook.from_record(freeze(None)).types
    lists = [*rule_set.mapping_lists, *MappingList.objects.values_list("name", flat=True)]
    described = [
        (source.connector, description)
        for source in (sources_of(rule_set) if sources is None else sources)
        if (description := source.describe())
    ]
    server_checks = _goes_to_a_server(rule_set)
    found: list[Located] = []
    catch_all = None
    for index, stored in enumerate(rule_set.routes):
        route = _Route(index, Route(**{"name": ""} | stored), lists)
        own = [*route.check(), *route.check_connectors()]
        for connector, description in described:
            # The same fault, told with and without a source, counts once.
            faulty = {each.place for each in own if each.level == "error"}
            for each in route.check(description, connector.sensitive_in(description)):
                if each not in own and each.place not in faulty:
                    message = f"{each.message} (The source is {connector.name!r}.)"
                    level = each.level if route.route.enabled else "warning"
                    own.append(each._replace(level=level, message=message))
        own += route.check_types(
            types, [description for _, description in described], server_checks
        )
        if route.route.enabled and catch_all is not None:
            message = (
                f"It can never match, since route {catch_all!r} above has no clause. Move it up."
            )
            own.append(Located("warning", index, "", 0, message, "when"))
        elif route.route.enabled and not route.route.when.strip():
            catch_all = route.route.name
        found += own
    return list(dict.fromkeys(found))


def _goes_to_a_server(rule_set: RuleSet) -> bool:
    """Such a target has types of its own, and checks each item against them."""
    jobs = rule_set.jobs.select_related("target") if rule_set.pk else ()
    targets = (job.target.traits.capabilities for job in jobs if job.target)
    return any(each and each.chooses_ids for each in targets)


class _Route:
    def __init__(self, index: int, route: Route, lists: list[str]) -> None:
        self.index, self.route, self.lists = index, route, lists
        # By attribute; the type's rule has none.
        self.rules: dict[str, Rule] = {}
        self.faults: list[Located] = []
        specs: list[tuple[str, RuleSpec]] = [("", route.type_rule)] if route.type_rule else []
        for name, spec in (*specs, *route.attributes):
            try:
                self.rules[name] = Rule(spec)
            except Refused as refusal:
                self.faults.append(self._about(name, str(refusal)))

    def _about(self, name: str, message: str, level: Any = "error", step: int = 0) -> Located:
        key = "attributes" if name else "type_rule"
        return Located(level, self.index, name, step, message, key)

    def check(
        self, description: Description | None = None, sensitive: Sensitive | None = None
    ) -> Iterator[Located]:
        type_names = None
        if self.route.when.strip():
            # Imported here, since loading the SQL parser would slow rules without a clause.
            from connectors.clauses import Clause

            try:
                clause = Clause(self.route.when)
                type_names = clause.type_names()
                if description:
                    clause.check(sensitive.described() if sensitive else description)
            except Refused as refusal:
                yield Located("error", self.index, "", 0, str(refusal), "when")
        yield from self.faults
        secret: set[str] = set()
        for kind in description.item_types if description and sensitive else ():
            if sensitive and (type_names is None or kind.name in type_names):
                secret |= sensitive.names(kind.name)
        specs = dict(self.route.attributes) | {"": self.route.type_rule}
        for name, rule in self.rules.items():
            for level, step, message in rule.check(description, self.lists):
                yield self._about(
                    name, message, level, step if isinstance(specs[name], list) else 0
                )
            if (not name or name.casefold() in COLUMNS) and (shown := rule.reveals & secret):
                yield self._about(
                    name,
                    f"{min(shown)!r} is sensitive, and Motion stores and shows an item's "
                    f"{name or 'type'}. Put it through Hash or Pseudonym.",
                )

    def check_connectors(self) -> Iterator[Located]:
        for name, rule in self.rules.items():
            for asked in sorted(rule.connectors):
                known = {connector.name: connector for connector in Connector.objects.all()}
                if asked not in known:
                    hint = did_you_mean(asked, known)
                    yield self._about(name, f"Unknown connector {asked!r}. {hint}")
                elif known[asked].knows_traits and not known[asked].traits.queries:
                    yield self._about(name, f"Connector {asked!r} runs no SQL. Name a database.")

    def check_types(
        self,
        types: dict[str, list[AttributeType]],
        descriptions: list[Description],
        server_checks: bool,
    ) -> Iterator[Located]:
        route = self.route
        named = [("type", route.type), *(("categories", name) for name in route.categories)]
        for key, name in named:
            if name and name not in types and not server_checks:
                message = f"No object type {name!r} is defined, so nothing is validated by it."
                hint = f" {did_you_mean(name, types)}" if types else ""
                yield Located("warning", self.index, "", 0, message + hint, key)
        if route.type not in types:
            return
        wanted = {a.name.casefold(): a for _, name in named for a in types.get(name, ())}
        given = {name.casefold() for name, _ in route.attributes} | set(COLUMNS)
        for name, _ in route.attributes:
            if name.casefold() not in {*wanted, *COLUMNS, *_PERMISSIONS}:
                hint = did_you_mean(name, (each.name for each in wanted.values()))
                yield self._about(
                    name, f"Type {route.type!r} lacks this attribute. {hint}", "warning"
                )
        if route.unmapped == "copy":
            if not descriptions:
                return
            kinds = (kind for description in descriptions for kind in description.item_types)
            given |= {attribute.name.casefold() for kind in kinds for attribute in kind.attributes}
        for folded, attribute in wanted.items():
            if attribute.required and folded not in given:
                message = f"{attribute.name!r} is required and has no rule, so items will fail."
                yield Located("warning", self.index, "", 0, message)
