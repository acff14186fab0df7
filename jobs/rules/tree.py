"""A parsed rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from connectors.values import Value
from jobs.rules.declaring import Function


@dataclass(frozen=True, eq=False)
class Literal:
    value: Value


@dataclass(frozen=True, eq=False)
class Name:
    name: str
    # From `attr()`: an attribute wins over the standard column of that name.
    quoted: bool = False


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    tree: "Node"


@dataclass(frozen=True, eq=False)
class Select:
    of: "Node"
    # From 1, or from -1 for the last.
    position: int


@dataclass(frozen=True, eq=False)
class Call:
    function: Function
    arguments: list["Node"]


@dataclass(frozen=True, eq=False)
class Choice:
    condition: "Node"
    yes: "Node"
    no: "Node"
    # `and` and `or` are choices too, and their result tells what the condition was.
    telling: bool = False


Node: TypeAlias = Literal | Name | Step | Select | Call | Choice


def children(node: Node) -> list[Node]:
    match node:
        case Step():
            return [node.tree]
        case Select():
            return [node.of]
        case Call():
            return node.arguments
        case Choice():
            return [node.condition, node.yes, node.no]
    return []


def walk(root: Node, revealing: bool = False) -> Iterator[Node]:
    """All that the result depends on. With `revealing`, only what it could give away."""
    waiting, seen = [root], {root}
    while waiting:
        node = waiting.pop()
        yield node
        below = children(node)
        if revealing and _conceals_first(node):
            below = below[1:]
        waiting += [child for child in reversed(below) if child not in seen]
        seen.update(below)


def _conceals_first(node: Node) -> bool:
    if isinstance(node, Choice):
        return not node.telling
    return isinstance(node, Call) and node.function.conceals


def may_be_several(node: Node) -> bool:
    """Whether a single value from this node is a list of one, such as a query's only row."""
    while isinstance(node, Step):
        node = node.tree
    return isinstance(node, Call) and node.function.multiple is None and not node.function.lazy
