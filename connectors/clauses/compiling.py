"""Turn a clause's tree into ORM expressions.

The ORM has two truth values and SQL has three. So each node is asked one of four questions (is it
true, false, not true, not false), and the answer is a filter that is never null.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta, tzinfo
from typing import Any, NamedTuple

from django.db.models import BooleanField, Exists, ExpressionWrapper, F, Func, OuterRef, Q, Value
from django.db.models import lookups as orm
from django.db.models.functions import Left
from django.utils import timezone

from connectors import sql
from connectors.adapter import Adapter
from connectors.clauses import times, tree
from connectors.clauses.checking import STANDARD_KINDS
from connectors.clauses.index import current_indexes
from connectors.clauses.kinds import Kind, key_of, read_as
from connectors.clauses.lists import Lists
from connectors.clauses.patterns import Matches
from connectors.clauses.tree import Condition, LastRun, Literal, Now, Predicate, Term
from connectors.last_success import FIRST_RUN, LastSuccess
from connectors.models import Catalog, IndexedValue, ListedValue, ValueIndex

# Not `Q()` and `pk__in=[]`, which the ORM drops or answers without making any SQL.
ALWAYS, NEVER = Q(Value(True)), Q(Value(False))
_LOOKUPS = {
    "eq": orm.Exact,
    "lt": orm.LessThan,
    "le": orm.LessThanOrEqual,
    "gt": orm.GreaterThan,
    "ge": orm.GreaterThanOrEqual,
}


class Verdict(NamedTuple):
    """Where something is true and where it is false. Elsewhere it is unknown."""

    true: Q
    false: Q


UNKNOWN = Verdict(NEVER, NEVER)
# Judges one value, given its kind and the name of the field that holds it.
Test = Callable[[Kind, str], Verdict]


class Bytewise(Func):
    """Text in the order of its code points, which is SQLite's own order."""

    template = "%(expressions)s"

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template='%(expressions)s COLLATE "C"')


class Probe(Exists):
    """EXISTS as one index look-up per row.

    PostgreSQL would make a join of a bare EXISTS. It has no statistics on rows that were written
    a moment ago, takes them for a few, and then compares each with every item.
    """

    template = "(EXISTS(%(subquery)s) IS TRUE)"


