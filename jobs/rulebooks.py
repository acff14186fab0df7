"""Gather from the database what rules need, since they touch no ORM themselves."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from audit.errors import did_you_mean
from connectors import values
from connectors.adapter import Adapter
from connectors.description import Description
from connectors.errors import Refused, Retry, Stop
from connectors.models import Connector
from connectors.traits import Notation
from connectors.values import Value
from jobs.models import Execution, MappingList, ObjectType, RuleSet
from jobs.rules.context import Environment
from jobs.rules.definitions import Mappings, Route, Rulebook, RuleSpec
from jobs.rules.rule import Rule

_ANSWERS_KEPT = 10_000
# In characters. A longer question or answer is not kept.
_LONGEST_KEPT = 2000


def freeze(rule_set: RuleSet | None) -> dict[str, Any]:
    """The record for `Rulebook.from_record`. The rule set need not be saved."""
    types = dict(ObjectType.objects.values_list("name", "attributes"))
    if rule_set is None:
        return {"routes": [], "lists": {}, "types": types}
    return {
        "name": rule_set.name,
        "unmatched": str(rule_set.unmatched),
        "date_order": str(rule_set.date_order),
        "decimal_mark": str(rule_set.decimal_mark),
        "routes": rule_set.routes,
        "lists": lists_named(_list_names(rule_set), rule_set),
        "types": types,
    }


def in_effect(record: Any, execution: Execution) -> dict[str, Any]:
    """A frozen record without the object types that none of the execution's items can get."""
    routes = [route for each in record["routes"] if (route := Route(**each)).enabled]
    if not execution.encoded_source or any(route.type_rule for route in routes):
        return record
    names = {name for route in routes for name in (route.type, *route.categories)}
    if record["unmatched"] == "copy" or not all(route.type for route in routes):
        description = Description.from_record(values.loads(execution.encoded_source)[0])
        names.update(kind.name for kind in description.item_types)
    return record | {"types": {n: each for n, each in record["types"].items() if n in names}}


def lists_named(names: set[str], rule_set: RuleSet | None) -> dict[str, dict[str, Any]]:
    """The records of those that exist. A rule set's own lists hide the global ones."""
    own = rule_set.mapping_lists if rule_set else {}
    keys = [each.name for each in fields(Mappings)]
    shared = MappingList.objects.filter(name__in=names - own.keys()).values("name", *keys)
    found = {row["name"]: row for row in shared} | {n: own[n] for n in names & own.keys()}
    return {name: {k: found[name][k] for k in keys if k in found[name]} for name in sorted(found)}


def _list_names(rule_set: RuleSet) -> set[str]:
    names: set[str] = set()
    for route in (Route(**record) for record in rule_set.routes):
        specs: list[RuleSpec] = [route.type_rule, *(spec for _, spec in route.attributes)]
        for spec in specs:
            # The editor freezes rules that are half typed, and a type's rule may be empty.
            with suppress(Refused):
                names |= Rule(spec).lists
    return names


@contextmanager
def environment(
    book: Rulebook, source: Connector | None, now: datetime | None = None
) -> Iterator[Environment]:
    given = source.notation if source else Notation()
    with ExitStack() as stack:
        yield Environment(
            lists=book.lists,
            key=_hash_key(),
            now=now or timezone.now(),
            zone=given.zone,
            date_order=book.date_order or given.date_order,
            decimal_mark=book.decimal_mark or given.decimal_mark,
            among_commas=cache(partial(_has_decimal_commas, source)),
            query=_Queries(stack).ask,
        )


def _has_decimal_commas(source: Connector | None) -> bool:
    if source is None:
        return False
    with source.open() as adapter:
        return adapter.has_decimal_commas()


def _hash_key() -> bytes:
    if settings.MOTION_HASH_KEY:
        return settings.MOTION_HASH_KEY.encode(errors="surrogateescape")
    return salted_hmac("motion.rules", "hash key", algorithm="sha256").digest()


class _TooLong(Exception):
    """Carries an answer past the cache."""


class _Queries:
    """Opens each connector when it is first asked, and remembers the latest answers."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._adapters: dict[str, Adapter] = {}
        self._remembered = lru_cache(_ANSWERS_KEPT)(self._answer)

    def ask(self, connector: str, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        try:
            return values.loads(self._remembered(connector, sql, values.dumps(dict(parameters))))
        except _TooLong as answer:
            return answer.args[0]

    def _answer(self, connector: str, sql: str, parameters: str) -> str:
        try:
            rows = self._adapter(connector).look_up(sql, values.loads(parameters))
        except Retry as fault:
            raise Stop(f"GetDataFromSql cannot reach connector {connector!r}: {fault}") from None
        except Refused as fault:
            raise type(fault)(f"GetDataFromSql on {connector!r}: {fault}") from None
        answer = values.dumps(rows)
        if len(answer) + len(parameters) > _LONGEST_KEPT:
            raise _TooLong(rows)
        return answer

    def _adapter(self, name: str) -> Adapter:
        if name not in self._adapters:
            if (connector := Connector.objects.filter(name=name).first()) is None:
                known = Connector.objects.values_list("name", flat=True)
                raise Refused(f"There is no such connector. {did_you_mean(name, known)}")
            self._adapters[name] = self._stack.enter_context(connector.open())
        return self._adapters[name]
