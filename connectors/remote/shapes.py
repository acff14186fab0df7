"""From a type of the contract: how its values are written as JSON and read back, and its schema."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from connectors import values
from connectors.errors import ItemError
from connectors.item import Attachment, Unseen
from connectors.mentions.bodies import Bodies
from connectors.mentions.translation import Translation
from connectors.remote.content import Peer
from connectors.remote.messages import Failure, Malformed, Message
from connectors.writing import Change

Schema = dict[str, Any]
# The records that schemas refer to, by name.
RECORDS: dict[str, tuple[type, Schema]] = {}
_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


class Shape(NamedTuple):
    dump: Callable[[Any, Peer], Any]
    # Raises Malformed.
    load: Callable[[Any, Peer], Any]
    schema: Schema


def reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


@cache
def shape_of(hint: Any) -> Shape:
    origin, inner = get_origin(hint), get_args(hint)
    if hint in _PLAIN:
        return _plain(hint)
    if hint in _SPECIAL:
        return _SPECIAL[hint]()
    if origin in (Union, UnionType):
        return _union(inner)
    if origin is Literal:
        return _choice(inner)
    if origin in (dict, Mapping):
        return _mapping(shape_of(inner[1])) if inner[0] is str else _pairs(*inner)
    if origin in (list, tuple, Sequence, Iterable, Collection):
        return _list(shape_of(inner[0]), {tuple: tuple, Collection: set}.get(origin, list))
    if origin is Callable:
        return _callback(shape_of(inner[1]))
    return _record(hint)


def arguments_shape(hints: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Shape:
    """Of a dict with these keys. What has its default is left out, and unknown keys are ignored."""
    shapes, optional = {name: shape_of(hint) for name, hint in hints.items()}, defaults or {}
    required = [name for name in shapes if name not in optional]

    def dump(given: Mapping[str, Any], peer: Peer) -> dict[str, Any]:
        return {
            name: shapes[name].dump(value, peer)
            for name, value in given.items()
            if value != optional.get(name, MISSING)
        }

    def load(data: Any, peer: Peer) -> dict[str, Any]:
        loaded = {}
        for name, value in _checked(data, dict, "an object").items():
            if name in shapes and not (value is None and name in optional):
                try:
                    loaded[name] = shapes[name].load(value, peer)
                except Malformed as fault:
                    raise Malformed(f"{name}: {fault}") from None
        for name in required:
            if name not in loaded:
                raise Malformed(f"{name}: It is missing.")
        return loaded

    properties = {name: dict(shape.schema) for name, shape in shapes.items()}
    for name, default in optional.items():
        if type(default) in (str, int, float, bool):
            properties[name]["default"] = default
    return Shape(dump, load, {"type": "object", "properties": properties, "required": required})


def failure(error: Exception, scrub: Callable[[str], str] = str) -> Message:
    return Message({"error": shape_of(Failure).dump(Failure.of(error, scrub), Peer())})


def raising(message: Message, peer: Peer) -> Message:
    """The message, unless it is an error."""
    if message.body.get("error") is not None:
        raise shape_of(Failure).load(message.body["error"], peer).error()
    return message


def _checked(data: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(data, kind):
        raise Malformed(f"Expected {wanted}.")
    return data


def _plain(kind: type) -> Shape:
    accepted, wanted = (int, float) if kind is float else kind, f"a JSON {_PLAIN[kind]}"
    return Shape(
        (lambda value, _: bool(value)) if kind is bool else (lambda value, _: value),
        lambda data, _: _checked(data, accepted, wanted),
        {"type": _PLAIN[kind]},
    )


def _choice(choices: tuple[str, ...]) -> Shape:
    def load(data: Any, peer: Peer) -> str:
        if data not in choices:
            raise Malformed(f"Expected one of {', '.join(choices)}.")
        return data

    return Shape(lambda value, _: value, load, {"type": "string", "enum": list(choices)})


def _list(member: Shape, kind: type) -> Shape:
    return Shape(
        lambda given, peer: [member.dump(each, peer) for each in given],
        lambda data, peer: kind(member.load(e, peer) for e in _checked(data, list, "an array")),
        {"type": "array", "items": member.schema},
    )


def _mapping(member: Shape) -> Shape:
    def load(data: Any, peer: Peer) -> dict[str, Any]:
        return {key: member.load(e, peer) for key, e in _checked(data, dict, "an object").items()}

    return Shape(
        lambda given, peer: {key: member.dump(each, peer) for key, each in given.items()},
        load,
        {"type": "object", "additionalProperties": member.schema},
    )


def _pairs(key: Any, value: Any) -> Shape:
    """A mapping whose keys are not text."""
    pairs = _list(arguments_shape({"key": key, "value": value}), list)
    return Shape(
        lambda given, peer: pairs.dump(({"key": k, "value": v} for k, v in given.items()), peer),
        lambda data, peer: {pair["key"]: pair["value"] for pair in pairs.load(data, peer)},
        pairs.schema,
    )


def _record(kind: Any) -> Shape:
    hints = get_type_hints(kind, localns={"Translation": Translation})
    if is_dataclass(kind):
        defaults = {f.name: f.default for f in fields(kind) if f.default is not MISSING}
        defaults |= {f.name: make() for f in fields(kind) if callable(make := f.default_factory)}
    else:
        defaults = kind._field_defaults
    # They follow from the session's transfer.
    bodies = [name for name, hint in hints.items() if hint is Bodies]
    names = [name for name in hints if name not in bodies]
    inner = arguments_shape({name: hints[name] for name in names}, defaults)
    RECORDS[kind.__name__] = kind, inner.schema

    def dump(given: Any, peer: Peer) -> dict[str, Any]:
        held = given if isinstance(given, tuple) else [getattr(given, name) for name in names]
        return inner.dump(dict(zip(names, held, strict=True)), peer)

    def load(data: Any, peer: Peer) -> Any:
        return kind(**inner.load(data, peer), **{name: peer.bodies() for name in bodies})

    return Shape(dump, load, reference(kind.__name__))


def _union(members: tuple[Any, ...]) -> Shape:
    """One ordinary type, and any of None and those that are wrapped in an object of one key."""
    keys = {kind: key for kind, key in _WRAPPED.items() if kind in members}
    ordinary = [shape_of(each) for each in members if each is not NoneType and each not in keys]
    [main] = ordinary or [_plain(NoneType)]
    wrapped = [(kind, key, shape_of(kind)) for kind, key in keys.items()]
    nullable = NoneType in members

    def dump(given: Any, peer: Peer) -> Any:
        for kind, _, shape in wrapped:
            if isinstance(given, kind):
                return shape.dump(given, peer)
        return None if given is None else main.dump(given, peer)

    def load(data: Any, peer: Peer) -> Any:
        for _, key, shape in wrapped:
            if isinstance(data, dict) and data.get(key) is not None:
                return shape.load(data, peer)
        return None if nullable and data is None else main.load(data, peer)

    return Shape(dump, load, {"anyOf": [shape_of(each).schema for each in members]})


def _item_error() -> Shape:
    inner = arguments_shape({"error": Failure})

    def load(data: Any, peer: Peer) -> ItemError:
        if not isinstance(error := inner.load(data, peer)["error"].error(), ItemError):
            raise error
        return error

    return Shape(lambda error, peer: failure(error, peer.scrub).body, load, inner.schema)


def _unseen() -> Shape:
    inner = _record(Unseen)

    def dump(given: Unseen, peer: Peer) -> dict[str, Any]:
        return {"unseen": inner.dump(given._replace(reason=peer.scrub(given.reason)), peer)}

    return Shape(
        dump,
        lambda data, peer: inner.load(_checked(data, dict, "an object").get("unseen"), peer),
        {"type": "object", "properties": {"unseen": inner.schema}, "required": ["unseen"]},
    )


def _value() -> Shape:
    def load(data: Any, peer: Peer) -> values.Value:
        try:
            return values.loads(json.dumps(data)) if isinstance(data, dict | list) else data
        except (ValueError, TypeError, ArithmeticError, AttributeError):
            raise Malformed("A tagged value is not of the form that its tag demands.") from None

    return Shape(lambda value, _: values.encode(value), load, reference("Value"))


def _instant() -> Shape:
    def load(data: Any, peer: Peer) -> datetime:
        try:
            if (instant := datetime.fromisoformat(data)).tzinfo:
                return instant
        except (ValueError, TypeError):
            pass
        raise Malformed("Expected a time with its offset, such as 2020-02-29T23:59:58Z.")

    return Shape(lambda at, _: at.isoformat(), load, {"type": "string", "format": "date-time"})


def _attachment() -> Shape:
    hints = {"name": str, "handle": str, "size": int | None, "sha256": str | None}
    inner = arguments_shape(hints, {"size": None, "sha256": None})
    RECORDS["Attachment"] = Attachment, inner.schema

    def dump(given: Attachment, peer: Peer) -> dict[str, Any]:
        known = {"name": given.name, "size": given.size, "sha256": given.sha256}
        return inner.dump(known | {"handle": peer.offer(given)}, peer)

    def load(data: Any, peer: Peer) -> Attachment:
        known = inner.load(data, peer)
        return Attachment(source=peer.source(known.pop("handle")), **known)

    return Shape(dump, load, reference("Attachment"))


def narrowed(change: Change) -> Change:
    """The engine gives each change the links of its whole batch."""
    items = filter(None, (change.item, change.unshaped))
    ids = (id for i in items for id in (i.id, i.version_of, *(to for _, to in i.references)))
    return replace(change, links={id: change.links[id] for id in ids if id and id in change.links})


def _change() -> Shape:
    inner = _record(Change)
    return inner._replace(dump=lambda given, peer: inner.dump(narrowed(given), peer))


def _callback(result: Shape) -> Shape:
    def load(data: Any, peer: Peer) -> Callable[[], Any]:
        handle = _checked(data, str, "a handle")
        return lambda: result.load(peer.call_back(handle), peer)

    return Shape(
        lambda given, peer: peer.offer(given, lambda: result.dump(given(), peer)),
        load,
        {"type": "string", "description": "A handle, for an `ask`."},
    )


_WRAPPED = {ItemError: "error", Unseen: "unseen"}
_SPECIAL: dict[Any, Callable[[], Shape]] = {
    Any: _value,
    datetime: _instant,
    Attachment: _attachment,
    Change: _change,
    ItemError: _item_error,
    Unseen: _unseen,
}
