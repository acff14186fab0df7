"""The allow-list: turn sqlglot's syntax tree into a clause's tree, and refuse all else."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from sqlglot import exp

from audit import limits
from connectors.clauses import kinds, lexing, times, tree
from connectors.clauses.grammar import syntax_tree
from connectors.clauses.patterns import Pattern
from connectors.clauses.selects import refuse_correlated
from connectors.clauses.tree import Bound, Condition, LastRun, Literal, Now, Place, Term, shorten
from connectors.errors import Refused
from connectors.item import COLUMNS

Node = exp.Expr

_OPERATORS = {exp.EQ: "eq", exp.NEQ: "ne", exp.LT: "lt", exp.LTE: "le", exp.GT: "gt", exp.GTE: "ge"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_TEXT_FUNCTIONS = {"lower": "lower", "upper": "upper", "length": "length", "len": "length"}
_LONGEST_SHIFT = timedelta(days=365_000)
_USE_IN = "A sub-select can only follow a column and IN, as in systemid IN (SELECT …)."


def parse(text: str) -> Condition:
    return parse_outline(text, lexing.outline(text))


def parse_outline(text: str, outline: lexing.Outline) -> Condition:
    reader = _Reader(text, outline.selects)
    try:
        return reader.condition(syntax_tree(outline.text, text))
    except RecursionError:
        raise Place(text, 0).refusal(lexing.TOO_DEEP) from None


class _Reader:
    def __init__(self, text: str, selects: dict[int, str]) -> None:
        self.text = text
        self.selects = selects
        self.conditions = 0

    def condition(self, node: Node) -> Condition:
        node = _bare(node)
        match node:
            case exp.And():
                return tree.And(tuple(map(self.condition, node.flatten())))
            case exp.Or():
                return _any_of(map(self.condition, node.flatten()))
            case exp.Not():
                return _negate(self.condition(node.this))
        found = self.predicate(node)
        negatable = node.this if isinstance(node, exp.Escape) else node
        return _negate(found) if negatable.args.get("negate") else found

    def predicate(self, node: Node) -> Condition:
        match node:
            case exp.Is():
                return self.truth_test(node)
            case exp.In():
                return self.membership(node)
            case exp.Between() if not node.args.get("symmetric"):
                return self.between(node)
            case exp.Like() | exp.ILike():
                return self.like(node, None)
            case exp.Escape(this=exp.Like() | exp.ILike()):
                return self.like(node.this, self.string(node.expression))
            case exp.Binary() if type(node) in _OPERATORS:
                left, right = self.operand(node.this), self.value(node.expression, node.this)
                return self.compare(node, left, _OPERATORS[type(node)], right)
        subject = self.operand(node)
        if isinstance(subject, Literal) and not isinstance(subject.value, bool | None):
            raise self.refusal(node, "A value is not a condition. Compare a column with it.")
        return self.compare(node, subject, "eq", Literal(True))

    def compare(
        self, node: Node, left: Term | Literal, op: str, right: Term | Literal
    ) -> Condition:
        self.count(node)
        if isinstance(left, Term):
            if isinstance(right, Term):
                return tree.CompareTerms(left, op, right)
            return tree.Compare(left, (Bound(op, right),))
        if isinstance(right, Term):
            return tree.Compare(right, (Bound(_MIRRORED[op], left),))
        # Generated clauses often start with 1 = 1.
        if left.value is None or right.value is None:
            return tree.Constant(None)
        if type(left.value) is type(right.value) and isinstance(left.value, str | Decimal | bool):
            return tree.Constant(getattr(operator, op)(left.value, right.value))
        raise self.refusal(node, "This compares two fixed values. Put a column on one side.")

    def between(self, node: Node) -> Condition:
        subject = self.operand(node.this)
        low, high = (self.value(node.args[end], node.this) for end in ("low", "high"))
        if isinstance(subject, Term) and isinstance(low, Literal) and isinstance(high, Literal):
            self.count(node)
            bounds = (Bound("ge", low), Bound("le", high))
            if any(isinstance(end.value, LastRun) for end in (low, high)):
                return tree.And(tuple(tree.Compare(subject, (bound,)) for bound in bounds))
            return tree.Compare(subject, bounds)
        return tree.And(
            (self.compare(node, subject, "ge", low), self.compare(node, subject, "le", high))
        )

    def membership(self, node: Node) -> Condition:
        subject = self.operand(node.this)
        if not node.expressions:
            raise self.refusal(node, "IN takes values in parentheses, as in IN ('a', 'b').")
        start = _bare(node.expressions[0]).meta.get("start", -1)
        if start in self.selects and len(node.expressions) == 1 and isinstance(subject, Term):
            self.count(node)
            refuse_correlated(self.selects[start], Place(self.text, start))
            return tree.InSelect(subject, self.selects[start])
        members = [self.value(member, node.this) for member in node.expressions]
        literals = tuple(member for member in members if isinstance(member, Literal))
        if isinstance(subject, Term) and len(literals) == len(members) > 1:
            self.count(node)
            return tree.InList(subject, literals)
        return _any_of(self.compare(node, subject, "eq", member) for member in members)

    def like(self, node: Node, escape: str | None) -> Condition:
        self.count(node)
        term = self.operand(node.this)
        if not isinstance(term, Term):
            raise self.refusal(node, "LIKE takes a column on its left, as in name LIKE 'a%'.")
        if isinstance(node.expression, exp.Null):
            return tree.Compare(term, (Bound("eq", Literal(None)),))
        ignore_case = isinstance(node, exp.ILike)
        try:
            pattern = Pattern.read(self.string(node.expression), escape, ignore_case)
        except ValueError as error:
            raise self.refusal(node.expression, str(error)) from None
        return tree.Like(_wrap(term, "fold") if ignore_case else term, pattern)

    def truth_test(self, node: Node) -> Condition:
        test = node.expression
        if isinstance(test, exp.Null):
            self.count(node)
            subject = self.operand(node.this)
            if isinstance(subject, Term):
                return tree.IsNull(subject)
            return tree.Constant(subject.value is None)
        if not isinstance(test, exp.Boolean) or isinstance(node.this, exp.Is | exp.Not):
            raise self.refusal(node, "IS takes one NULL, TRUE or FALSE. Compare values with =.")
        if isinstance(_bare(node.this), exp.Column | exp.Anonymous):
            return tree.IsTrue(
                self.compare(node, self.operand(node.this), "eq", Literal(test.this))
            )
        part = self.condition(node.this)
        return tree.IsTrue(part if test.this else _negate(part))

    def value(self, node: Node, subject: Node) -> Term | Literal:
        """The right side of a comparison, where "word" is more often a slip than a column."""
        if _is_quoted(node) and node.name.isidentifier() and not _is_quoted(subject):
            word = shorten(node.name)
            raise self.refusal(
                node,
                f"Double quotes name a column. For text, use single quotes: '{word}'. "
                f"For the column, write {word} without quotes.",
            )
        return self.operand(node)

    def operand(self, node: Node) -> Term | Literal:
        node = _bare(node)
        if node.meta.get("start") in self.selects or isinstance(node, exp.Exists):
            raise self.refusal(node, _USE_IN)
        try:
            return self._operand(node)
        except ValueError as error:
            raise self.refusal(node, str(error)) from None
        except OverflowError:
            raise self.refusal(node, "This time is out of range. Shorten the interval.") from None

    def _operand(self, node: Node) -> Term | Literal:
        match node:
            case exp.Literal(is_string=True) | exp.National():
                return Literal(node.name)
            case exp.Literal() if kinds.NUMBER.fullmatch(node.name):
                return Literal(Decimal(node.name), node.name)
            case exp.Neg(this=exp.Literal()) if digits := self.literal(node.this).digits:
                return Literal(Decimal(f"-{digits}"), f"-{digits}")
            case exp.Boolean():
                return Literal(node.this)
            case exp.Null():
                return Literal(None)
            case exp.Column(this=exp.Identifier()):
                return self.column(node)
            case exp.Anonymous():
                return self.call(node)
            case exp.CurrentTimestamp(this=None) | exp.CurrentDate(this=None):
                return Literal(Now(midnight=isinstance(node, exp.CurrentDate)))
            case exp.Cast() if node.to.is_type(*lexing.TIME_TYPES):
                moment = times.read_iso(self.string(node.this))
                if node.to.is_type("date"):
                    moment = datetime(moment.year, moment.month, moment.day)
                return Literal(moment)
            case exp.Add() | exp.Sub():
                return self.shifted(node)
            case exp.Alias():
                raise self.refusal(
                    node.args["alias"],
                    f"{shorten(node.alias)!r} is not expected here. Join conditions with AND or "
                    "OR, put text in single quotes and a name with spaces in double quotes.",
                )
            case exp.Placeholder() if node.name.lower() == lexing.LAST_SUCCESS:
                return Literal(LastRun())
            case exp.Placeholder() | exp.Parameter():
                raise ValueError(
                    "A clause takes no parameters but :last_success. Write the value itself."
                )
        raise ValueError(
            "A clause cannot hold this. Compare a column with a value or another column, "
            "using =, <>, <, <=, >, >=, BETWEEN, IN, LIKE, ILIKE or IS."
        )

    def column(self, node: exp.Column) -> Term | Literal:
        if node.table:
            name = shorten(".".join(part.name for part in node.parts))
            raise ValueError(
                f'Columns have no table. Drop the prefix, or quote a name with a dot: "{name}".'
            )
        name = node.name.casefold()
        if name == "sysdate" and not _is_quoted(node):
            return Literal(Now())
        return Term(name, name in COLUMNS, (), node.name, self.place(node))

    def call(self, node: Node) -> Term | Literal:
        name = node.name.lower()
        match name, node.expressions:
            case _, [argument] if name in _TEXT_FUNCTIONS:
                subject = self.operand(argument)
                if isinstance(subject, Term):
                    return _wrap(subject, _TEXT_FUNCTIONS[name])
                result = tree.FUNCTIONS[_TEXT_FUNCTIONS[name]](self.string(argument))
                return Literal(result if isinstance(result, str) else Decimal(result))
            case "attr", [argument]:
                written = self.string(argument)
                return Term(written.casefold(), False, (), written, self.place(node))
            case "to_date" | "to_timestamp", [text]:
                return Literal(times.read_iso(self.string(text)))
            case "to_date" | "to_timestamp", [text, mask]:
                return Literal(times.read_masked(self.string(text), self.string(mask)))
            case "now" | "getdate", []:
                return Literal(Now())
        if any(argument.meta.get("start") in self.selects for argument in node.expressions):
            raise ValueError(_USE_IN)
        raise ValueError(
            f"{shorten(node.name)}() is unknown, or takes other arguments. Use lower(column), "
            "upper(column), length(column), attr('name'), to_date('text', 'mask') or now()."
        )

    def shifted(self, node: Node) -> Literal:
        start, amount = self.operand(node.this), _bare(node.expression)
        if not (isinstance(start, Literal) and isinstance(start.value, Now | datetime)):
            raise ValueError(
                "+ and - only move a fixed time, as in now() - INTERVAL '7 days'. "
                "Put a date in single quotes, and a name with a hyphen in double quotes."
            )
        if isinstance(amount, exp.Interval) and amount.this:
            shift = times.read_interval(self.literal(amount.this).value, amount.text("unit"))
        else:
            shift = times.read_interval(self.literal(amount).digits, "days")
        moved = start.value + (shift if isinstance(node, exp.Add) else -shift)
        if isinstance(moved, Now) and abs(moved.shift) > _LONGEST_SHIFT:
            raise OverflowError
        return Literal(moved)

    def literal(self, node: Node) -> Literal:
        found = self.operand(node)
        if isinstance(found, Term):
            raise self.refusal(node, "This must be a fixed value. Put text in single quotes.")
        return found

    def string(self, node: Node) -> str:
        value = self.literal(node).value
        if not isinstance(value, str):
            raise self.refusal(node, "This must be text. Put it in single quotes.")
        return value

    def count(self, node: Node) -> None:
        self.conditions += 1
        if self.conditions > limits.CLAUSE_CONDITIONS:
            raise self.refusal(node, lexing.TOO_MANY)

    def place(self, node: Node) -> Place:
        """Only names and literals know where they stand, so a node stands at its first."""
        starts = [part.meta["start"] for part in node.walk() if "start" in part.meta]
        if not starts and isinstance(node.parent, Node):
            return self.place(node.parent)
        return Place(self.text, min(starts, default=0))

    def refusal(self, node: Node, message: str) -> Refused:
        return self.place(node).refusal(message)


def _bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _is_quoted(node: Node) -> bool:
    return isinstance(node, exp.Column) and bool(node.this.args.get("quoted"))


def _wrap(term: Term, function: str) -> Term:
    return replace(term, functions=(*term.functions, function))


def _negate(condition: Condition) -> Condition:
    return condition.part if isinstance(condition, tree.Not) else tree.Not(condition)


def _any_of(conditions: Iterable[Condition]) -> Condition:
    """OR, with the equalities of each term joined in one IN, which costs one look-up an item."""
    parts: list[Condition] = []
    equal: dict[Term, list[Literal]] = {}
    for condition in conditions:
        match condition:
            case tree.Compare(term, [Bound("eq", literal)]):
                equal.setdefault(term, []).append(literal)
            case _:
                parts.append(condition)
    for term, literals in equal.items():
        if len(literals) == 1:
            parts.append(tree.Compare(term, (Bound("eq", literals[0]),)))
        else:
            parts.append(tree.InList(term, tuple(literals)))
    return parts[0] if len(parts) == 1 else tree.Or(tuple(parts))
