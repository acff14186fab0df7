"""What a rule set makes of a source's Description, so that a target can prepare for the items."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from connectors.description import Attribute, Description, ItemType, Kind, ReferenceType
from connectors.item import COLUMNS
from jobs.rules.definitions import AttributeType, Route, Rulebook
from jobs.rules.rule import Rule

_KINDS: dict[str, Kind] = {
    "boolean": "boolean",
    "integer": "integer",
    "string": "text",
    "id": "text",
    "datetime": "datetime",
    "double": "decimal",
}
_UNCHANGED = Route("", unmapped="copy")
# A route's number, or None for no route, and the source type of some item that takes it.
Taken = Iterable[tuple[int | None, str]]


def describe(book: Rulebook, source: Description, taken: Taken) -> Description:
    """A type that comes from a rule is left out, since only its items can tell its name."""
    types: dict[str, ItemType] = {}
    pointing: dict[str, list[str]] = {}
    untyped = set(source.untyped)
    for route, origin in _ways(book, source, taken):
        if route.type_rule:
            untyped.update(name for name, _ in route.attributes)
            untyped.update(each.name for each in origin.attributes if route.unmapped == "copy")
            continue
        name = route.type or origin.name
        declared = [each for n in (name, *route.categories) for each in book.types.get(n, ())]
        attributes = _attributes(route, origin, {each.name.casefold(): each for each in declared})
        for attribute, spec in route.attributes:
            if Rule(spec).gives == "references":
                pointing.setdefault(attribute, []).append(name)
        shaped = replace(origin, name=name, attributes=attributes, reshaped_from=[origin.name])
        if route is _UNCHANGED and not declared:
            shaped = origin
        types[name] = _merged(types[name], shaped) if name in types else shaped
    references = [kind for kind in source.reference_types if kind.name not in pointing]
    references += [
        ReferenceType(name, True, True, details={"attribute_of": sorted(set(holders))})
        for name, holders in pointing.items()
    ]
    kinds = list(types.values())
    return replace(source, item_types=kinds, reference_types=references, untyped=sorted(untyped))


def dropped(
    book: Rulebook, source: Description, taken: Taken, kept_anyway: Collection[str]
) -> list[str]:
    """The attributes that some route neither copies, nor has a rule for, nor reads in one."""
    names: set[str] = set()
    for route, origin in _ways(book, source, taken):
        if route.unmapped == "drop":
            ruled = {name.casefold() for name, _ in route.attributes}
            specs = [spec for _, spec in route.attributes] + [route.type_rule] * bool(
                route.type_rule
            )
            ruled.update(name for spec in specs for name in Rule(spec).reads)
            names.update(a.name for a in origin.attributes if a.name.casefold() not in ruled)
    return sorted(names - set(kept_anyway))


def _ways(book: Rulebook, source: Description, taken: Taken) -> list[tuple[Route, ItemType]]:
    known = {kind.name: kind for kind in source.item_types}
    return [
        (_UNCHANGED if number is None else book.routes[number], known.get(name) or ItemType(name))
        for number, name in taken
        if number is not None or book.unmatched == "copy"
    ]


def _attributes(
    route: Route, origin: ItemType, declared: dict[str, AttributeType]
) -> list[Attribute]:
    held = {attribute.name.casefold(): attribute for attribute in origin.attributes}
    shaped = dict(held) if route.unmapped == "copy" else {}
    for name, spec in route.attributes:
        rule, folded = Rule(spec), name.casefold()
        copied = held.get((rule.copied or "").casefold())
        if rule.gives == "references":
            shaped.pop(folded, None)
        elif rule.gives == "renditions":
            shaped[folded] = Attribute(name, "bytes")
        elif copied:
            renamed = {} if copied.name == name else {"from": copied.name}
            shaped[folded] = replace(copied, name=name, details=copied.details | renamed)
        else:
            kind = _kind_of_column(rule.copied) or rule.kind
            read = (held[each] for each in sorted(rule.reads) if each in held)
            shaped[folded] = _as_body(Attribute(name, kind, bool(rule.multiple)), *read)
    for folded, wanted in declared.items():
        if attribute := shaped.get(folded):
            shaped[folded] = _as_declared(attribute, wanted)
    return list(shaped.values())


def _kind_of_column(name: str | None) -> Kind | None:
    if (name := (name or "").casefold()) not in COLUMNS:
        return None
    return "datetime" if name.endswith("time") else "boolean" if name == "systemitem" else "text"


def _as_declared(attribute: Attribute, wanted: AttributeType) -> Attribute:
    kind = _KINDS[wanted.type]
    # Validation leaves these as they are.
    fits = (attribute.kind, kind) in (("date", "datetime"), ("float", "decimal"), (kind, kind))
    if attribute.kind == "bytes" or (fits and attribute.multiple == wanted.repeating):
        return attribute
    return _as_body(Attribute(attribute.name, kind, wanted.repeating), attribute)


def _as_body(attribute: Attribute, *origins: Attribute) -> Attribute:
    """What is made from a body can mention what that does."""
    body = next((each for each in origins if each.format), attribute)
    return replace(attribute, format=body.format, ids=body.ids)


def _merged(one: ItemType, other: ItemType) -> ItemType:
    """Two routes, or two source types, lead to one type."""
    attributes = {attribute.name: attribute for attribute in one.attributes}
    for attribute in other.attributes:
        if (first := attributes.setdefault(attribute.name, attribute)) != attribute:
            kind = first.kind if first.kind == attribute.kind else "any"
            merged = Attribute(first.name, kind, first.multiple or attribute.multiple)
            attributes[first.name] = _as_body(merged, first, attribute)
    origins = sorted({name for kind in (one, other) for name in kind.reshaped_from or [kind.name]})
    return ItemType(
        one.name,
        list(attributes.values()),
        one.container and other.container,
        one.details if len(origins) == 1 else {},
        origins,
        one.body or other.body,
    )
