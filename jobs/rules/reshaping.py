"""Take one item down its route: a rule per attribute, then hand edits, then validation."""

import hmac
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cache, partial
from typing import NamedTuple

from audit.errors import did_you_mean
from connectors import values
from connectors.description import Description
from connectors.documents.vocabulary import PREVIOUS_VERSION
from connectors.item import COLUMNS, HIDDEN, Item
from connectors.sensitive import Sensitive
from connectors.values import Value
from jobs.rules.anonymity import Anonymity, anonymised
from jobs.rules.casting import text_of
from jobs.rules.context import Environment, Pointer, Rendition, Subject
from jobs.rules.definitions import Route, Rulebook
from jobs.rules.reshaped import Reshaped
from jobs.rules.rule import Rule, RuleError, with_body
from jobs.rules.validation import PRESENT, Validator, read_moment

# The name under which a fault of the type is reported.
TYPE = "(type)"
# The standard columns that a rule can set, and their fields.
SETTABLE = {name: part for name, part in COLUMNS.items() if part not in ("id", "type", "system")}
_UNSHOWN = "Its rule fails on a sensitive value, so the reason is not shown."
_UNTAKEN = "The target cannot take its value, which is sensitive."
_STORED = "It would hold a sensitive value, and Motion stores it. Use Hash or Pseudonym."
_NOT_VALUES = (Pointer, Rendition, list)


class Step(NamedTuple):
    name: str
    rule: Rule
    evaluate: Callable[[Subject], Value]


@dataclass(slots=True)
class Outcome:
    # With sensitive values in clear: `Reshaper.to_store` takes them out.
    result: Reshaped
    # By attribute; all from one step, which is "transform" or "validate".
    faults: dict[str, str] = field(default_factory=dict)
    step: str = "transform"
    hidden: set[str] = field(default_factory=set)


class _Way:
    """A route, ready to run."""

    def __init__(self, route: Route, environment: Environment, source: Description) -> None:
        self.route = route
        named = [(name, Rule(spec)) for name, spec in route.attributes]
        self.steps = [Step(name, rule, rule.compile(environment)) for name, rule in named]
        self.ruled = {name.casefold() for name, _ in named}
        self.settings = [(n, SETTABLE[n.casefold()]) for n, _ in named if n.casefold() in SETTABLE]
        self.volatile = [name for name, rule in named if rule.volatile]
        names = anonymised(route, named)
        self.anonymity = Anonymity(named, names, source) if names else None
        if route.type_rule:
            rule = Rule(route.type_rule)
            self.steps.append(Step(TYPE, rule, rule.compile(environment)))
        self.reads = {name for step in self.steps for name in step.rule.reads}
        self.needs_content = any(step.rule.needs_content for step in self.steps)


