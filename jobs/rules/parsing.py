"""Turn a rule's steps into trees. Whatever is wrong with the text alone is Refused here."""

import ast
from itertools import pairwise

from audit import limits
from connectors import values
from connectors.errors import Refused
from jobs.rules import comparing, lexing, registry
from jobs.rules.casting import is_null
from jobs.rules.declaring import REQUIRED, Function
from jobs.rules.definitions import RuleSpec
from jobs.rules.tree import (
    Call,
    Choice,
    Literal,
    Name,
    Node,
    Select,
    Step,
    children,
    may_be_several,
)

_SIGNS = {ast.Eq: "==", ast.Is: "==", ast.NotEq: "!=", ast.IsNot: "!="}
_SIGNS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ANY = "[any] belongs in a condition, once, as in If(keywords[any] == 'draft', …)."


def steps_of(spec: RuleSpec) -> list[object]:
    return [*spec] if isinstance(spec, list) else [spec]


def parse(spec: RuleSpec) -> list[Step]:
    given = steps_of(spec)
    if not 1 <= len(given) <= limits.RULE_STEPS:
        raise Refused(f"A rule has from 1 to {limits.RULE_STEPS} steps.")
    parser = _Parser()
    for number, each in enumerate(given, 1):
        try:
            parser.steps.append(Step(number, parser.step(each)))
        except Refused as refusal:
            raise BadStep(number, str(refusal), alone=len(given) == 1) from None
    return parser.steps


class BadStep(Refused):
    def __init__(self, step: int, reason: str, alone: bool) -> None:
        super().__init__(reason if alone else f"Step {step}: {reason}")
        self.step, self.reason = step, reason


class _Parser:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.tokens: list[lexing.Token] = []
        self.depths: dict[Node, int] = {}
        # Nodes with an [any] in them that no comparison has taken up yet.
        self.open: set[Node] = set()

    def step(self, given: object) -> Node:
        if not isinstance(given, str):
            return _literal(given)
        expression, self.tokens = lexing.arrange(given)
        if isinstance(expression, ast.Tuple) and self.tokens[0].text != "(":
            raise Refused("It has a comma outside brackets. Write several values as Values(a, b).")
        tree = self.node(expression, 0)
        if self.open:
            raise Refused(_ANY)
        if self.depth(tree) > limits.RULE_DEPTH:
            raise Refused(lexing.TOO_DEEP)
        return tree

    def depth(self, node: Node) -> int:
        if node not in self.depths:
            self.depths[node] = 1 + max(map(self.depth, children(node)), default=0)
        return self.depths[node]

    def token(self, node: ast.expr) -> lexing.Token:
        return self.tokens[node.lineno - 1]

    def node(self, node: ast.expr, depth: int) -> Node:
        if depth > limits.RULE_DEPTH:
            raise Refused(lexing.TOO_DEEP)
        depth += 1
        match node:
            case ast.Name():
                token = self.token(node)
                return Literal(token.value) if token.kind == "literal" else self.name(token.value)
            case ast.Call(func=ast.Name()) if self.token(node.func).kind == "name":
                arguments = [self.node(each, depth) for each in node.args]
                return self.named_call(self.token(node.func).value, arguments)
            case ast.Subscript():
                return self.select(self.node(node.value, depth), node.slice)
            case ast.List() | ast.Tuple():
                return self.named_call("Values", [self.node(each, depth) for each in node.elts])
            case ast.UnaryOp():
                return self.call(comparing.NOT, [self.truth(self.node(node.operand, depth))])
            case ast.BoolOp():
                terms = [self.truth(self.node(each, depth)) for each in node.values]
                return _joined(terms, isinstance(node.op, ast.And))
            case ast.Compare():
                sides = pairwise(self.node(each, depth) for each in (node.left, *node.comparators))
                pairs = zip(node.ops, sides, strict=True)
                return _joined([self.compare(sign, *pair) for sign, pair in pairs], True)
        raise self.token(node).unexpected()

    def name(self, name: str) -> Node:
        if (number := lexing.step_number(name)) is None:
            return Name(name)
        if not 1 <= number <= len(self.steps):
            raise Refused(
                f"Unknown step {name!r}. A step can use only those before it, counted from step1."
            )
        step = self.steps[number - 1]
        return Step(number, step.tree)

    def select(self, of: Node, selector: ast.expr) -> Node:
        chosen = self.token(selector).value if isinstance(selector, ast.Name) else None
        if type(chosen) is int and chosen:
            return Select(of, chosen)
        if str(chosen).lower() not in ("all", "any"):
            raise Refused("Select with [all], [any] or a position, which counts from [1].")
        if str(chosen).lower() == "any":
            self.open.add(of)
        return of

    def truth(self, node: Node) -> Node:
        decided = isinstance(node, Call) and node.function.kind == "boolean"
        return node if decided and node not in self.open else self.call(comparing.TRUTH, [node])

    def compare(self, sign: ast.cmpop, left: Node, right: Node) -> Node:
        if type(sign) in _SIGNS:
            return self.call(comparing.COMPARISONS[_SIGNS[type(sign)]], [left, right])
        self.open.discard(right)
        test = comparing.membership(isinstance(sign, ast.NotIn), may_be_several(right))
        return self.call(test, [left, right])

    def named_call(self, name: str, arguments: list[Node]) -> Node:
        if name.lower() == "attr":
            match arguments:
                case [Literal(value=str(attribute))]:
                    return Name(attribute, quoted=True)
            raise Refused("attr takes one name in quotes, as in attr('cm:title').")
        function = registry.find(name)
        _check_arguments(function, arguments)
        if function.name == "GetValue":
            return arguments[0]
        if function.name == "If":
            condition, yes, no, *_ = *arguments, Literal(None)
            return Choice(self.truth(condition), yes, no)
        return self.call(function, arguments)

    def call(self, function: Function, arguments: list[Node]) -> Node:
        call = Call(function, arguments)
        if not (opened := self.open.intersection(arguments)):
            return call
        if len(opened) > 1:
            raise Refused(f"{_ANY} For two lists, write a[any] in b.")
        self.open -= opened
        if function.kind == "boolean":
            return Call(comparing.ANY, [call])
        self.open.add(call)
        return call


