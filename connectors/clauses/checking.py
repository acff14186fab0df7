"""Hold a clause against what its source says about itself."""

from datetime import datetime

from audit.errors import did_you_mean
from connectors.clauses import tree
from connectors.clauses.kinds import Kind, read_as
from connectors.clauses.tree import Literal, Now, Term, shorten
from connectors.description import Description
from connectors.item import COLUMNS

STANDARD_KINDS = dict.fromkeys(COLUMNS, Kind.TEXT) | {
    "lastmodificationtime": Kind.INSTANT,
    "creationtime": Kind.INSTANT,
    "systemitem": Kind.BOOLEAN,
}
_DESCRIBED_KINDS = {
    "text": {Kind.TEXT},
    "integer": {Kind.NUMBER},
    "decimal": {Kind.NUMBER},
    "float": {Kind.NUMBER},
    "boolean": {Kind.BOOLEAN},
    "bytes": {Kind.BYTES},
    "datetime": {Kind.INSTANT},
    "date": {Kind.INSTANT},
    "time": {Kind.TIME_OF_DAY},
    "any": set(Kind),
}
# What a column holds, and how to ask about it.
_ADVICE = {
    Kind.TEXT: ("text", "Compare it with text in single quotes."),
    Kind.NUMBER: ("numbers", "Compare it with a number, such as 42."),
    Kind.BOOLEAN: ("booleans", "Compare it with TRUE or FALSE."),
    Kind.INSTANT: ("times", "Compare it with '2016-04-17 09:30:00' or to_date('text', 'mask')."),
    Kind.TIME_OF_DAY: ("times of day", "Compare it with a time such as '09:30:00'."),
    Kind.BYTES: ("bytes", "Test it with IS NULL or a sub-select."),
}


class Checker:
    def __init__(self, description: Description) -> None:
        self.types = {item_type.name.casefold() for item_type in description.item_types}
        self.names = set(COLUMNS)
        self.attributes: dict[str, set[Kind]] = {}
        self.sensitive: set[str] = set()
        for item_type in description.item_types:
            for attribute in item_type.attributes:
                self.names.add(attribute.name)
                kinds = self.attributes.setdefault(attribute.name.casefold(), set())
                kinds |= _DESCRIBED_KINDS[attribute.kind]
                if attribute.sensitive:
                    self.sensitive.add(attribute.name.casefold())

    def check(self, condition: tree.Condition) -> None:
        for predicate in tree.predicates(condition):
            term, kinds = predicate.term, self._kinds(predicate.term)
            match predicate:
                case tree.Compare(bounds=bounds):
                    for operator, literal in bounds:
                        _check_literal(term, kinds, operator, literal)
                case tree.InList(literals=literals):
                    for literal in literals:
                        _check_literal(term, kinds, "eq", literal)
                case tree.CompareTerms(other=other):
                    self._check_pair(term, kinds, other)
                case tree.Like() if Kind.TEXT not in kinds:
                    raise _mismatch(term, kinds, "LIKE cannot match it")

    def _check_pair(self, term: Term, kinds: set[Kind], other: Term) -> None:
        quote_it = f"If it is text, put it in single quotes: '{shorten(other.written)}'."
        # A table and one of its columns often share a name.
        if term.name == "objecttypename" and other.name in self.types:
            raise other.place.refusal(f"{shorten(other.written)} is read as a column. {quote_it}")
        if not kinds & self._kinds(other, quote_it):
            raise _mismatch(term, kinds, f"it cannot be compared with {_show(other)}")

    def _kinds(self, term: Term, hint: str = "") -> set[Kind]:
        if term.standard:
            kinds = {STANDARD_KINDS[term.name]}
        elif term.name in self.sensitive:
            raise term.place.refusal(
                f"{shorten(term.written)} is sensitive, so the catalog does not hold its values. "
                "Select by another column."
            )
        elif term.name in self.attributes:
            kinds = self.attributes[term.name]
        else:
            name = shorten(term.written)
            raise term.place.refusal(
                f"Unknown column {name!r}. {did_you_mean(name, self.names)} {hint}".rstrip()
            )
        for function in term.functions:
            if Kind.TEXT not in kinds:
                user = "ILIKE" if function == "fold" else f"{function}()"
                raise term.place.refusal(
                    f"{user} needs text, and gets {_ADVICE[min(kinds)][0]} from "
                    f"{shorten(term.written)}. {_ADVICE[min(kinds)][1]}"
                )
            kinds = {Kind.NUMBER if function == "length" else Kind.TEXT}
        return kinds


def _check_literal(term: Term, kinds: set[Kind], operator: str, literal: Literal) -> None:
    if literal.value is None or Kind.OTHER in kinds:
        return
    if isinstance(literal.value, Now):
        literal = Literal(datetime.min)
    if all(read_as(kind, literal) is None for kind in kinds):
        raise _mismatch(term, kinds, f"it cannot be compared with {_show(literal)}")
    if kinds == {Kind.TEXT} and literal.digits and operator not in ("eq", "ne"):
        raise _mismatch(term, kinds, "it is not in numeric order: '10' comes before '9'")


def _mismatch(term: Term, kinds: set[Kind], consequence: str) -> Exception:
    holds, remedy = _ADVICE[min(kinds)]
    return term.place.refusal(f"{_show(term)} holds {holds}, so {consequence}. {remedy}")


def _show(operand: Term | Literal) -> str:
    match operand:
        case Term(functions=[*_, function]):
            return f"{function}({shorten(operand.written)})"
        case Term():
            return shorten(operand.written)
        case Literal(value=datetime()):
            return "a time"
        case Literal(value=str(text)):
            return repr(shorten(text))
    return shorten(operand.digits or str(operand.value).upper())