class Reshaper:
    def __init__(
        self,
        book: Rulebook,
        environment: Environment,
        sensitive: Sensitive,
        target_faults: Callable[[Mapping[str, Value]], dict[str, str]] = lambda attributes: {},
    ) -> None:
        self.book, self.environment, self.sensitive = book, environment, sensitive
        self.target_faults = target_faults
        source = sensitive.described()
        self.ways: dict[int | None, _Way] = {
            number: _Way(route, environment, source)
            for number, route in enumerate(book.routes)
            if route.enabled
        }
        self.ways[None] = _Way(Route("", unmapped="copy"), environment, source)
        self.is_volatile = any(way.volatile for way in self.ways.values())
        self._validator = cache(self._validator_for)
        self._unscanned = source.deferred_names()

    def needs_full_item(self, route: int | None, item: Item) -> bool:
        """Whether the rules or the validation look at anything that the scan left out."""
        way = self.ways[route]
        if not item.whole and not self._unscanned.isdisjoint(way.reads):
            return True
        if item.whole or not (item.deferred or way.needs_content):
            return False
        if way.needs_content or (way.route.unmapped == "copy" and self.book.types):
            return True
        return any(name.casefold() in way.reads for name in item.deferred or ())

    def reshape(
        self,
        route: int | None,
        subject: Subject,
        edits: Mapping[str, Value],
        *,
        validate: bool,
        also: str = "",
    ) -> Outcome:
        """`also` fingerprints whatever else will change the item, such as a script."""
        way, item = self.ways[route], subject.item
        outcome = self._evaluate(way, subject)
        result, faults = outcome.result, outcome.faults
        settings = way.settings
        if edits:
            self._edit(outcome, edits)
            edited = ((name, SETTABLE.get(name.casefold())) for name in result.edited)
            settings = [*settings, *((name, part) for name, part in edited if part)]
        if way.route.type_rule or TYPE in result.attributes:
            self._choose_type(outcome)
        if way.route.unmapped == "drop" and result.type != item.type:
            # A version stays in its document's history, whatever its type.
            history = [list(edge) for edge in item.references if edge.type == PREVIOUS_VERSION]
            result.references = history + (result.references or [])
        elif result.references:
            replaced = {name for name, _ in result.references}
            kept = [list(edge) for edge in item.references if edge.type not in replaced]
            result.references = kept + result.references

        for name, part in settings:
            self._set_column(outcome, name, part)
        _keep_name_and_path_together(outcome, item)
        if way.anonymity:
            way.anonymity.apply(result, item, self.environment)
        if validate and not faults:
            outcome.step = "validate"
            self._validate(outcome, item)
        result.mark = self._mark(outcome, way, also)
        return outcome

    def faults_of(self, item: Item, hidden: Collection[str]) -> dict[str, str]:
        """Validate an item that has been reshaped, and then changed."""
        references = list(map(list, item.references))
        result = Reshaped(item.type, item.attributes, references=references)
        result.categories = item.categories or []
        result.renditions = {each.name: each.name for each in item.attachments}
        outcome = Outcome(result, hidden=set(hidden))
        self._validate(outcome, item)
        return outcome.faults

    def to_store(self, outcome: Outcome, scanned: Item) -> None:
        """Take from the result its sensitive values, and the bulky ones that it only copies."""
        result = outcome.result
        for name in outcome.hidden:
            if result.attributes.get(name) is not None:
                result.attributes[name] = HIDDEN
            if (part := SETTABLE.get(name.casefold())) in result.columns:
                del result.columns[part]
        if result.copies:
            for name in set(scanned.deferred or ()) - scanned.attributes.keys() - {*result.edited}:
                result.attributes.pop(name, None)

    def _evaluate(self, way: _Way, subject: Subject) -> Outcome:
        route, item = way.route, subject.item
        attributes: dict[str, Value] = {}
        if copies := route.unmapped == "copy":
            attributes = {n: v for n, v in item.attributes.items() if n.casefold() not in way.ruled}
        result = Reshaped(route.type or item.type, attributes, route=route.name, copies=copies)
        result.categories = route.categories
        if route.content == "drop":
            result.renditions, result.bodiless = {}, True
        outcome = Outcome(result)
        secret = with_body(self.sensitive.names(item.type), item) if self.sensitive else None
        if secret:
            outcome.hidden.update(name for name in attributes if name.casefold() in secret)
            outcome.hidden.update(name for name, rule, _ in way.steps if rule.reveals & secret)
        for name, rule, evaluate in way.steps:
            try:
                value = evaluate(subject)
            except RuleError as error:
                value = None
                outcome.faults[name] = _UNSHOWN if secret and rule.reads & secret else str(error)
            if not (isinstance(value, _NOT_VALUES) and _take_parts(outcome, name, value)):
                attributes[name] = value
        return outcome

    def _edit(self, outcome: Outcome, edits: Mapping[str, Value]) -> None:
        result = outcome.result
        spellings = {name.casefold(): name for name in result.attributes}
        for typed, value in edits.items():
            name = spellings.get(typed.casefold(), typed)
            result.attributes[name] = value
            result.edited.append(name)
            outcome.faults.pop(name, None)
            outcome.hidden.discard(name)

    def _choose_type(self, outcome: Outcome) -> None:
        result = outcome.result
        value = result.attributes.pop(TYPE)
        names = [text_of(v) for v in (value if isinstance(value, list) else [value]) if v]
        if TYPE in outcome.hidden:
            outcome.faults[TYPE] = _STORED
        elif not names:
            outcome.faults.setdefault(TYPE, "Its rule gives no type.")
        elif unknown := [name for name in names if name not in self.book.types]:
            hint = did_you_mean(unknown[0], self.book.types)
            outcome.faults[TYPE] = f"There is no object type {unknown[0]!r}. {hint}"
        else:
            result.type = names[0]
            result.categories = list(dict.fromkeys([*names[1:], *result.categories]))

    def _set_column(self, outcome: Outcome, name: str, part: str) -> None:
        result = outcome.result
        value = result.attributes.get(name)
        if isinstance(value, list) and len(value) <= 1:
            value = next(iter(value), None)
        if name in outcome.faults:
            return
        if isinstance(value, list):
            outcome.faults[name] = f"It has {len(value)} values, and may have only one."
        elif part == "path" and name in outcome.hidden:
            outcome.faults[name] = _STORED
        elif value is None:
            # Every item has a name, and an empty cell should not cost a file its time.
            if part == "path":
                result.columns[part] = None
        elif part not in ("modified", "created"):
            result.columns[part] = text_of(value)
        else:
            try:
                moment = read_moment(value, self.environment)
            except (TypeError, ValueError) as fault:
                detail = "" if name in outcome.hidden else str(fault)
                outcome.faults[name] = detail or "It is not a date."
                return
            if not isinstance(moment, datetime):
                moment = datetime.combine(moment, time(), self.environment.zone)
            result.columns[part] = moment

    def _validate(self, outcome: Outcome, item: Item) -> None:
        result = outcome.result
        if validator := self._validator(result.type, *result.categories):
            others = partial(_besides_attributes, result, item)
            outcome.faults = validator.check(result.attributes, outcome.hidden, others)
        for name, fault in self.target_faults(result.attributes).items():
            outcome.faults.setdefault(name, _UNTAKEN if name in outcome.hidden else fault)

    def _validator_for(self, *names: str) -> Validator | None:
        wanted = [each for name in names for each in self.book.types.get(name, ())]
        return Validator(wanted, self.environment) if wanted else None

    def _mark(self, outcome: Outcome, way: _Way, also: str) -> str:
        """Volatile values do not count, or every run would update every item."""
        result = outcome.result
        attributes = result.attributes
        if way.volatile:
            attributes = attributes | dict.fromkeys(set(way.volatile) - {*result.edited})
        parts = [result.type, result.categories, result.references, result.renditions]
        mark = values.fingerprint([attributes, parts, result.bodiless, result.copies, also])
        if outcome.hidden:
            # Keyed, so that nobody can try values until one gives the mark.
            return hmac.new(self.environment.key, mark.encode(), "sha256").hexdigest()[:32]
        return mark


