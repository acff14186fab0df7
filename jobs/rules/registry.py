"""The functions that rules can call: Motion's own, and those of the entry point below."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from audit.errors import did_you_mean
from connectors import values
from connectors.errors import Refused
from connectors.values import Value
from jobs.rules.casting import values_of
from jobs.rules.context import Pointer, Rendition
from jobs.rules.declaring import Function, function

ENTRY_POINT = "motion.functions"
_MODULES = (
    "text",
    "regexes",
    "names",
    "calculating",
    "choosing",
    "several",
    "lookups",
    "documents",
    "item",
    "anonymising",
)
_ALIASES = {"getvaluesat": "getvalueat"}


def _key(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


@cache
def _own() -> dict[str, Function]:
    modules = (import_module(f"jobs.rules.functions.{name}") for name in _MODULES)
    members = (member for module in modules for member in vars(module).values())
    return {_key(each.name): each for each in members if isinstance(each, Function)}


@cache
def _installed() -> dict[str, EntryPoint]:
    points = entry_points(group=ENTRY_POINT)
    return {_key(point.name): point for point in points if _key(point.name) not in _own()}


def find(name: str) -> Function:
    """Whatever the case and the underscores. Raises Refused."""
    key = _ALIASES.get(_key(name), _key(name))
    if key in _own():
        return _own()[key]
    if key in _installed():
        return _custom(_installed()[key])
    known = [each.name for group in (_own(), _installed()) for each in group.values()]
    raise Refused(f"Unknown function {name!r}. {did_you_mean(name, known)}")


def own_functions() -> list[Function]:
    return list(_own().values())


def functions() -> list[Function]:
    """In the order of the reference. One that cannot be loaded says so when a rule calls it."""
    found = own_functions()
    for _, point in sorted(_installed().items()):
        try:
            found.append(_custom(point))
        except Refused:
            continue
    return found


@cache
def _custom(point: EntryPoint) -> Function:
    try:
        loaded = point.load()
        declared = loaded if isinstance(loaded, Function) else function(point.name)(loaded)
    except Exception as fault:
        raise Refused(
            f"Function {point.name!r} cannot be loaded from {point.value}: "
            f"{type(fault).__name__}: {fault}. Repair or remove its package."
        ) from None
    return replace(declared, name=point.name, call=_guarded(declared.call))


def _guarded(call: Callable[..., Value]) -> Callable[..., Value]:
    """Whatever a custom function raises or gives fails its item at most."""

    def guarded(*arguments: Any, **context: Any) -> Value:
        try:
            result = call(*arguments, **context)
        except (Refused, SystemExit) as fault:
            raise ValueError(f"{type(fault).__name__}: {fault}") from None
        if all(isinstance(each, Pointer | Rendition) for each in values_of(result)):
            return result
        return values.loads(values.dumps(result))

    return guarded
