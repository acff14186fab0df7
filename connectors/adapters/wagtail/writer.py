"""Create or update one item, read it back, and say how it differs from what was given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from connectors.adapters.wagtail import access, closing, fields, media
from connectors.adapters.wagtail.api import Document, faulty_fields
from connectors.adapters.wagtail.fitting import Fitting
from connectors.adapters.wagtail.items import (
    PRIVATE,
    UNKNOWN,
    UNPUBLISHED,
    Items,
    is_locked,
    parent_of,
)
from connectors.adapters.wagtail.placing import FILES, Placing, wanted_slug
from connectors.adapters.wagtail.schema import DOCUMENT, DRAFT, IMAGE, PAGE, Model, path_of, split
from connectors.errors import ItemError, Retry, Unsure
from connectors.http import Rejected
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change, Transfer, Written

UNTITLED = "Untitled"


class Write:
    """All that one change asks for. Making it only looks at the target."""

    def __init__(
        self,
        change: Change,
        items: Items,
        options: Mapping[str, Any],
        transfer: Transfer | None,
        model: Model | None = None,
        *,
        sparing: bool = True,
    ) -> None:
        """Without a `transfer`, it restores one of the target's own items."""
        self.change, self.items, self.options, self.transfer = change, items, options, transfer
        self.api, self.existing = items.api, change.existing
        self.placing = Placing(items, options)
        self.model = model or self.placing.model(change)
        if self.existing and self.existing.type != self.model.name:
            raise ItemError(f"It is a {self.existing.type} on the target, and cannot change type.")
        source = transfer.source if transfer else None
        self.fitted = Fitting(change, self.model, items, source, sparing=sparing)
        self.values, self.altered = self.fitted.values, self.fitted.altered
        self.is_live, self.parent = False, 0
        if self.model.has_drafts:
            self._choose_status()
        if self.model.kind == PAGE:
            self._place_page()
        elif self.model.is_medium:
            self._place_medium()

    def differences(self) -> list[str]:
        existing, shapes = self.existing, self.model.fields
        assert existing is not None
        held = self.items.values(existing)
        latest = self.values | self.fitted.draft
        found = fields.differences(shapes, self.values if self.is_live else latest, held)
        drafted = fields.differences(shapes, latest, held | existing.attributes.get(DRAFT, {}))
        if self.is_live and not set(drafted).issubset(found):
            found.append(DRAFT)
        if self.model.has_drafts and existing.approval_status != UNKNOWN:
            found += ["status"] * (self.is_live == (existing.approval_status == UNPUBLISHED))
        if self.parent and parent_of(existing) != f"{PAGE}:{self.parent}":
            found.append("parent")
        if self.model.is_medium and not self._has_same_file(existing):
            found.append("file")
        return found

    def carry_out(self) -> Written:
        if self.existing:
            return self._update(self.existing)
        try:
            made = self._create()
        except Rejected as refusal:
            if refusal.status == 403 and self.parent:
                advice = f"Check that a {self.model.name} may go under {PAGE}:{self.parent}."
                raise ItemError(f"{refusal} {advice}") from None
            if (other := self._another_way(refusal)) is None:
                raise
            return other.carry_out()
        with _half_done():
            self._save_draft(made["id"], self.fitted.draft)
            return self._read_back(made)

    # Deciding.

    def _choose_status(self) -> None:
        self.is_live, why = access.publishes(self.change, self.transfer)
        statuses = {access.status_of(self.change), self.existing and self.existing.approval_status}
        if statuses == {PRIVATE} and not self.transfer:
            # It still has its restriction.
            self.is_live = True
        elif why:
            self.altered.append(why)

    def _place_page(self) -> None:
        change, values, item = self.change, self.values, self.change.item
        if not self.transfer:
            to = parent_of(item) or ""
            self.parent = split(change.links.get(to, to))[1]
        elif item.id == self.transfer.source.metadata.get("home"):
            self.parent = self.placing.top
        else:
            self.parent = self.placing.parent(change, self.fitted.unresolved)
        title = values.get("title")
        if "title" not in values and not self.existing:
            values["title"] = title = item.name
        if "title" in values and not (title or "").strip():
            values["title"] = UNTITLED
            self.altered.append(f"A page needs a title, so it is called {UNTITLED}.")
        given = values.get("slug") or ""
        kept = self.existing.attributes["slug"] if self.existing and not given else ""
        wanted = kept or wanted_slug(given, title or "", item)
        slug = values["slug"] = self.placing.slug(wanted, self.parent, self.existing)
        if given and slug != unquote(given):
            why = "taken" if slug != wanted else "not one that Wagtail takes"
            self.altered.append(f"Its slug is {slug}, since {unquote(given)} is {why}.")
        if item.locale and self.transfer and not self.existing:
            locale = self.items.site.page(str(self.parent))["meta"]["locale"]
            if locale != item.locale:
                self.altered.append(f"It has its parent's locale, {locale}, and not {item.locale}.")

    def _place_medium(self) -> None:
        change, values = self.change, self.values
        if not (values.get("title") or (self.existing and "title" not in values)):
            values["title"] = media.filename_of(change)
        self.is_private = access.hides(change, self.transfer)
        if not self.transfer:
            values["collection"] = change.item.attributes["collection"]
        elif collection := access.collection_for(change, self.transfer, self.options):
            values["collection"] = collection

    def _another_way(self, refusal: Rejected) -> "Write | None":
        """After a failed validation, which has written nothing."""
        arguments = (self.change, self.items, self.options, self.transfer)
        if refusal.status != 422:
            return None
        if self.fitted.has_gaps:
            # A block may need the chooser that is empty.
            other = Write(*arguments, self.model, sparing=False) if self.fitted.sparing else None
            why = "Blocks that name what has not arrived are left out until it does."
        elif self.model.kind == IMAGE and self.change.item.type in FILES and not self.existing:
            refused = "file" in faulty_fields(refusal) and DOCUMENT in self.placing.models
            other = Write(*arguments, self.placing.models[DOCUMENT]) if refused else None
            why = f"It is a document, since Wagtail refuses it as an image. {refusal}"
        else:
            return None
        if other:
            other.altered.append(why)
        return other

    # Writing.

    def _create(self) -> Document:
        model, change = self.model, self.change
        payload = fields.payload(model.fields, self.values)
        if model.is_medium:
            name, file = media.filename_of(change), media.file_of(change.item)
            return media.upload(self.api, model, payload, name, file)
        # A creation has to name each many-to-many field.
        sets: Document = {s.key: [] for s in model.keys.values() if s.key and s.is_set}
        meta = {"type": model.name} | ({"parent_id": self.parent} if self.parent else {})
        return self.api.create(path_of(model.kind), json=sets | payload | self._meta(meta))

    def _update(self, existing: Item) -> Written:
        kind, number = split(existing.id)
        path, now = path_of(kind, number), closing.require_unchanged(existing, self.items)
        if self.model.is_medium and not self._has_same_file(now):
            raise ItemError(
                f"Its file has changed, and the API cannot replace one. Delete {now.id} in "
                "Wagtail, and it is uploaded again."
            )
        # An edit starts from the latest draft. What others have drafted must not go live with it.
        held = self.items.values(now)
        theirs = {n: v for n, v in now.attributes.get(DRAFT, {}).items() if n not in self.values}
        values = self.values | {name: held[name] for name in theirs if self.is_live}
        self._unpublish(now)
        try:
            payload = fields.payload(self.model.fields, values)
            reply = self.api.change("PATCH", path, payload | self._meta({}))
        except Rejected as refusal:
            if (other := self._another_way(refusal)) is None:
                raise
            return other.carry_out()
        with _half_done():
            if self.parent and parent_of(now) != f"{PAGE}:{self.parent}":
                self._move(path)
            self._save_draft(number, theirs | self.fitted.draft)
            return self._read_back(reply)

    def _meta(self, meta: Document) -> Document:
        meta = meta | ({"action": "publish"} if self.is_live else {})
        return {"meta": meta} if meta else {}

    def _unpublish(self, now: Item) -> None:
        status = now.approval_status
        if self.is_live or not self.model.has_drafts or status == UNPUBLISHED:
            return
        closing.require_no_home(now, self.items)
        if access.status_of(self.change) != UNKNOWN:
            closing.unpublish(now, self.items)

    def _move(self, path: str) -> None:
        try:
            place = {"destination_id": self.parent, "position": "last-child"}
            self.api.change("POST", f"{path}actions/move/", place)
        except Rejected as refusal:
            self.altered.append(f"It could not move under {PAGE}:{self.parent}. {refusal}")

    def _save_draft(self, number: int, draft: Mapping[str, Value]) -> None:
        try:
            if payload := fields.payload(self.model.fields, draft):
                self._warn(self.api.change("PATCH", path_of(self.model.kind, number), payload))
        except Rejected as refusal:
            self.altered.append(f"Its newer draft is left out. {refusal}")

    def _has_same_file(self, existing: Item) -> bool:
        # The original of a locked document has none.
        held = None if is_locked(self.change.item) else self.items.content(existing)
        return held is None or held.checksum() == media.file_of(self.change.item).checksum()

    # Reading back.

    def _read_back(self, reply: Document) -> Written:
        id, checksum = f"{self.model.kind}:{reply['id']}", ""
        try:
            item = self.items.fetch(id)
        except Rejected as refusal:
            raise Unsure(f"It was written, but cannot be read back. {refusal}") from None
        if self.model.is_medium:
            item = self._as_hidden_as_needed(id, item)
            if not is_locked(item):
                checksum = media.file_of(self.change.item).checksum()
        if item is None:
            raise Unsure("It was written, but cannot be read back.")
        if not self._warn(reply):
            given = self.values if self.is_live else self.values | self.fitted.draft
            if changed := fields.differences(self.model.fields, given, self.items.values(item)):
                self.altered.append(f"Wagtail did not keep {', '.join(changed)} as given.")
        if self.is_live and item.approval_status == UNPUBLISHED:
            self.altered.append("It was published, but visitors do not see it.")
        digest, note = self.items.digest(item, checksum), " ".join(self.fitted.notes)
        unresolved = self.fitted.unresolved
        return Written(
            id, digest, item.stamp, unresolved, self.altered, note, addresses=item.addresses
        )

    def _as_hidden_as_needed(self, id: str, item: Item | None) -> Item:
        """Only a file in a collection shows how that is restricted."""
        if item and not (self.is_private and item.approval_status != PRIVATE):
            return item
        collection = self.values.get("collection")
        if not self.existing:
            self.api.delete(path_of(*split(id)))
        if item is None:
            raise ItemError(f"The token cannot read collection {collection}. Choose another.")
        raise ItemError(f"It is private, but visitors can see collection {collection}.")

    def _warn(self, reply: Document) -> bool:
        warnings = reply["meta"].get("warnings") or ()
        tags = sorted({f"<{each['tag']}>" for each in warnings if isinstance(each, dict)})
        self.altered += [each for each in warnings if isinstance(each, str)]
        if tags:
            self.altered.append(f"Wagtail took {', '.join(tags)} out of its rich text.")
        return bool(warnings)


@contextmanager
def _half_done() -> Iterator[None]:
    """Motion has to look at the item before it tries again."""
    try:
        yield
    except Retry as fault:
        raise Unsure(str(fault), fault.after) from None
