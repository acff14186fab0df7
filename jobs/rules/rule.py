"""A rule: steps, of which the last gives a target attribute its value."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from audit.errors import did_you_mean
from connectors.description import Description, Kind
from connectors.errors import Refused
from connectors.item import COLUMNS, HIDDEN, Item
from connectors.sensitive import Sensitive
from connectors.values import Value
from jobs.rules import lexing, mapping, tree
from jobs.rules.casting import json_of
from jobs.rules.compiling import Compiler
from jobs.rules.context import Environment, RuleError, Subject
from jobs.rules.definitions import RuleSpec
from jobs.rules.parsing import parse, steps_of
from jobs.rules.results import result_of

__all__ = ["BODY", "Finding", "Rule", "RuleError", "StepResult", "name_in_rule", "with_body"]

# Stands for the body among the names that a rule reads and reveals.
BODY = "(body)"
_VOLATILE = {"id", "is_update", "scanned_date"}
_UNSHOWN = "It fails on a sensitive value, so the reason is not shown."


class Finding(NamedTuple):
    level: Literal["error", "warning"]
    # From 1.
    step: int
    message: str


class StepResult(NamedTuple):
    text: str
    value: Value
    error: str


def name_in_rule(attribute: str) -> str:
    """How a rule names this attribute."""
    if lexing.is_plain_name(attribute) and attribute.casefold() not in COLUMNS:
        return attribute
    return "attr('" + attribute.replace("'", "''") + "')"


def with_body(hidden: Collection[str], item: Item) -> frozenset[str]:
    """The sensitive names, and BODY too where the full item's body repeats one of their values."""
    withheld = hidden and item.body and Sensitive(hidden).hide(item).body is None
    return frozenset([*hidden, BODY] if withheld else hidden)


class Rule:
    def __init__(self, spec: RuleSpec) -> None:
        """Raises Refused for bad syntax, an unknown function or step, or wrong arguments."""
        self._steps = parse(spec)
        self._texts = [
            given if isinstance(given, str) else json_of(given) for given in steps_of(spec)
        ]
        self._compiled: tuple[Environment, Compiler] | None = None
        last = self._steps[-1].tree
        used = list(tree.walk(last))
        internal = {name.strip().casefold() for name in _named(used, "internal")}
        everything = [node for step in self._steps for node in tree.walk(step.tree)]

        # Casefolded names of attributes and columns.
        self.reads = _names(last)
        # Those that reach the result other than through Hash, Pseudonym or the condition of an If.
        self.reveals = _names(last, revealing=True)
        # Those that go into Hash or Pseudonym.
        self.conceals = frozenset(
            name
            for node in used
            if isinstance(node, tree.Call) and node.function.conceals
            for name in _names(node.arguments[0], revealing=True)
        )
        self.lists = frozenset(_named(everything, "list"))
        self.connectors = frozenset(_named(everything, "connector"))
        # Whether it may differ from one run to the next for the same item.
        self.volatile = bool(internal & _VOLATILE) or any(
            isinstance(node, tree.Call) and node.function.volatile for node in used
        )
        # Whether the Subject must hold the item with its body and attachments.
        self.needs_content = BODY in self.reads or "content_hash" in internal
        self.needs_item = bool(self.reads) or any(
            isinstance(node, tree.Call) and "subject" in node.function.wants for node in used
        )

        result = result_of(last, {})
        self.kind: Kind = result.kind or "any"
        self.multiple = result.multiple
        # "values", "references" or "renditions".
        self.gives = result.gives
        while isinstance(last, tree.Step):
            last = last.tree
        self.copied = last.name if isinstance(last, tree.Name) else None

    def check(self, description: Description | None, lists: Collection[str]) -> list[Finding]:
        """Without a description, or with one of an empty store, any name will do."""
        used = {node.number for node in tree.walk(self._steps[-1]) if isinstance(node, tree.Step)}
        findings, seen = [], set()
        for step in self._steps:
            nodes = [node for node in tree.walk(step.tree) if node not in seen]
            seen.update(nodes)
            faults = dict.fromkeys(_unknown(nodes, description, lists))
            findings += [Finding("error", step.number, fault) for fault in faults]
            if step.number not in used:
                advice = f"The result does not use step{step.number}. Use it or remove it."
                findings.append(Finding("warning", step.number, advice))
        return findings

    def compile(self, environment: Environment) -> Callable[[Subject], Value]:
        """The result raises RuleError, or Refused where no item could succeed."""
        evaluate = self._compiler(environment).compile(self._steps[-1].tree, len(self._steps))
        return lambda subject: evaluate(subject, {})

    def explain(
        self, environment: Environment, subject: Subject, hidden: Collection[str] = frozenset()
    ) -> list[StepResult]:
        """Each step's result, with nothing of the attributes named, casefolded, in `hidden`."""
        compiler, results = self._compiler(environment), []
        known: dict[object, Value] = {}
        hidden = with_body(hidden, subject.item)
        for text, step in zip(self._texts, self._steps, strict=True):
            try:
                value = compiler.compile(step, step.number)(subject, known)
            except (RuleError, Refused) as fault:
                secret = isinstance(fault, RuleError) and not _names(step).isdisjoint(hidden)
                results.append(StepResult(text, None, _UNSHOWN if secret else str(fault)))
            else:
                secret = value is not None and not _names(step, True).isdisjoint(hidden)
                results.append(StepResult(text, HIDDEN if secret else value, ""))
        return results

    def missing_keys(self, environment: Environment, subject: Subject, list_name: str) -> list[str]:
        """The values that it looks up in that list in vain."""
        if list_name not in self.lists:
            return []
        evaluate = self.compile(environment)
        with mapping.noting_misses(list_name, environment) as missed, suppress(RuleError):
            evaluate(subject)
        return list(dict.fromkeys(missed))

    def _compiler(self, environment: Environment) -> Compiler:
        if self._compiled is None or self._compiled[0] is not environment:
            self._compiled = environment, Compiler(environment)
        return self._compiled[1]


def _names(root: tree.Node, revealing: bool = False) -> frozenset[str]:
    names = set()
    for node in tree.walk(root, revealing):
        if isinstance(node, tree.Name):
            names.add(node.name.casefold())
        elif isinstance(node, tree.Call) and node.function.name == "Body":
            names.add(BODY)
    return frozenset(names)


def _named(nodes: list[tree.Node], what: str) -> list[str]:
    """The literals that name a list, a connector or the like."""
    return [
        argument.value
        for node in nodes
        if isinstance(node, tree.Call)
        for position, argument in enumerate(node.arguments)
        if isinstance(argument, tree.Literal)
        and node.function.parameter(position).takes.names == what
    ]


def _unknown(
    nodes: list[tree.Node], description: Description | None, lists: Collection[str]
) -> Iterator[str]:
    for name in _named(nodes, "list"):
        if name not in lists:
            yield mapping.unknown(name, lists)
    if description is None or not description.item_types:
        return
    names = [*(each.name for kind in description.item_types for each in kind.attributes), *COLUMNS]
    folded = {name.casefold() for name in names}
    for node in nodes:
        if isinstance(node, tree.Name) and node.name.casefold() not in folded:
            hint = did_you_mean(node.name, names)
            yield f"Unknown attribute {node.name!r}. {hint} A text goes in quotes."
    held = [kind.name for kind in description.reference_types if not kind.reverse_of]
    for name in _named(nodes, "reference"):
        if name.casefold() not in map(str.casefold, held):
            yield f"Items hold no reference {name!r}. {did_you_mean(name, held)}"