def _take_parts(outcome: Outcome, name: str, value: Value) -> bool:
    """Take references and renditions out of a rule's result. False if it holds plain values."""
    result = outcome.result
    parts = [part for part in (value if type(value) is list else [value]) if part is not None]
    if not any(isinstance(part, Pointer | Rendition) for part in parts):
        return False
    if name == TYPE or len(set(map(type, parts))) > 1:
        outcome.faults[name] = "Its rule mixes references, renditions and values."
    elif name in outcome.hidden:
        outcome.faults[name] = _STORED
    elif isinstance(parts[0], Pointer):
        result.references = [*(result.references or ()), *([name, part.to] for part in parts)]
        return True
    else:
        names = (name if n == 1 else f"{name}_{n}" for n in range(1, len(parts) + 1))
        taken = dict(zip(names, (part.name for part in parts), strict=True))
        result.renditions = (result.renditions or {}) | taken
        return True
    result.attributes[name] = None
    return True


def _keep_name_and_path_together(outcome: Outcome, item: Item) -> None:
    """Where the path ends in the name, as a file's does, a rule for one sets the other too."""
    columns = outcome.result.columns
    if ("name" in columns) == ("path" in columns) or not item.path:
        return
    folder, _, last = item.path.rpartition("/")
    if last != item.name:
        return
    if "path" in columns:
        columns["name"] = (columns["path"] or "").rpartition("/")[2] or item.name
        return
    name = next(name for name in outcome.result.attributes if name.casefold() == "name")
    if name in outcome.hidden:
        outcome.faults[name] = _STORED
    elif "/" in columns["name"]:
        outcome.faults[name] = "A name cannot hold a slash. Use SafeFileName, or set `path`."
    else:
        columns["path"] = f"{folder}/{columns['name']}"


def _besides_attributes(result: Reshaped, item: Item) -> dict[str, Value]:
    found = {name: result.columns.get(part, getattr(item, part)) for name, part in COLUMNS.items()}
    names = (*(result.renditions or ()), *(name for name, _ in result.references or ()))
    return found | dict.fromkeys((name.casefold() for name in names), PRESENT)