class Compiler:
    def __init__(
        self, catalog: Catalog, source: Adapter, zone: tzinfo, lists: Lists, last: LastSuccess
    ) -> None:
        self.last = last
        self.catalog = catalog
        self.source = source
        self.zone = zone
        self.lists = lists
        self.now = timezone.now()
        self.indexes: dict[Term, ValueIndex] = {}

    def compile(self, condition: Condition) -> Q:
        """A filter for the items of which the condition is true."""
        terms = (term for part in tree.predicates(condition) for term in _indexed_terms(part))
        self.indexes = current_indexes(self.catalog, terms, self.zone)
        return self._where(condition, True, True)

    def _where(self, condition: Condition, truth: bool, holds: bool) -> Q:
        """Where the condition has this truth value or, without `holds`, has not."""
        match condition:
            case tree.Constant():
                return ALWAYS if (condition.truth is truth) == holds else NEVER
            case tree.Not(part):
                return self._where(part, not truth, holds)
            case tree.IsTrue(part):
                return self._where(part, True, truth == holds)
            case tree.And(parts) | tree.Or(parts):
                every = (isinstance(condition, tree.And) == truth) == holds
                filters = [self._where(part, truth, holds) for part in _largest_first(parts)]
                return _join(filters, Q.AND if every else Q.OR)
        verdict = self._judge(condition)
        found = verdict.true if truth else verdict.false
        return found if holds else ~found

    def _judge(self, predicate: Predicate) -> Verdict:
        match predicate:
            case tree.IsNull(term):
                if _indexed_terms(predicate):
                    return _decided(~Q(Probe(self._entries(term))))
                return _decided(Q(**{f"{term.name}__isnull": True}))
            case tree.Compare(_, bounds):
                verdict = self._any_value(predicate, lambda *value: self._within(bounds, *value))
                return self._with_unstamped_changes(predicate, verdict)
            case tree.Like(_, pattern):
                return self._any_value(
                    predicate,
                    lambda kind, field: (
                        _decided(Q(Matches(field, pattern))) if kind is Kind.TEXT else UNKNOWN
                    ),
                )
            case tree.InList(_, literals):
                return self._among(predicate, map(self._fixed, literals))
            case tree.InSelect(_, select):
                return self._among(predicate, map(Literal, self.source.select(select)))
        return self._any_pair(predicate)

    def _with_unstamped_changes(self, predicate: tree.Compare, by_time: Verdict) -> Verdict:
        """What a scan has found changed since the last success was modified after it, whatever
        its stamp says. A moved or restored file keeps an old one."""
        term, [(operator, literal), *_] = predicate.term, predicate.bounds
        moment = literal.value
        if not (term.standard and term.name == "lastmodificationtime"):
            return by_time
        if (
            not isinstance(moment, LastRun)
            or moment.shift > timedelta()
            or operator in ("eq", "ne")
        ):
            return by_time
        later = operator in ("gt", "ge")
        after, before = by_time if later else reversed(by_time)
        changed = Q(update_number__gt=self.last.update_number)
        if self.catalog.shows_deleted and not moment.shift:
            # A tombstone has the time of its scan, which the last success may have made itself.
            after, before = changed, ~changed
        else:
            after, before = after | changed, before & ~changed
        return Verdict(after, before) if later else Verdict(before, after)

    def _any_value(self, predicate: Predicate, test: Test) -> Verdict:
        """True if the test is of some value, and false if there are values and it is of all."""
        term = predicate.term
        if not _indexed_terms(predicate):
            verdict = test(STANDARD_KINDS[term.name], term.name)
            present = Q(**{f"{term.name}__isnull": False})
            return Verdict(present & verdict.true, present & verdict.false)
        verdicts = {kind: test(kind, "key") for kind in self._kinds(predicate)}
        if not verdicts:
            return UNKNOWN
        true = _join([Q(kind=kind) & verdicts[kind].true for kind in verdicts], Q.OR)
        false = _join([Q(kind=kind) & verdicts[kind].false for kind in verdicts], Q.OR)
        entries = self._entries(term)
        return Verdict(
            Q(Probe(entries.filter(true))), Q(Probe(entries)) & ~Q(Probe(entries.filter(~false)))
        )

    def _any_pair(self, predicate: tree.CompareTerms) -> Verdict:
        entries, others = self._entries(predicate.term), self._entries(predicate.other)
        partners = self._entries(predicate.other, "item")
        alike = Q(kind=OuterRef("kind")) & ~Q(kind=Kind.OTHER)
        same = _compare(Bytewise(OuterRef("key")), predicate.operator, Bytewise("key"))
        unlike = _incomparable(predicate.operator)
        true = (alike & same.true) | (~alike & unlike.true)
        false = (alike & same.false) | (~alike & unlike.false)
        return Verdict(
            Q(Probe(entries.filter(Probe(partners.filter(true))))),
            Q(Probe(entries), Probe(others))
            & ~Q(Probe(entries.filter(Probe(partners.filter(~false))))),
        )

    def _within(self, bounds: Sequence[tree.Bound], kind: Kind, field: str) -> Verdict:
        verdicts = []
        for operator, literal in bounds:
            value = read_as(kind, self._fixed(literal))
            if value is None:
                verdicts.append(UNKNOWN if literal.value is None else _incomparable(operator))
            elif field == "key" or kind is Kind.TEXT:
                verdicts.append(_compare(Bytewise(field), operator, key_of(value, self.zone)))
            else:
                native = times.instant(value, self.zone) if kind is Kind.INSTANT else value
                verdicts.append(_compare(F(field), operator, Value(native)))
        trues, falses = zip(*verdicts, strict=True)
        return Verdict(_join(trues, Q.AND), _join(falses, Q.OR))

    def _among(self, predicate: Predicate, literals: Iterable[Literal]) -> Verdict:
        listed = self.lists.store(literals, self._kinds(predicate), self.zone)
        if listed.empty:
            # As in SQL, even NULL is not in an empty set.
            return Verdict(NEVER, ALWAYS)

        def test(kind: Kind, field: str) -> Verdict:
            prefix = Left(OuterRef(field), ListedValue.PREFIX_LENGTH)
            equal = ListedValue.objects.filter(
                list=listed.pk, kind=kind, prefix=prefix, key=OuterRef(field)
            )
            return Verdict(Q(Probe(equal)), NEVER if listed.has_null else ~Q(Probe(equal)))

        return self._any_value(predicate, test)

    def _kinds(self, predicate: Predicate) -> list[Kind]:
        if _indexed_terms(predicate):
            return [Kind(letter) for letter in self.indexes[predicate.term].kinds]
        return [STANDARD_KINDS[predicate.term.name]]

    def _entries(self, term: Term, item: str = "pk") -> Any:
        return IndexedValue.objects.filter(index=self.indexes[term], item=OuterRef(item))

    def _fixed(self, literal: Literal) -> Literal:
        if isinstance(literal.value, LastRun):
            shift = timedelta() if self.last == FIRST_RUN else literal.value.shift
            return Literal(self.last.started + shift)
        if isinstance(literal.value, Now):
            return Literal(times.resolve(literal.value, self.now, self.zone))
        return literal


def _indexed_terms(predicate: Predicate) -> list[Term]:
    """The terms that need the value index. Most uses of a standard column read the catalog's."""
    term = predicate.term
    if isinstance(predicate, tree.CompareTerms):
        return [term, predicate.other]
    if not term.standard or term.functions:
        return [term]
    # Lists hold keys, and only a text column is its own key.
    listed = isinstance(predicate, tree.InList | tree.InSelect)
    return [term] if listed and STANDARD_KINDS[term.name] is not Kind.TEXT else []


def _decided(true: Q) -> Verdict:
    return Verdict(true, ~true)


def _compare(left: Any, operator: str, right: Any) -> Verdict:
    if operator == "ne":
        return _decided(~Q(orm.Exact(left, right)))
    return _decided(Q(_LOOKUPS[operator](left, right)))


def _incomparable(operator: str) -> Verdict:
    """Values of different kinds are unequal, and neither is the greater."""
    return {"eq": Verdict(NEVER, ALWAYS), "ne": Verdict(ALWAYS, NEVER)}.get(operator, UNKNOWN)


def _largest_first(parts: Iterable[Condition]) -> list[Condition]:
    """SQLite's parser has a stack of 100, and nesting on the left takes a third as much of it."""
    return sorted(parts, key=lambda part: -sum(1 for _ in tree.predicates(part)))


def _join(filters: Sequence[Q], connector: str) -> Q:
    """SQLite refuses a chain of 1,000 operators, so a long one is bracketed in groups."""
    if len(filters) > 10:
        first, *rest = filters
        groups = (Q(*group, _connector=connector) for group in sql.chunked(rest, 50))
        filters = [first, *(Q(ExpressionWrapper(group, BooleanField())) for group in groups)]
    return Q(*filters, _connector=connector)
