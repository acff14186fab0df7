"""All that a clause can say. Parsing reduces SQL's many spellings to these few nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple, Self, TypeAlias

from connectors.clauses.patterns import Pattern, fold
from connectors.errors import Refused
from connectors.values import Value

# Applied in Python, since databases disagree about letters outside ASCII. `fold` serves ILIKE.
FUNCTIONS: dict[str, Callable[[str], Value]] = {
    "lower": str.lower,
    "upper": str.upper,
    "length": len,
    "fold": fold,
}


class Place(NamedTuple):
    """A position in the text of a clause."""

    text: str
    offset: int

    def refusal(self, message: str) -> Refused:
        line = self.text.count("\n", 0, self.offset) + 1
        column = self.offset - self.text.rfind("\n", 0, self.offset)
        # A message may quote the clause, which may hold line breaks and lone surrogates.
        message = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
        return Refused(f"Line {line}, column {column} of the clause: {message}")


def shorten(text: str) -> str:
    """Text as a message quotes it."""
    return text if len(text) <= 60 else f"{text[:60]}…"


@dataclass(frozen=True)
class Term:
    """A standard column or an attribute, with the functions around it, innermost first."""

    name: str
    standard: bool
    functions: tuple[str, ...]
    written: str = field(compare=False)
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Now:
    """The moment when the clause is used, or with `midnight` the start of that day."""

    midnight: bool = False
    shift: timedelta = timedelta()

    def __add__(self, shift: timedelta) -> Self:
        return type(self)(self.midnight, self.shift + shift)


@dataclass(frozen=True)
class LastRun(Now):
    """`:last_success`: not now, but when the job's last clean run started."""


class Literal(NamedTuple):
    # A Value, or a Now.
    value: Value
    # A number as it was typed, which is how it meets text: 007 is not '7'.
    digits: str | None = None


class Bound(NamedTuple):
    operator: str
    literal: Literal


@dataclass(frozen=True)
class Compare:
    """One value of the term meets all the bounds. BETWEEN has two."""

    term: Term
    bounds: tuple[Bound, ...]


@dataclass(frozen=True)
class CompareTerms:
    term: Term
    operator: str
    other: Term


@dataclass(frozen=True)
class InList:
    term: Term
    literals: tuple[Literal, ...]


@dataclass(frozen=True)
class InSelect:
    term: Term
    sql: str


@dataclass(frozen=True)
class Like:
    term: Term
    pattern: Pattern


@dataclass(frozen=True)
class IsNull:
    term: Term


@dataclass(frozen=True)
class Constant:
    truth: bool | None


@dataclass(frozen=True)
class Not:
    part: "Condition"


@dataclass(frozen=True)
class IsTrue:
    """False where its part is unknown."""

    part: "Condition"


@dataclass(frozen=True)
class And:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Condition", ...]


Predicate: TypeAlias = Compare | CompareTerms | InList | InSelect | Like | IsNull
Condition: TypeAlias = Predicate | Constant | Not | IsTrue | And | Or


def predicates(condition: Condition) -> Iterator[Predicate]:
    match condition:
        case And(parts) | Or(parts):
            for part in parts:
                yield from predicates(part)
        case Not(part) | IsTrue(part):
            yield from predicates(part)
        case Constant():
            pass
        case _:
            yield condition


def type_names(condition: Condition) -> set[str] | None:
    """None where items of any type may meet the condition."""
    match condition:
        case And(parts):
            known = [names for names in map(type_names, parts) if names is not None]
            return set.intersection(*known) if known else None
        case Or(parts):
            known = [names for names in map(type_names, parts) if names is not None]
            return set.union(*known) if len(known) == len(parts) else None
        case Compare(Term("objecttypename", True, ()), [Bound("eq", literal)]):
            return {literal.digits or str(literal.value)}
        case InList(Term("objecttypename", True, ()), literals):
            return {literal.digits or str(literal.value) for literal in literals}
    return None
