"""Sites as a target."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from connectors.adapter import Target
from connectors.adapters.webcenter_sites import beans, deleting, recognising, writer
from connectors.adapters.webcenter_sites.drafts import Draft, key_of
from connectors.adapters.webcenter_sites.schema import NAME
from connectors.adapters.webcenter_sites.session import Bean
from connectors.adapters.webcenter_sites.settings import DATABASE
from connectors.adapters.webcenter_sites.source import SitesSource
from connectors.description import Capabilities
from connectors.documents.permissions import ACL
from connectors.errors import ItemError, Stop, Unsupported
from connectors.http import Rejected
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples

T = TypeVar("T")


class SitesAdapter(SitesSource, Target):
    """The assets of Oracle WebCenter Sites."""

    # Sites lets assets share a key. Motion does not.
    capabilities = Capabilities(references=True, chooses_ids=True, unique_names=True)

    def review(self) -> list[str]:
        assert self.transfer is not None
        names = self.assets.schema.names
        lacking = [each.name for each in self.transfer.source.item_types if each.name not in names]
        remark = f"Sites has no type {', '.join(lacking)}. Routes can give: {', '.join(names)}."
        return [remark] if lacking else []

    def place(self, change: Change) -> str:
        item = change.item
        if item.version_of:
            raise Unsupported("It is an earlier version, and Sites gets only the newest.")
        key = key_of(item, self.assets)
        ids = self.assets.keyed(self.assets.schema.chosen(item.type), key)
        if len(ids) > 1:
            field = self.settings["key_field"]
            raise ItemError(f"{' and '.join(ids)} have its {field}. Change that in all but one.")
        return ids[0] if ids else f"new:{item.type}/{key}"

    def could_place(self, change: Change, target_id: str) -> bool:
        """An asset cannot change its type or subtype."""
        held = self.find([target_id]).get(target_id)
        if not isinstance(held, Item) or change.item.type not in self.assets.schema.names:
            return True
        return held.type == change.item.type

    def wrote_last(self, found: Item) -> bool:
        return found.modifier == self.settings["username"]

    def keeps_anyway(self) -> Collection[str]:
        return (ACL,)

    def stores(self, change: Change, field: str) -> bool:
        return field == "id" and self.settings["key_field"] != NAME

    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        return self._each(ids, self.assets.item)

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        return self._each(ids, self.assets.digest)

    def _each(self, ids: Sequence[str], view: Callable[[Bean], T]) -> dict[str, T | ItemError]:
        found: dict[str, T | ItemError] = {}
        for id in ids:
            try:
                if bean := self.assets.fetch(id):
                    found[id] = view(bean)
            except ItemError as fault:
                found[id] = fault
        return found

    def compare(self, change: Change) -> list[str]:
        assert change.existing is not None
        draft = self._draft(change)
        if (bean := self.assets.fetch(change.existing.id)) is None:
            raise ItemError("It has just left the target.")
        return draft.differences(bean)

    def _draft(self, change: Change) -> Draft:
        assert self.transfer is not None
        return Draft(change, self.assets, self.transfer)

    def originals(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        return (_outcome(writer.original, self.assets, item) for item in items)

    def clues(self, changes: Sequence[Change]) -> Sequence[str]:
        outcomes = (_outcome(self._key, change) for change in changes)
        keys = [None if isinstance(each, ItemError) else each for each in outcomes]
        return recognising.clues(self.assets, keys)

    def _key(self, change: Change) -> tuple[str, Value]:
        item = change.item
        # Only an original that is to be restored has an id already.
        if not change.target_id:
            return item.type, self._draft(change).key
        bean = writer.bean_of(item)
        keys = beans.get(bean, self.assets.key_field(self.assets.schema.of(bean)))
        return item.type, next(iter(keys), None)

    def recognise(self, clues: Sequence[str]) -> Sequence[Sequence[Item]]:
        return recognising.recognise(self.assets, clues)

    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        return [_outcome(self._write, change) for change in changes]

    def _write(self, change: Change) -> Written:
        return writer.write(self.assets, self._draft(change))

    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """What was deleted comes back under a new id."""
        renamed: dict[str, str] = {}
        results = []
        for change in changes:
            results.append(result := _outcome(writer.restore, self.assets, change, renamed))
            if isinstance(result, Written):
                renamed[change.item.id] = result.id
        return results

    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        return deleting.delete(self.assets, items)

    def samples(self) -> "Samples | None":
        """The checks list what they have just written, so an index will not do."""
        from connectors.adapters.webcenter_sites.samples import samples_of

        if not self.settings["selftest_type"] or self.settings["search_engine"] != DATABASE:
            return None
        try:
            return samples_of(self.assets.schema.chosen(self.settings["selftest_type"]))
        except ItemError:
            names = ", ".join(self.assets.schema.names)
            raise Stop(f"selftest_type: Choose from {names}.") from None

    def make_scratch(self, name: str) -> Mapping[str, Any]:
        """Sites has no folders, so the start of a name stands for one."""
        return {
            "name_prefix": f"{self.assets.prefix}{name}.",
            "types": [self.settings["selftest_type"].partition("/")[0]],
            "key_field": NAME,
            "referring_types": [],
        }

    def remove_scratch(self, name: str) -> None:
        own = {**self.make_scratch(name), "types": self.settings["types"]}
        with type(self)({**self.settings, **own}) as scratch:
            found = list(scratch.scan())
            items = [each for each in found if isinstance(each, Item)]
            faults = [*filter(None, scratch.delete(items))]
        if faults or len(items) < len(found):
            raise Stop(f"Not every asset whose name starts with {name} could be deleted.")


def _outcome(action: Callable[..., T], *arguments: object) -> T | ItemError:
    try:
        return action(*arguments)
    except Rejected as fault:
        return ItemError(str(fault))
    except ItemError as fault:
        # A request or a traceback would keep the blobs of every failed item of a batch in memory.
        fault.__context__ = None
        return fault.with_traceback(None)
