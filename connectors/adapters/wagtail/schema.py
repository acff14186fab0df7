"""A site's models, read from its schema, and the description that they make."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast, get_args

from audit.errors import did_you_mean
from connectors.adapters.wagtail import shapes
from connectors.adapters.wagtail.shapes import ID, LIST, STRUCT, Reader, Shape
from connectors.description import Attribute, ItemType, Kind, ReferenceType
from connectors.errors import Stop

PAGE, IMAGE, DOCUMENT = "page", "image", "document"
# The attribute that holds what a live item's latest draft has changed.
DRAFT = "newer_draft"
# These follow from a medium's file or from the job's options.
DERIVED = frozenset({"width", "height", "filename", "collection"})
_IN_META = ("slug", "seo_title", "search_description", "show_in_menus", "first_published_at")
_BLOCK_WORDS = ("number", shapes.HTML, shapes.HEADING)


@dataclass(frozen=True)
class Model:
    # The item type: `image`, `document`, or a label such as `blog.BlogPage`.
    name: str
    # What its ids start with: `page`, or else its name.
    kind: str
    fields: dict[str, Shape]
    creatable: bool
    has_drafts: bool

    @property
    def is_medium(self) -> bool:
        return self.kind in (IMAGE, DOCUMENT)

    @property
    def keys(self) -> dict[str, Shape]:
        """The fields that items hold as references."""
        return {name: shape for name, shape in self.fields.items() if shape.each.kind == ID}


def path_of(kind: str, number: int | None = None) -> str:
    listing = f"{kind}s/" if kind in (PAGE, IMAGE, DOCUMENT) else f"snippets/{kind}/"
    return listing if number is None else f"{listing}{number}/"


def split(id: str) -> tuple[str, int]:
    """The number is 0 in what is not an item's id."""
    kind, _, number = id.rpartition(":")
    return kind, int(number) if number.isascii() and number.isdecimal() else 0


class Schema:
    def __init__(self, schemas: Mapping[str, shapes.Node], blocks: Mapping[str, str]) -> None:
        labels = list(schemas)
        kinds = {label: kind for label in labels if (kind := _kind(label, schemas[label]["read"]))}
        self.kinds = list(dict.fromkeys(kinds.values()))
        # Snippets whose key is not a whole number called `id`.
        self.left_out = [label for label in labels if label not in kinds]
        for said in blocks.values():
            if said not in (known := (*self.kinds, *_BLOCK_WORDS)):
                raise Stop(f"blocks: {said!r} is unknown. {did_you_mean(said, known)}")
        self.models: dict[str, Model] = {}
        for label, kind in kinds.items():
            read, create = (
                Reader(schemas[label][way], kinds, blocks) for way in ("read", "create")
            )
            model = _model(label, kind, read, create)
            self.models[model.name] = model

    def item_types(self) -> list[ItemType]:
        return list(map(_item_type, self.models.values()))

    def reference_types(self) -> list[ReferenceType]:
        required: dict[str, bool] = {}
        for model in self.models.values():
            for name, shape in model.keys.items():
                required[name] = required.get(name, False) or shape.required
        required.pop("parent", None)
        return [
            ReferenceType("parent", strong=True),
            *(
                ReferenceType(name, strong=True, weak_on_cycle=not must, dispensable=not must)
                for name, must in required.items()
            ),
            *([] if "children" in required else [ReferenceType("children", reverse_of="parent")]),
        ]


def _kind(label: str, read: shapes.Node) -> str | None:
    reader = Reader(read, {}, {})
    meta, properties = reader.meta(), read.get("properties", {})
    if "html_url" in meta:
        return PAGE
    if "download_url" in meta:
        return IMAGE if "focal_point_x" in properties else DOCUMENT
    return label if reader.shape(properties.get("id", {}), "").kind == "integer" else None


def _model(label: str, kind: str, read: Reader, create: Reader) -> Model:
    fields, meta = read.fields(label), read.meta()
    if kind in (IMAGE, DOCUMENT):
        fields |= {"filename": Shape("text"), "tags": read.shape(meta["tags"], "")}
    elif kind == PAGE:
        fields |= {name: read.shape(meta[name], "") for name in _IN_META if name in meta}
    return Model(
        label if kind == PAGE else kind,
        kind,
        shapes.merged(fields, create.fields(label)),
        creatable="properties" in create.schema,
        has_drafts="action" in create.meta(),
    )


def _item_type(model: Model) -> ItemType:
    held = {name: shape for name, shape in model.fields.items() if name not in model.keys}
    if model.has_drafts:
        held[DRAFT] = Shape(STRUCT, model.fields)
    if model.kind == PAGE:
        held["alias_of"] = Shape("text")
    attributes = [_attribute(name, shape) for name, shape in held.items()]
    return ItemType(model.name, attributes, details={"wagtail": model.kind, "keys": [*model.keys]})


def _attribute(name: str, shape: Shape) -> Attribute:
    each, leaves = shape.each, dict(shape.leaves())
    kind = "text" if each.kind == shapes.RICH else each.kind
    is_body = bool(each.parts) or each.kind == shapes.RICH
    numbers = [path for path, leaf in leaves.items() if is_body and leaf.kind in ("integer", "any")]
    return Attribute(
        name,
        cast(Kind, kind) if kind in get_args(Kind) else "any",
        multiple=shape.kind in (LIST, shapes.STREAM),
        details={"numbers": numbers} if numbers else {},
        required=shape.required,
        max_length=each.max_length,
        allowed=list(each.allowed),
        format="wagtail" if is_body else "",
        ids={path: leaf.to for path, leaf in leaves.items() if leaf.kind == ID},
    )
