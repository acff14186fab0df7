"""The shape of a field's or a block's value, as the API's JSON schemas give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

Node = Mapping[str, Any]

# Beside the kinds of an Attribute.
RICH, STREAM, STRUCT, LIST = "rich", "stream", "struct", "list"
# A foreign key or a chooser; a foreign key to something that the API does not serve.
ID, STRANGER = "id", "stranger"
# A block that may be a number or a chooser; a block of a class that has no schema.
UNSURE, OPAQUE = "unsure", "opaque"
# Text blocks that prose can go into.
HTML, HEADING = "html", "heading"

DEFAULT_FEATURES = frozenset({"bold", "italic", "link", "document-link", "h2", "h3", "h4"})
DEFAULT_FEATURES |= {"ol", "ul", "hr", "image", "embed"}
_SCALARS = {"string": "text", "integer": "integer", "number": "float", "boolean": "boolean"}
_FORMATS = {"date-time": "datetime", "date": "date", "time": "time"}
_IMAGE_BLOCK = {"image", "decorative", "alt_text"}


@dataclass(frozen=True)
class Shape:
    kind: str
    # A stream's blocks, a struct's members, or under "" a list's items.
    parts: dict[str, "Shape"] = field(default_factory=dict)
    # The kind of item that an id names.
    to: str = ""
    # Its name in a write. Empty where it is read-only.
    key: str = ""
    required: bool = False
    max_length: int | None = None
    allowed: tuple[str, ...] = ()
    features: frozenset[str] = DEFAULT_FEATURES
    # Tags and many-to-many fields have no order.
    is_set: bool = False

    @property
    def each(self) -> "Shape":
        """Of one value, where there may be several."""
        return self.parts[""] if self.kind == LIST else self

    @property
    def is_image_block(self) -> bool:
        return self.parts.keys() == _IMAGE_BLOCK and self.parts["image"].to == "image"

    def leaves(self, path: str = "") -> Iterator[tuple[str, "Shape"]]:
        if not self.parts:
            yield path, self
        for name, part in self.parts.items():
            yield from part.leaves(below(path, name))


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name


class Reader:
    """Reads one JSON schema."""

    def __init__(self, schema: Node, kinds: Mapping[str, str], blocks: Mapping[str, str]) -> None:
        """`kinds` has the kind of id by model. `blocks` is the connector's setting."""
        self.schema, self.kinds, self.blocks = schema, kinds, blocks

    def meta(self, node: Node | None = None) -> Node:
        """The properties of `meta`."""
        meta = (node or self.schema).get("properties", {}).get("meta", {})
        return dict(self._options(meta)[0].get("properties", {}))

    def fields(self, path: str, node: Node | None = None) -> dict[str, Shape]:
        node = node or self.schema
        return {
            name: replace(
                self.shape(inner, below(path, name)),
                key=name,
                required=name in node.get("required", ()),
            )
            for name, inner in node.get("properties", {}).items()
            if name not in ("meta", "id")
        }

    def shape(self, node: Node, path: str, *, block: bool = False) -> Shape:
        options = self._options(node)
        first, names = options[0], {option.get("title") for option in options}
        features = node.get("x-rich-text-features", node.get("features"))
        if features is not None or "RichTextInputSchema" in names:
            return Shape(
                RICH, features=DEFAULT_FEATURES if features is None else frozenset(features)
            )
        if first.get("type") == "array":
            shape = self._array(first.get("items", {}), path, block)
        elif "properties" in first:
            shape = self._object(first, path, block)
        else:
            shape = _scalar(options)
        return self._as_block(shape, path) if block else shape

    def _array(self, items: Node, path: str, block: bool) -> Shape:
        members = [
            self._options(each)[0].get("properties", {}) for each in items.get("oneOf", [items])
        ]
        if all(
            each.keys() == {"type", "value", "id"} and "const" in each["type"] for each in members
        ):
            values = {each["type"]["const"]: each["value"] for each in members}
            return Shape(STREAM, self._blocks(values, path))
        each = self.shape(items, path, block=block)
        return Shape(LIST, {"": each}, is_set=not block and each.kind in (ID, STRANGER, "text"))

    def _object(self, node: Node, path: str, block: bool) -> Shape:
        title = node.get("title", "")
        if block:
            parts = self._blocks(node["properties"], path)
            if title.startswith("ImageBlock") and parts.keys() == _IMAGE_BLOCK:
                parts["image"] = Shape(ID, to="image", key="image")
            return Shape(STRUCT, parts)
        if "html_url" in (meta := self.meta(node)):
            return Shape(ID, to="page")
        if "ForeignKey" in title:
            kind = self.kinds.get(meta["type"].get("const"))
            return Shape(ID, to=kind) if kind else Shape(STRANGER)
        return Shape(STRUCT, self.fields(path, node))

    def _blocks(self, nodes: Node, path: str) -> dict[str, Shape]:
        return {
            name: replace(self.shape(node, below(path, name), block=True), key=name)
            for name, node in nodes.items()
        }

    def _as_block(self, shape: Shape, path: str) -> Shape:
        """The setting's longest key that ends the path says what the schema does not."""
        names = path.split(".")
        endings = (".".join(names[start:]) for start in range(len(names)))
        said = next((self.blocks[key] for key in endings if key in self.blocks), None)
        if shape.kind == "text" and not shape.allowed:
            named = {"html": HTML, "raw_html": HTML, "heading": HEADING}.get(names[-1])
            return Shape(kind) if (kind := said or named) in (HTML, HEADING) else shape
        if shape.kind not in ("integer", "any") or shape.allowed or said == "number":
            return shape
        if said and said in self.kinds.values():
            return Shape(ID, to=said)
        return Shape(UNSURE if shape.kind == "integer" else OPAQUE)

    def _options(self, node: Node) -> list[Node]:
        options = [each for each in node.get("anyOf", [node]) if each.get("type") != "null"]
        return [
            self.schema["$defs"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each
            for each in options or [{}]
        ]


def _scalar(options: list[Node]) -> Shape:
    first = options[0]
    kind = _FORMATS.get(first.get("format", "")) or _SCALARS.get(first.get("type", ""), "any")
    if [option.get("type") for option in options[:2]] == ["number", "string"]:
        kind = "decimal"
    allowed = first.get("enum", [first["const"]] if "const" in first else ())
    return Shape(kind, max_length=first.get("maxLength"), allowed=tuple(map(str, allowed)))


def merged(read: Mapping[str, Shape], write: Mapping[str, Shape]) -> dict[str, Shape]:
    """Reads tell what a foreign key leads to. Writes tell limits, and which blocks are rich."""
    fields = {}
    for name, shape in read.items():
        given = write.get(name) or (
            write.get(f"{name}_id") if shape.kind in (ID, STRANGER) else None
        )
        if given is None:
            fields[name] = replace(shape, key="", required=False)
        elif shape.each.kind in (ID, STRANGER):
            # The schema calls every many-to-many field required.
            fields[name] = replace(
                shape, key=given.key, required=given.required and not shape.parts
            )
        elif shape.kind == LIST and shape.each.kind == given.each.kind == STRUCT:
            row = Shape(STRUCT, merged(shape.each.parts, given.each.parts))
            fields[name] = replace(given, parts={"": row})
        else:
            fields[name] = given
    return fields
