"""The protocol as an OpenAPI 3.1 document, made from the table of operations."""

import inspect
import re
from typing import Any

from connectors.adapter import Adapter
from connectors.errors import ItemError
from connectors.remote import messages
from connectors.remote.operations import CONTENT, MORE, OPERATIONS, RELEASE, Operation
from connectors.remote.records import PROTOCOL, About, Health, Opening
from connectors.remote.shapes import RECORDS, Schema, reference, shape_of

_TEXT, _NULL = {"type": "string"}, {"type": "null"}
_SESSION = f"/v{PROTOCOL}/sessions/{{session}}"
_FIELD_COMMENT = re.compile(r"((?:^    # .*\n)+)    (\w+):", re.M)
_VALUE = (
    "Any JSON. An object whose only key is $decimal, $float, $bytes (base64), $datetime, $date, "
    "$time or $uuid holds such a value as text. $duration holds days, seconds and microseconds, "
    "and $dict the pairs of an object that would look like one of these."
)
_REFUSALS = (
    "400: malformed. 401: wrong token. 404: no such endpoint or operation. 410: the session has "
    "ended. 411: no Content-Length. 413: too large. 429: ask again after Retry-After seconds."
)


def document() -> dict[str, Any]:
    paths = _frame() | {f"{_SESSION}/{name}": _path(each) for name, each in OPERATIONS.items()}
    for path, entry in paths.items():
        if path.startswith(_SESSION):
            entry["parameters"] = [{"$ref": "#/components/parameters/session"}]
    question = {"content": CONTENT.schema, "callback": _object(handle=_TEXT)}
    pieces = _object(lengths=_array({"type": "integer"}), more={"type": "boolean"})
    schemas = {
        "Value": {"description": _VALUE},
        "Error": shape_of(ItemError).schema,
        "Ask": _object(ask={"anyOf": [_object(**{key: each}) for key, each in question.items()]}),
        "Pieces": _object(result=pieces),
    } | {name: _described(*RECORDS[name]) for name in sorted(RECORDS)}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Motion's remote connector protocol",
            "version": str(PROTOCOL),
            "description": "What a connector serves to an engine. docs/remote.md explains it.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                "session": {"name": "session", "in": "path", "required": True, "schema": _TEXT}
            },
            "responses": {"Refusal": {"description": _REFUSALS} | _json(reference("Error"))},
            "schemas": schemas,
        },
    }


def _frame() -> dict[str, Any]:
    """What is not a method of the contract."""
    anything = _object(result={}, more=_TEXT, stamps={"type": "object"}, required=["result"])
    page = _object(result=_array({}), more=_TEXT, required=["result"])
    answer = {"anyOf": [_object(result={}), reference("Error")]}
    bytes_ = {
        messages.CONTENT: {
            "schema": {"description": "`Pieces` or an `Error` on one line, and then the bytes."}
        }
    }
    frame = {
        "/about": {"get": _entry("about", "core", "What it is.", None, shape_of(About).schema)},
        "/health": {
            "get": _entry("health", "optional", "For monitoring.", None, shape_of(Health).schema)
        },
        "/openapi.json": {"get": _entry("openapi", "optional", "This.", None, {"type": "object"})},
        f"/v{PROTOCOL}/sessions": _post(
            "open", "core", "Gives a new session's id.", shape_of(Opening).schema, _result(_TEXT)
        ),
        _SESSION: {
            "delete": _entry("close", "core", "Roll back, and end it.", None, _result(_NULL))
        },
        f"{_SESSION}/hold": _post(
            "hold",
            "optional",
            "Keeps the session alive. The reply may take a third of the time to live.",
            None,
            _result(_NULL),
        ),
        f"{_SESSION}/more": _post(
            "more", "optional", "The next page.", _request(MORE.schema), _reply(page)
        ),
        f"{_SESSION}/content": _post(
            "content",
            "core",
            "Bytes of the first attachment from `offset`, and then any of the next in full.",
            _request(CONTENT.schema),
            {"anyOf": [reference("Error"), reference("Ask")]},
        ),
        f"{_SESSION}/answer": _post(
            "answer",
            "optional",
            "Answers an `ask`. The reply is that of the operation which asked.",
            answer,
            _reply(anything),
        ),
    }
    frame[f"{_SESSION}/content"]["post"]["responses"]["200"]["content"] |= bytes_
    frame[f"{_SESSION}/answer"]["post"]["requestBody"]["content"] |= bytes_
    frame[f"{_SESSION}/answer"]["post"]["responses"]["200"]["content"] |= bytes_
    return frame


def _path(operation: Operation) -> dict[str, Any]:
    request, result = operation.arguments.schema, operation.result.schema
    reply = _object(result=result)
    if operation.each:
        request = _object(calls=_array(request))
        reply = _object(result=_array({"anyOf": [reply, reference("Error")]}))
    elif operation.paged:
        reply = _object(result=_array(result), more=_TEXT, required=["result"])
    elif operation.name == "commit":
        stamps = {"type": "object", "additionalProperties": _TEXT}
        reply = _object(result=result, stamps=stamps, required=["result"])
    group = "core" if hasattr(Adapter, operation.name) else "target"
    path = _post(
        operation.name,
        group if operation.required else "optional",
        _prose(operation.method.__doc__ or ""),
        _request(request),
        _reply(reply),
    )
    if operation.writes:
        path["post"]["x-writes"] = True
    return path


def _post(name: str, *rest: Any) -> dict[str, Any]:
    return {"post": _entry(name, *rest)}


def _entry(
    name: str, group: str, says: str, request: Schema | None, reply: Schema
) -> dict[str, Any]:
    entry: dict[str, Any] = {"operationId": name, "tags": [group]}
    if says:
        entry["description"] = says
    if request:
        entry["requestBody"] = {"required": True} | _json(request)
    refusal = {"$ref": "#/components/responses/Refusal"}
    return entry | {"responses": {"200": {"description": "Done."} | _json(reply), "4XX": refusal}}


def _described(kind: type, schema: Schema) -> Schema:
    """With the comments on the record's fields."""
    found = _FIELD_COMMENT.findall(inspect.getsource(kind))
    comments = {name: _prose(lines.replace("    # ", "")) for lines, name in found}
    properties = {
        name: each | ({"description": comments[name]} if name in comments else {})
        for name, each in schema["properties"].items()
    }
    # Python makes up a docstring for a record that has none.
    doc = kind.__doc__ or ""
    said = {} if doc.startswith(f"{kind.__name__}(") else {"description": _prose(doc)}
    return said | schema | {"properties": properties}


def _prose(text: str) -> str:
    return " ".join(text.split())


def _request(schema: Schema) -> Schema:
    return schema | {"properties": schema["properties"] | RELEASE.schema["properties"]}


def _reply(schema: Schema) -> Schema:
    return {"anyOf": [schema, reference("Error"), reference("Ask")]}


def _result(schema: Schema) -> Schema:
    return {"anyOf": [_object(result=schema), reference("Error")]}


def _object(required: Any = None, **properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": required or list(properties)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _json(schema: Schema) -> dict[str, Any]:
    return {"content": {messages.JSON: {"schema": schema}}}
