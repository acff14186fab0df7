"""Turn a tree into closures, so that an item costs no more than its values demand."""

from collections.abc import Callable
from copy import deepcopy
from operator import attrgetter
from typing import Any

from connectors.item import COLUMNS
from connectors.values import Value
from jobs.rules.calling import Caller, Evaluate
from jobs.rules.context import Environment, Subject
from jobs.rules.tree import Call, Choice, Literal, Name, Node, Select, Step, may_be_several

# Under this key, `known` holds which of a condition's values a branch is being worked out for.
_INDEX = "index"
_ABSENT = object()


class Compiler:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._done: dict[tuple[Node, bool], Evaluate] = {}

    def compile(self, node: Node, step: int, indexed: bool = False) -> Evaluate:
        """With `indexed`, it gives only the value at the index, and works out no others."""
        if (node, indexed) not in self._done:
            build = self._indexed if indexed else self._whole
            self._done[node, indexed] = build(node, step)
        return self._done[node, indexed]

    def _whole(self, node: Node, step: int) -> Evaluate:
        match node:
            case Literal(value=list() | dict() as value):
                return lambda subject, known: deepcopy(value)
            case Literal(value=constant):
                return lambda subject, known: constant
            case Name():
                return _named(node)
            case Step():
                return _remembered(self.compile(node.tree, node.number), node.number)
            case Select():
                return _selected(self.compile(node.of, step), node)
            case Call():
                getters = [self.compile(each, step) for each in node.arguments]
                return Caller(node, step, self.environment).evaluator(getters)
        return self._choice(node, step)

    def _choice(self, node: Choice, step: int) -> Evaluate:
        condition, yes, no = (self.compile(n, step) for n in (node.condition, node.yes, node.no))
        yes_at, no_at = (self.compile(each, step, indexed=True) for each in (node.yes, node.no))

        def choose(subject: Subject, known: dict[Any, Any]) -> Value:
            holds = condition(subject, known)
            if type(holds) is not list:
                return yes(subject, known) if holds else no(subject, known)
            outer, results = known.get(_INDEX), []
            for known[_INDEX], each in enumerate(holds):
                results.append(yes_at(subject, known) if each else no_at(subject, known))
            known[_INDEX] = outer
            return results

        return choose

    def _indexed(self, node: Node, step: int) -> Evaluate:
        if isinstance(node, Choice):
            parts = (node.condition, node.yes, node.no)
            holds, yes, no = (self.compile(each, step, indexed=True) for each in parts)
            return lambda subject, known: (yes if holds(subject, known) else no)(subject, known)
        if isinstance(node, Call) and node.function.is_elementwise:
            wholes = [node.function.parameter(n).takes.whole for n in range(len(node.arguments))]
            if not all(wholes):
                getters = [
                    self.compile(each, step, indexed=not whole)
                    for each, whole in zip(node.arguments, wholes, strict=True)
                ]
                return Caller(node, step, self.environment).evaluator(getters)
        whole = _remembered(self.compile(node, step), node)

        def pick(subject: Subject, known: dict[Any, Any]) -> Value:
            value = whole(subject, known)
            if type(value) is not list:
                return value
            return value[known[_INDEX]] if known[_INDEX] < len(value) else None

        return pick


def _remembered(evaluate: Evaluate, key: object) -> Evaluate:
    def once(subject: Subject, known: dict[Any, Any]) -> Value:
        if key not in known:
            known[key] = evaluate(subject, known)
        return known[key]

    return once


def _selected(evaluate: Evaluate, node: Select) -> Evaluate:
    index = node.position - (node.position > 0)
    listed = may_be_several(node.of)

    def select(subject: Subject, known: dict[Any, Any]) -> Value:
        value = evaluate(subject, known)
        if type(value) is not list:
            return None if listed and index not in (0, -1) else value
        return value[index] if -len(value) <= index < len(value) else None

    return select


def _named(node: Name) -> Evaluate:
    name, folded = node.name, node.name.casefold()
    column: Callable[[Subject], Value] | None = None
    if folded in COLUMNS:
        column = get = attrgetter(f"item.{COLUMNS[folded]}")
        if not node.quoted:
            return lambda subject, known: get(subject)

    def attribute(subject: Subject, known: dict[Any, Any]) -> Value:
        attributes = subject.item.attributes
        value = attributes.get(name, _ABSENT)
        if value is not _ABSENT:
            return value
        for spelling in attributes:
            if spelling.casefold() == folded:
                return attributes[spelling]
        return column(subject) if column else None

    return attribute
