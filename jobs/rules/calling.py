"""One call of a function: its arguments read, and the function applied to each of their values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from audit import limits
from connectors.errors import ItemError, Refused
from connectors.values import Value
from jobs.rules.casting import check_size
from jobs.rules.context import Environment, RuleError, Subject
from jobs.rules.declaring import REQUIRED, Parameter
from jobs.rules.tree import Call, Literal

# Takes the item, and what has been worked out for it so far.
Evaluate = Callable[[Subject, dict[Any, Any]], Value]
# An argument that makes the whole result null.
_NOTHING = object()


class Caller:
    def __init__(self, node: Call, step: int, environment: Environment) -> None:
        self.function = function = node.function
        self.environment = environment
        self.place = f"Step {step}, {function.name}"
        self.call = function.call
        if "environment" in function.wants:
            self.call = partial(self.call, environment=environment)
        # Literals are read once. The others' places are filled for each item.
        self.arguments: list[Any] = [None] * len(node.arguments)
        self.open: list[tuple[int, Parameter]] = []
        for position, argument in enumerate(node.arguments):
            parameter = function.parameter(position)
            if not (isinstance(argument, Literal) and self._fix(position, parameter, argument)):
                self.open.append((position, parameter))

    def _fix(self, position: int, parameter: Parameter, literal: Literal) -> bool:
        if self.function.lazy or type(literal.value) in (list, dict):
            return False
        try:
            self.arguments[position] = self._read(parameter, literal.value, literal=True)
        except ValueError:
            # It fails only the items that come this way.
            return False
        return self.arguments[position] is not _NOTHING

    def _read(self, parameter: Parameter, value: Value, literal: bool = False) -> Any:
        takes = parameter.takes
        blank = type(value) is str and not takes.textual and not value.strip()
        if not takes.whole and (value is None or (blank and not (value and takes.read_literal))):
            if parameter.default is not REQUIRED:
                return parameter.default
            return None if parameter.nullable else _NOTHING
        if read := (literal and takes.read_literal) or takes.read:
            value = read(value)
        return takes.read_in(value, self.environment) if takes.read_in else value

    def evaluator(self, getters: Sequence[Evaluate]) -> Evaluate:
        """`getters` has one for each argument."""
        call, template, apply, fail = self.call, self.arguments, self.apply, self.failure
        places = [(at, getters[at], parameter.takes.ready) for at, parameter in self.open]
        plain = "subject" not in self.function.wants
        lazy = self.function.lazy

        def evaluate(subject: Subject, known: dict[Any, Any]) -> Value:
            arguments, ready = template.copy(), plain
            for position, get, kind in places:
                value = arguments[position] = get(subject, known)
                if type(value) is not kind:
                    ready = False
            try:
                result = call(*arguments) if ready else apply(arguments, subject)
                if type(result) is not str or len(result) > limits.RESULT_CHARACTERS:
                    _measure(result)
            except Exception as fault:
                raise fail(fault) from None
            return result

        def evaluate_lazily(subject: Subject, known: dict[Any, Any]) -> Value:
            return call(*[partial(get, subject, known) for get in getters])

        return evaluate_lazily if lazy else evaluate

    def apply(self, arguments: list[Any], subject: Subject) -> Value:
        spread = [
            at for at, each in self.open if type(arguments[at]) is list and not each.takes.whole
        ]
        if not spread:
            return self._once(arguments, subject)
        counts = {len(arguments[at]) for at in spread}
        if 0 in counts:
            # No values are as good as null. A condition has to come out one way or the other.
            empty = (each for at, each in self.open if at in spread and not arguments[at])
            needed = any(not each.nullable and each.default is REQUIRED for each in empty)
            if needed and self.function.kind != "boolean":
                return []
            for at in spread:
                arguments[at] = arguments[at] or None
            return self.apply(arguments, subject)
        if len(counts - {1}) > 1:
            raise ValueError(
                f"Its arguments have {min(counts - {1})} and {max(counts)} values, which cannot be "
                "paired. Select one with [1], or use ConcatenateEach."
            )
        results: list[Value] = []
        characters = 0
        for index in range(max(counts)):
            each = arguments.copy()
            for at in spread:
                each[at] = each[at][index if len(each[at]) > 1 else 0]
            result = self._once(each, subject)
            results += result if type(result) is list else [result]
            characters += _measure(result)
            check_size(characters, len(results))
        return results

    def _once(self, arguments: list[Any], subject: Subject) -> Value:
        for position, parameter in self.open:
            if type(arguments[position]) is not parameter.takes.ready:
                value = arguments[position] = self._read(parameter, arguments[position])
                if value is _NOTHING:
                    return None
        if "subject" in self.function.wants:
            return self.call(*arguments, subject=subject)
        return self.call(*arguments)

    def failure(self, fault: Exception) -> Exception:
        if isinstance(fault, Refused):
            return fault
        told = type(fault) is ValueError or isinstance(fault, ItemError)
        return RuleError(f"{self.place}: {'' if told else f'{type(fault).__name__}: '}{fault}")


def _measure(result: Value) -> int:
    """Its characters. Raises ValueError if it is too large."""
    if type(result) is str:
        check_size(len(result))
        return len(result)
    if type(result) is not list:
        return 0
    characters = sum(len(each) for each in result if type(each) is str)
    check_size(characters, len(result))
    return characters
