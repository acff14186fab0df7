"""Fit an item to a model: the values to write, and words for all that does not fit."""

from datetime import datetime, time
from functools import cached_property

from connectors.adapters.wagtail import shapes
from connectors.adapters.wagtail.fields import is_empty, key_value
from connectors.adapters.wagtail.items import Items
from connectors.adapters.wagtail.mentions import Mentions
from connectors.adapters.wagtail.prose.converting import convert
from connectors.adapters.wagtail.prose.parts import Losses
from connectors.adapters.wagtail.prose.writing import Blocks
from connectors.adapters.wagtail.renumbering import Renumbering
from connectors.adapters.wagtail.schema import DERIVED, DRAFT, PAGE, Model, split
from connectors.adapters.wagtail.shapes import LIST, RICH, STREAM, STRUCT, Shape
from connectors.description import Attribute, Description, ItemType
from connectors.errors import ItemError
from connectors.item import COLUMNS, Reference
from connectors.mentions.mention import URL
from connectors.values import Value
from connectors.writing import Change

# These decide where an item goes and who sees it, so they need no field.
STEERING = frozenset({"parent", "status", "password", "protected", "live", *DERIVED})


class Fitting:
    def __init__(
        self,
        change: Change,
        model: Model,
        items: Items,
        source: Description | None,
        *,
        sparing: bool = True,
    ) -> None:
        """Without a `source`, the item is one of the target's own, as an undo has it."""
        self.change, self.model, self.source, self.sparing = change, model, source, sparing
        self.item = change.item
        self.mentions = Mentions(change, items)
        # By field, and what a newer draft has on top.
        self.values: dict[str, Value] = {}
        self.draft: dict[str, Value] = {}
        self.altered: list[str] = []
        self.notes: list[str] = []
        self.unresolved: list[Reference] = []
        # Whether a block has a chooser that is empty until its item arrives.
        self.has_gaps = False
        self._homeless: list[str] = []
        self._fit_attributes()
        self._fit_references()
        if self._homeless:
            names = ", ".join(dict.fromkeys(self._homeless))
            self.altered.append(f"{model.name} has no writable field for {names}.")

    @cached_property
    def _type(self) -> ItemType:
        types = self.source.item_types if self.source else ()
        return next((kind for kind in types if kind.name == self.item.type), ItemType(""))

    @cached_property
    def _system(self) -> str:
        return str(self.source.metadata.get("system")) if self.source else "wagtail"

    def _origin(self, name: str) -> Attribute | None:
        if self.source is None:
            return None
        types = [self._type] if self._type.name else self.source.item_types
        found = (each for kind in types for each in kind.attributes if each.name == name)
        return next(found, Attribute(name))

    def _fit_attributes(self) -> None:
        item, translation = self.item, self.change.translation
        if translation and self._system == "wagtail":
            item = translation.bodies.rewrite(
                item, lambda found: translation.spellings.get(found) if found.kind == URL else None
            )
        for name, value in (dict.fromkeys(self.change.retired) | item.attributes).items():
            shape = self.model.fields.get(name)
            if name == DRAFT and self.model.has_drafts:
                whole = Shape(STRUCT, self.model.fields)
                self.draft = self._renumbered(name, whole, value or {})
            elif shape and shape.key and name != "collection":
                self._fit(name, shape, value)
            elif not (
                is_empty(value)
                or name in STEERING
                or name.casefold() in COLUMNS
                or self.source is None
            ):
                self._homeless.append(name)
        if item.body or (item.attachments and not self.model.is_medium):
            self._homeless.append("its body" if item.body else "its attachments")

    def _fit(self, name: str, shape: Shape, value: Value) -> None:
        if shape.each.kind == shapes.STRANGER and self.source is not None:
            # The API does not serve what it names, so the same number may be anybody's.
            if not is_empty(value):
                self._homeless.append(name)
        elif shape.each.kind == shapes.ID:
            given = value if isinstance(value, list) else [value]
            self._point(name, shape, [self._target_id(name, shape, each) for each in given if each])
        else:
            self.values[name] = self._value(name, shape, value)

    def _value(self, name: str, shape: Shape, value: Value) -> Value:
        if value is None:
            return (
                [] if shape.kind in (LIST, STREAM) else "" if shape.kind in (RICH, "text") else None
            )
        if shape.kind == LIST and not isinstance(value, list):
            value = [value]
        if shape.kind in (RICH, "text") and isinstance(value, list | dict):
            raise ItemError(f"{name}: It takes one text, and not several values or blocks.")
        if shape.kind == "date" and isinstance(value, datetime):
            if value.time() != time():
                self.notes.append(f"{name} keeps only the day.")
            return value.date()
        if shape.kind in (RICH, "text") or (shape.kind == STREAM and isinstance(value, str)):
            return self._text(name, shape, str(value))
        if shape.kind == STREAM and not isinstance(value, list):
            raise ItemError(f"{name}: It takes a text or blocks.")
        return self._renumbered(name, shape, value) if shape.parts else value

    def _text(self, name: str, shape: Shape, text: str) -> Value:
        origin = self._origin(name)
        format = origin.format if origin else "wagtail"
        if format == "wagtail" and shape.kind != "text":
            text = self._renumbered(name, shape, text)
            block = Blocks(shape).rich
            return text if shape.kind == RICH else [{"type": block, "value": text}] * bool(text)
        if origin is None or (
            shape.kind == "text" and format not in ("html", "wordpress", "wagtail")
        ):
            if not (origin and self._system == "wordpress" and name == "title"):
                return self.mentions.url(text)
            # WordPress shows a title as HTML.
            format = "html"
        losses = Losses()
        try:
            value = convert(text, format * (format != "json"), shape, self.mentions, losses)
        except ItemError as fault:
            raise ItemError(f"{name}: {fault}") from None
        for words, lost in ((self.altered, losses.meaning), (self.notes, losses.looks)):
            if lost:
                words.append(f"{name} has no place for {', '.join(sorted(lost))}.")
        return value

    def _renumbered(self, name: str, shape: Shape, value: Value) -> Value:
        renumbering = Renumbering(name, self._origin(name), self._number_of, sparing=self.sparing)
        value = renumbering.apply(shape, value)
        self.has_gaps |= renumbering.emptied
        if renumbering.left_out and self.source:
            self.altered.append(
                f"{name} has no place for {', '.join(sorted(renumbering.left_out))}."
            )
        return value

    def _number_of(self, kind: str, number: int) -> int | None:
        if self.source is None:
            return split(self._arrived(f"{kind}:{number}") or "")[1] or None
        return self.mentions.number(kind, number) if self._system == "wagtail" else None

    def _fit_references(self) -> None:
        original = self.change.unshaped or self.item
        own = {kind for kind, _ in original.references}
        # A Wagtail item holds no reference for a foreign key that is empty.
        keys = self._type.details.get("keys", ()) if self.source else self.model.keys
        named: dict[str, list[str]] = {
            name: [] for name in keys if name not in (*own, *self.values)
        }
        for name, to in self.item.references:
            named.setdefault(name, []).append(to)
        dropped = []
        for name, ids in named.items():
            if (shape := self.model.keys.get(name)) and shape.key:
                arrived = {to: self._arrived(to) for to in ids}
                self.unresolved += [Reference(name, to) for to, id in arrived.items() if not id]
                self._point(name, shape, list(filter(None, arrived.values())))
            elif name == "parent" and self.model.kind == PAGE:
                continue
            elif ids and self.source and (self._system == "wagtail" or name not in own):
                self._homeless.append(name)
            elif ids and self.source:
                dropped.append(name)
        if dropped:
            self.notes.append(f"{self.model.name} has no field for {', '.join(dropped)}.")

    def _arrived(self, id: str) -> str | None:
        if self.source:
            return self.change.links.get(id)
        # What an original names may have gone too, and come back only after it.
        id = self.change.links.get(id, id)
        return id if self.mentions.items.fetch(id) else None

    def _point(self, name: str, shape: Shape, ids: list[str]) -> None:
        numbers = [number for kind, number in map(split, ids) if kind == shape.each.to]
        kept = numbers if shape.kind == LIST else numbers[:1]
        if len(kept) < len(ids):
            takes = f"{'only' if shape.kind == LIST else 'one'} {shape.each.to}"
            self.altered.append(f"{name} takes {takes}, and not {', '.join(ids)}.")
        self.values[name] = key_value(shape, kept)

    def _target_id(self, name: str, shape: Shape, value: Value) -> str:
        if not (isinstance(value, str) and split(value)[0] == shape.each.to):
            raise ItemError(
                f"{name}: Give it a Reference(…), or an id on the target such as {shape.each.to}:7."
            )
        return value