def _literal(given: object) -> Literal:
    if isinstance(given, dict):
        if list(given) != ["value"]:
            raise Refused("Write a literal as {value: …}, with no other key.")
        given = given["value"]
    elif isinstance(given, list):
        raise Refused("A step is one line of text. Write several values as Values(a, b).")
    try:
        return Literal(values.loads(values.dumps(given)))
    except TypeError as fault:
        raise Refused(str(fault)) from None


def _joined(terms: list[Node], both: bool) -> Node:
    """By halves, so that a long chain is not a deep tree."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    first, second = _joined(terms[:half], both), _joined(terms[half:], both)
    yes, no = (second, Literal(False)) if both else (Literal(True), second)
    return Choice(first, yes, no, telling=True)


def _check_arguments(function: Function, arguments: list[Node]) -> None:
    parameters = function.parameters
    least = sum(each.default is REQUIRED and not each.repeats for each in parameters)
    repeats = any(each.repeats for each in parameters)
    if len(arguments) < least or (len(arguments) > len(parameters) and not repeats):
        amount = "few" if len(arguments) < least else "many"
        raise Refused(f"{function.name} has too {amount} arguments. Write {function.signature}.")
    try:
        for position, argument in enumerate(arguments):
            name, takes, *_ = function.parameter(position)
            literal = argument.value if isinstance(argument, Literal) else None
            if takes.names and not (type(literal) is str and literal):
                raise ValueError(f"Its {name} must be a text in quotes.")
            read = takes.read_literal or takes.read
            if read and not is_null(literal) and type(literal) is not list:
                read(literal)
        if function.check:
            function.check(
                *(each.value if isinstance(each, Literal) else ... for each in arguments)
            )
    except ValueError as fault:
        raise Refused(f"{function.name}: {fault}") from None
