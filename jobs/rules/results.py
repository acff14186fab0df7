"""What a rule's tree tells about its result, before any item is seen."""

from typing import NamedTuple

from connectors.description import Kind
from connectors.item import COLUMNS
from connectors.values import Value
from jobs.rules.tree import Call, Choice, Literal, Name, Node, Select, Step

_KINDS: dict[str, Kind] = {
    "str": "text",
    "int": "integer",
    "Decimal": "decimal",
    "float": "float",
    "bool": "boolean",
    "datetime": "datetime",
    "date": "date",
}
_COLUMN_KINDS: dict[str, Kind] = {
    "modified": "datetime",
    "created": "datetime",
    "system": "boolean",
}


class Result(NamedTuple):
    # None for null, which fits any kind.
    kind: Kind | None
    multiple: bool | None
    gives: str = "values"


def result_of(node: Node, known: dict[Node, Result]) -> Result:
    if node not in known:
        known[node] = _result(node, known)
    return known[node]


def _result(node: Node, known: dict[Node, Result]) -> Result:
    match node:
        case Literal():
            return _of_literal(node.value)
        case Name() if node.name.casefold() in COLUMNS and not node.quoted:
            return Result(_COLUMN_KINDS.get(COLUMNS[node.name.casefold()], "text"), False)
        case Step():
            return result_of(node.tree, known)
        case Select():
            return result_of(node.of, known)._replace(multiple=False)
        case Choice():
            condition, yes, no = (result_of(n, known) for n in (node.condition, node.yes, node.no))
            either = _either([yes, no])
            return either._replace(multiple=_several([condition, either]))
        case Call():
            return _of_call(node, [result_of(each, known) for each in node.arguments])
    return Result("any", None)


def _of_literal(value: Value) -> Result:
    if type(value) is list:
        return _either([_of_literal(each) for each in value])._replace(multiple=True)
    return Result(None if value is None else _KINDS.get(type(value).__name__, "any"), False)


def _of_call(node: Call, arguments: list[Result]) -> Result:
    function = node.function
    if function.lazy:
        return _either(arguments)
    takes = [function.parameter(position).takes for position in range(len(arguments))]
    wholes = [each for each, how in zip(arguments, takes, strict=True) if how.whole]
    spread = [each for each, how in zip(arguments, takes, strict=True) if not how.whole]
    result = Result(function.kind, function.multiple, function.gives)
    if function.keeps_dates and arguments[0].kind in ("date", "datetime"):
        result = result._replace(kind=arguments[0].kind)
    elif function.kind == "any" and function.gives == "values":
        # It picks from the values that it is given, or rearranges them.
        result = result._replace(gives=_either(wholes).gives)
    return result._replace(multiple=_several([result, *spread]))


def _either(results: list[Result]) -> Result:
    results = [each for each in results if each.kind]
    kinds, gives = {each.kind for each in results}, {each.gives for each in results} - {"values"}
    kind: Kind | None = "any" if len(kinds) > 1 else next(iter(kinds), None)
    return Result(kind, _several(results), min(gives, default="values"))


def _several(results: list[Result]) -> bool | None:
    found = {each.multiple for each in results}
    return True if True in found else None if None in found else False
