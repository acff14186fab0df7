"""Make a Python function a rule's function. Its annotations say what its arguments become."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeAlias, Union, get_args, get_origin

from connectors.description import Kind
from connectors.values import Value
from jobs.rules import casting, patterns
from jobs.rules.context import Environment, Pointer, Rendition

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Takes:
    """How a parameter takes its argument. Put one in `Annotated`."""

    # Neither is given null. A literal goes through `read` when the rule is saved.
    read: Callable[[Value], Any] | None = None
    read_in: Callable[[Value, Environment], Any] | None = None
    # In place of `read`, for a literal.
    read_literal: Callable[[Value], Any] | None = None
    # Values of this type need no reading.
    ready: type | None = None
    # Only a literal will do. The word says what it names.
    names: str = ""
    # All values at once, where the function is otherwise called once for each.
    whole: bool = False
    # Empty text is a value, and not null.
    textual: bool = False


def _listed(literal: Value) -> list[Value]:
    """A literal such as 'a,b,c' stands for several values. One such as ', ' does not."""
    if type(literal) is str and "," not in (literal.strip()[:1], literal.strip()[-1:]):
        return list(literal.split(",")) if literal else []
    return casting.values_of(literal)


Number: TypeAlias = Annotated[int | Decimal, Takes(read_in=casting.number_of, ready=int)]
# Null is an empty list.
Several: TypeAlias = Annotated[list[Value], Takes(casting.values_of, None, _listed, whole=True)]
Whole: TypeAlias = Annotated[Value, Takes(whole=True)]
Regex: TypeAlias = Annotated[
    patterns.Pattern,
    Takes(
        lambda value: patterns.computed(casting.text_of(value)),
        read_literal=lambda value: patterns.fixed(casting.text_of(value)),
    ),
]

_PLAIN: dict[Any, Takes] = {
    str: Takes(casting.text_of, ready=str, textual=True),
    int: Takes(casting.whole_of, ready=int),
    bool: Takes(casting.flag_of, ready=bool),
    Decimal: Takes(read_in=lambda value, at: Decimal(casting.number_of(value, at))),
    date: Takes(read_in=casting.date_of, ready=datetime),
    datetime: Takes(read_in=lambda value, at: casting.zoned(casting.date_of(value, at), at.zone)),
    list: Takes(casting.values_of, whole=True),
}
_AS_IT_IS = Takes(ready=str, textual=True)
_KINDS: dict[Any, Kind] = {
    str: "text",
    int: "integer",
    bool: "boolean",
    Decimal: "decimal",
    datetime: "datetime",
}
_GIVES: dict[Any, str] = {Pointer: "references", Rendition: "renditions"}


class Parameter(NamedTuple):
    name: str
    takes: Takes
    default: Any
    # Otherwise null stands for the default, or without one makes the result null.
    nullable: bool
    repeats: bool


class Example(NamedTuple):
    rule: str
    # As JSON.
    result: str


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    group: str
    help: str
    examples: list[Example]
    call: Callable[..., Value]
    parameters: list[Parameter]
    # Which of the keyword-only parameters `environment` and `subject` it has.
    wants: frozenset[str]
    kind: Kind
    gives: str
    # None where it may give one value or several.
    multiple: bool | None
    # Its arguments come as callables, so that it works out only those it needs.
    lazy: bool = False
    volatile: bool = False
    # Its result does not give its first argument away.
    conceals: bool = False
    # A date or time as its first argument gives one of the same kind.
    keeps_dates: bool = False
    # Raises ValueError for arguments that cannot work. Those that are not literals come as `...`.
    check: Callable[..., object] | None = None

    @property
    def signature(self) -> str:
        shown = ""
        for number, each in enumerate(self.parameters):
            part = ", " * bool(number) + each.name + ", …" * each.repeats
            shown += part if each.default is REQUIRED else f"[{part}]"
        return f"{self.name}({shown})"

    def parameter(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    @property
    def is_elementwise(self) -> bool:
        """Whether its n-th result comes from its arguments' n-th values alone."""
        return self.multiple is False and not self.lazy


def function(
    name: str, examples: Mapping[str, str] | None = None, *, group: str = "Custom", **traits: Any
) -> Callable[[Callable[..., Value]], Function]:
    """The docstring is the help. `examples` gives each rule's result as JSON."""

    def declare(call: Callable[..., Value]) -> Function:
        signature = inspect.signature(call, eval_str=True)
        given = signature.parameters.values()
        results = _alternatives(signature.return_annotation)
        lists = [each for each in results if (get_origin(each) or each) is list]
        single = {inner for each in lists for inner in get_args(each)} | {*results} - {*lists}
        only = single.pop() if len(single) == 1 else Any
        found = {
            "kind": _KINDS.get(only, "any"),
            "gives": _GIVES.get(only, "values"),
            "multiple": False if not lists else True if lists == results else None,
        }
        return Function(
            name,
            group,
            " ".join((call.__doc__ or "").split()),
            [Example(*pair) for pair in (examples or {}).items()],
            call,
            [_parameter(each) for each in given if each.kind is not each.KEYWORD_ONLY],
            frozenset(each.name for each in given if each.kind is each.KEYWORD_ONLY),
            **found | traits,
        )

    return declare


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _alternatives(annotation: Any) -> list[Any]:
    return [each for each in _members(annotation) if each is not NoneType]


def _parameter(given: inspect.Parameter) -> Parameter:
    kind = _alternatives(given.annotation)[0]
    if get_origin(kind) is Annotated:
        takes = kind.__metadata__[0]
    else:
        takes = _PLAIN.get(get_origin(kind) or kind, _AS_IT_IS)
    nullable = kind is Any or NoneType in _members(given.annotation)
    return Parameter(given.name, takes, given.default, nullable, given.kind is given.VAR_POSITIONAL)
