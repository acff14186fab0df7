"""The operators of conditions. Text is read as whatever it is compared with."""

import operator
from collections.abc import Callable
from datetime import date, time
from functools import cache
from typing import Any
from uuid import UUID

from connectors.tables import spelling
from connectors.values import Value
from jobs.rules import casting
from jobs.rules.casting import NUMBERS, brief, is_null, text_of
from jobs.rules.context import Environment
from jobs.rules.declaring import Function, Whole, function


def equal(left: Value, right: Value, environment: Environment) -> bool:
    if type(left) is str and type(right) is str:
        return left == right
    if is_null(left) or is_null(right):
        return is_null(left) and is_null(right)
    pair = _alike(left, right, environment)
    return pair is not None and pair[0] == pair[1]


def _alike(left: Value, right: Value, environment: Environment) -> tuple[Any, Any] | None:
    """Both as one type, if they can be. Text that is ambiguous raises ValueError."""
    sides = (left, right)
    kinds = {type(left), type(right)}
    if kinds == {int}:
        return sides
    if bool in kinds:
        return (
            (casting.flag_of(left), casting.flag_of(right)) if all(map(_is_flag, sides)) else None
        )
    if any(isinstance(side, date) for side in sides):
        return _moments(left, right, environment)
    if not kinds.isdisjoint(NUMBERS):
        return _numbers(left, right, environment)
    if kinds == {str}:
        return _numbers(left, right, environment) or _moments(left, right, environment) or sides
    if kinds == {time, str} or kinds == {UUID, str}:
        read = time.fromisoformat if time in kinds else UUID
        if not all(_reads(read, text_of(side)) for side in sides):
            return None
        return read(text_of(left)), read(text_of(right))
    return sides if len(kinds) == 1 else (text_of(left), text_of(right))


def _numbers(left: Value, right: Value, environment: Environment) -> tuple[Any, Any] | None:
    for side in (left, right):
        marks = spelling.DECIMAL_MARKS
        if not any(_reads(spelling.read_number, text_of(side), mark) for mark in marks):
            return None
    return casting.number_of(left, environment), casting.number_of(right, environment)


def _moments(left: Value, right: Value, environment: Environment) -> tuple[Any, Any] | None:
    for text in (text_of(side) for side in (left, right) if not isinstance(side, date)):
        if not any(_reads(spelling.read_date, text, order) for order in spelling.DATE_ORDERS):
            return None
    one, other = (casting.date_of(side, environment) for side in (left, right))
    return casting.zoned(one, environment.zone), casting.zoned(other, environment.zone)


def _is_flag(value: Value) -> bool:
    return _reads(casting.flag_of, value)


def _reads(read: Callable[..., object], *arguments: Any) -> bool:
    try:
        read(*arguments)
    except ValueError:
        return False
    return True


def _equality(sign: str) -> Function:
    @function(sign)
    def compare(left: Value, right: Value, *, environment: Environment) -> bool:
        return equal(left, right, environment) is (sign == "==")

    return compare


def _order(sign: str, holds: Callable[[Any, Any], bool]) -> Function:
    @function(sign)
    def compare(left: Value, right: Value, *, environment: Environment) -> bool:
        if is_null(left) or is_null(right):
            return False
        if pair := _alike(left, right, environment):
            return holds(*pair)
        raise ValueError(f"{brief(left)} and {brief(right)} are not both numbers, or both dates.")

    return compare


COMPARISONS = {
    "==": _equality("=="),
    "!=": _equality("!="),
    "<": _order("<", operator.lt),
    "<=": _order("<=", operator.le),
    ">": _order(">", operator.gt),
    ">=": _order(">=", operator.ge),
}


@cache
def membership(negated: bool, listed: bool) -> Function:
    """`in` looks among several values, or inside a single text unless that is a `listed` one."""

    @function("not in" if negated else "in")
    def among(value: Value, others: Whole | None, *, environment: Environment) -> bool:
        if type(others) is str and not listed:
            return (not is_null(value) and text_of(value) in others) is not negated
        found = any(equal(value, other, environment) for other in casting.values_of(others))
        return found is not negated

    return among


@function("If")
def TRUTH(value: Value) -> bool:
    if type(value) is str and _is_flag(value):
        return casting.flag_of(value)
    return bool(value.strip() if type(value) is str else value)


@function("not")
def NOT(value: Value) -> bool:
    return not value


@function("[any]")
def ANY(results: list[Value]) -> bool:
    return any(results)
