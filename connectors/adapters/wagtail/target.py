"""Wagtail as a target."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from connectors.adapter import Target
from connectors.adapters.wagtail import closing, deleting, media, recognising
from connectors.adapters.wagtail.items import is_locked
from connectors.adapters.wagtail.placing import FILES, Placing
from connectors.adapters.wagtail.schema import DOCUMENT, IMAGE, PAGE, split
from connectors.adapters.wagtail.settings import WagtailOptions
from connectors.adapters.wagtail.source import WagtailSource
from connectors.adapters.wagtail.twins import Twins, page_like
from connectors.adapters.wagtail.writer import Write
from connectors.description import Capabilities
from connectors.documents import narrowing
from connectors.errors import Conflict, ItemError, Stop
from connectors.item import Item, Unseen
from connectors.writing import Change, Transfer, Written


class WagtailAdapter(WagtailSource, Target):
    """The pages, images, documents and snippets of a Wagtail site."""

    Options = WagtailOptions
    capabilities = Capabilities(
        references=True, converts_bodies=True, chooses_ids=True, sets_times=True
    )

    def review(self) -> list[str]:
        assert self.transfer is not None
        source, models = self.transfer.source, self.items.schema.models
        try:
            _ = self._placing.top
        except ItemError as fault:
            raise Stop(f"root: {fault} Give a page's id, or its path such as /blog/.") from None
        remarks = []
        if source.metadata.get("system") == "wagtail":
            remarks.append(
                "Collections, ties between translations and the order of siblings are not kept."
            )
        if lacking := [
            each.name for each in source.item_types if each.name not in (*models, *FILES)
        ]:
            remarks.append(f"Wagtail has no type {', '.join(lacking)}. A route can give them one.")
        return remarks

    @property
    def _placing(self) -> Placing:
        return Placing(self.items, self.options)

    def place(self, change: Change) -> str | None:
        if number := self._counterpart(change.item):
            return f"{PAGE}:{number}"
        model = self._placing.model(change)
        if model.kind != PAGE:
            return self._twins.offer(change, model, self.transfer)
        home = self.transfer and self.transfer.source.metadata.get("home")
        return page_like(change, self._placing, is_home=change.item.id == home)

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self.scan_kind)

    def close(self) -> None:
        if twins := vars(self).pop("_twins", None):
            twins.close()
        super().close()

    def adopts(self, change: Change) -> bool:
        return bool(self._counterpart(change.item))

    def _counterpart(self, item: Item) -> int | None:
        """Every Wagtail site has a root page and a home page already."""
        facts = self.transfer.source.metadata if self.transfer else {}
        if facts.get("system") != "wagtail":
            return None
        if item.id == facts.get("root"):
            return self.items.site.root
        is_home = item.id == facts.get("home") and self.options["adopt_home"]
        return self._placing.top if is_home else None

    def could_place(self, change: Change, target_id: str) -> bool:
        """An item of another type, or with a file of another name, has to be made anew."""
        held = self.find([target_id]).get(target_id)
        if not isinstance(held, Item) or self.adopts(change):
            return True
        if held.type not in (IMAGE, DOCUMENT):
            return held.type == change.item.type
        return media.has_name(held, change)

    def serial(self, item: Item) -> int:
        return split(item.id)[1]

    def same_but_for_access(self, before: str, now: str) -> bool:
        return narrowing.was_withdrawn(before, now)

    def is_too_open(self, change: Change) -> bool:
        assert self.transfer is not None
        return closing.is_too_open(change, self.items, self.transfer)

    def keeps_anyway(self) -> Collection[str]:
        return ("status", "password", "protected", "filename")

    def stores(self, change: Change, field: str) -> bool:
        return False

    def could_write(self, item: Item) -> bool:
        assert self.transfer is not None
        types = {kind.name for kind in self.transfer.source.item_types}
        kind, number = split(item.id)
        if kind != PAGE:
            return item.type in types or (kind in (IMAGE, DOCUMENT) and not types.isdisjoint(FILES))
        below = self.api.get("pages/", descendant_of=self._placing.top, id=number)["count"]
        return item.type in types and bool(below)

    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        found: dict[str, Item | ItemError] = {}
        for id in ids:
            try:
                if item := self.items.fetch(id):
                    found[id] = item
            except ItemError as fault:
                found[id] = fault
        return found

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        return {id: self._digest(item) for id, item in self.find(ids).items()}

    def _digest(self, item: Item | ItemError) -> str | ItemError:
        if isinstance(item, ItemError):
            return item
        try:
            content = None if item.whole else self.items.content(item)
            return self.items.digest(item, content.checksum() if content else "")
        except ItemError as fault:
            return fault

    def compare(self, change: Change) -> list[str]:
        existing = change.existing
        assert existing is not None
        if existing.system:
            return []
        if change.item.type not in (existing.type, *FILES):
            return ["type"]
        if not self.adopts(change):
            return Write(change, self.items, self.options, self.transfer).differences()
        # An adopted home page stays as it is and where it is, so no fault of its content matters.
        with suppress(ItemError):
            found = Write(change, self.items, self.options, self.transfer).differences()
            return [name for name in found if name not in ("parent", "slug")]
        return ["content"]

    def originals(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        """A locked document's file is not needed: no update changes it, and it is not deleted."""
        read = iter(self.read([item for item in items if not is_locked(item)]))
        return (item if is_locked(item) else next(read) for item in items)

    def clues(self, changes: Sequence[Change]) -> Sequence[str]:
        writes: list[Write | None] = [None] * len(changes)
        for at, change in enumerate(changes):
            # Only an original that is to be restored has an id already.
            transfer = None if change.target_id else self.transfer
            with suppress(ItemError):
                writes[at] = Write(change, self.items, self.options, transfer)
        return recognising.clues(self.items, writes)

    def recognise(self, clues: Sequence[str]) -> Sequence[Sequence[Item]]:
        return recognising.recognise(self.items, clues)

    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        return [self._outcome(change, self.transfer) for change in changes]

    def _outcome(self, change: Change, transfer: Transfer | None) -> Written | ItemError:
        try:
            id = change.target_id
            if id and not change.existing and self.items.fetch(id):
                raise Conflict(f"The target has {id} already.")
            return Write(change, self.items, self.options, transfer).carry_out()
        except ItemError as fault:
            return fault

    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """What was deleted comes back under a new id."""
        renamed: dict[str, str] = {}
        results = []
        for change in changes:
            result = self._outcome(replace(change, links={**change.links, **renamed}), None)
            if isinstance(result, Written):
                renamed[change.item.id] = result.id
            results.append(result)
        return results

    def restrict(self, changes: Sequence[Change]) -> list[str]:
        copies = (change.existing for change in changes if change.existing)
        return [closing.withdraw(held, self.items, self.options) for held in copies]

    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        return deleting.delete(self.items, items, self._possible_users()) if items else []

    def _possible_users(self) -> Iterator[Item | Unseen]:
        for kind in self.items.schema.kinds:
            if kind not in (IMAGE, DOCUMENT) or self.items.schema.models[kind].keys:
                yield from self.scan_kind(kind)
