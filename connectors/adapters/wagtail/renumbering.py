"""Give the ids inside a value the numbers that their items have on the target.

No number gets through unless it is translated, or known not to be an id.
"""

from collections.abc import Callable, Mapping

from connectors.adapters.wagtail import rich_text
from connectors.adapters.wagtail.fields import is_empty
from connectors.adapters.wagtail.shapes import (
    ID,
    OPAQUE,
    STRANGER,
    STREAM,
    STRUCT,
    UNSURE,
    Shape,
    below,
)
from connectors.description import Attribute
from connectors.errors import ItemError
from connectors.values import Value

NumberOf = Callable[[str, int], int | None]
# Stands where a block or a row goes, because what it names has not arrived.
_GONE = object()


class Renumbering:
    def __init__(
        self, name: str, origin: Attribute | None, number_of: NumberOf, *, sparing: bool = True
    ) -> None:
        """Without an `origin`, the value is the target's own.

        A `sparing` one empties a chooser whose item is missing, and keeps the block around it.
        """
        self.name, self.origin, self.number_of, self.sparing = name, origin, number_of, sparing
        # Whether a chooser was emptied; the paths of what has no place.
        self.emptied = False
        self.left_out: set[str] = set()

    def apply(self, shape: Shape, value: Value, path: str = "") -> Value:
        if isinstance(value, str):
            return self._text(shape, value, path)
        if type(value) is int:
            return self._number(shape, value, path)
        if isinstance(value, list):
            each = self._block if shape.kind == STREAM else self._row
            return [done for part in value if (done := each(shape, part, path)) is not _GONE]
        if isinstance(value, dict):
            return self._members(shape, value, path)
        return value

    def _text(self, shape: Shape, text: str, path: str) -> Value:
        if text.isdecimal() and shape.kind in (ID, UNSURE, STRANGER):
            return self._number(shape, int(text), path)
        return rich_text.translate(text, self._in_text)

    def _in_text(self, kind: str, number: int) -> int | None:
        if (found := self.number_of(kind, number)) is None and kind not in (
            "page",
            "image",
            "document",
        ):
            self.left_out.add(f"links and embeds of the type {kind}")
        return found

    def _block(self, stream: Shape, block: Value, path: str) -> Value:
        if not isinstance(block, dict) or not {"type", "value"} <= block.keys():
            raise ItemError(f"{self.name}: Each block needs a type and a value.")
        path = below(path, block["type"])
        if (shape := stream.parts.get(block["type"])) is None:
            self.left_out.add(path)
            return _GONE
        value = self._row(shape, block["value"], path, whole=True)
        return value if value is _GONE else block | {"value": value}

    def _row(self, shape: Shape, value: Value, path: str, *, whole: bool = False) -> Value:
        before, self.emptied = self.emptied, False
        inner = shape if whole or shape.kind == OPAQUE else shape.each
        done = self.apply(inner, value, path)
        is_chooser = not isinstance(value, dict | list) or inner.is_image_block
        gone = self.emptied and (is_chooser or not self.sparing)
        self.emptied = before or (self.emptied and not gone)
        return _GONE if gone else done

    def _members(self, shape: Shape, value: Mapping[str, Value], path: str) -> dict[str, Value]:
        members = {}
        for name, inner in value.items():
            part = shape.parts.get(name) if shape.kind == STRUCT else shape
            if part and (shape.kind != STRUCT or part.key):
                members[name] = self.apply(part, inner, below(path, name))
            elif not is_empty(inner):
                self.left_out.add(below(path, name))
        return members

    def _number(self, shape: Shape, number: int, path: str) -> int | None:
        origin = self.origin
        if kind := shape.to if origin is None else origin.ids.get(path):
            found = self.number_of(kind, number)
            self.emptied |= found is None
            return found
        if origin is None or shape.kind not in (ID, UNSURE, OPAQUE, STRANGER):
            return number
        if shape.kind == STRANGER:
            self.left_out.add(path)
            return None
        plain = (
            known
            for known in origin.details.get("numbers", ())
            if f"{path}.".startswith(f"{known}.")
        )
        if shape.kind != ID and any(plain):
            return number
        raise ItemError(
            f"{below(self.name, path)} holds a number that may be an id. Say what it is in the "
            f"source's `blocks`, such as {{{path}: page}} or {{{path}: number}}."
        )
