"""Writing a bulk import folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from connectors.adapters.alfresco_bulk import names, sidecars
from connectors.adapters.alfresco_bulk.bundles import Bundle, comment_for, digest_of
from connectors.adapters.alfresco_bulk.drafts import Draft
from connectors.adapters.alfresco_bulk.files import Part, holding
from connectors.adapters.alfresco_bulk.looking import AlfrescoBulkLookout
from connectors.adapters.alfresco_bulk.properties import ASPECTS, FIELDS, OF_ONE_VERSION
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE
from connectors.description import Capabilities
from connectors.errors import Conflict, ItemError, Orphaned
from connectors.item import Item
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples

# An item's result, and the paths of the files that it waits for.
Pending = tuple[Written, list[str]]


class AlfrescoBulkAdapter(AlfrescoBulkLookout):
    """A folder in the layout of Alfresco's bulk import, with sidecar metadata and versions."""

    capabilities = Capabilities(versions=True)

    def begin(self) -> None:
        self.files.begin()

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        return self._publish(changes, self._stage)

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        return self._publish(changes, self._stage_original)

    def _publish(
        self, changes: Sequence[Change], stage: Callable[[Change], Pending]
    ) -> list[Written | ItemError]:
        """At once, since what a later version needs depends on the files before it."""
        self.files.folders.close()
        pending: list[Pending | ItemError] = []
        for change in changes:
            try:
                pending.append(stage(change))
            except ItemError as error:
                pending.append(error)
        errors = self.files.commit()
        return [p if isinstance(p, ItemError) else self._settled(*p, errors) for p in pending]

    def _settled(
        self, written: Written, paths: list[str], errors: dict[str, ItemError]
    ) -> Written | ItemError:
        if error := next((error for path, error in errors.items() if path in paths), None):
            return error
        found = self.find([written.id]).get(written.id)
        return replace(written, stamp=found.stamp) if isinstance(found, Item) else written

    def _unchanged(self, id: str, existing: Item | None) -> Bundle:
        held = Bundle(self.files, id)
        now = held.item(self.properties)
        if (now and now.stamp) != (existing and existing.stamp):
            raise Conflict(f"Something else has just changed /{held.path} on the target.")
        if held.sidecar and not (held.content or self.files.is_half_done(held.path)):
            raise Conflict(f"The target already has /{held.sidecar_path}. Move that away.")
        return held

    def _stage(self, change: Change) -> Pending:
        held = self._unchanged(change.target_id or self.place(change), change.existing)
        if held.number and not change.linked and self._previous(change) is None:
            raise ItemError("The version before it has not arrived, so it has no number yet.")
        draft = Draft.of(change, split(held.owner)[1], self.transfer)
        item, parts, replaced = self._as_content(change), list[Part](), held.replaced
        if item.type == FILE:
            earlier = self._earlier(change, held)
            draft.altered += self._outlasting(draft, held, earlier)
            if held.number is None and held.content and held.content.type == FILE:
                parts, replaced = self._keep_history(change, held, item, earlier, draft)
        if draft.texts or replaced or held.sidecar:
            sidecar = holding(item, sidecars.spell(draft.texts, comment_for(replaced)))
            parts.append(Part(held.sidecar_path, sidecar, FILE, held.sidecar))
        parts.append(Part(held.path, item, item.type, held.content))
        staying = {file.id for file in held.files} - {part.path for part in parts}
        written, paths = self._pending(held.id, self.files.stage(parts), held.digests(staying))
        written.altered = [*draft.altered, *written.altered]
        return written, paths

    def _pending(self, id: str, staged: list[Written], staying: dict[str, str]) -> Pending:
        *files, note = staged
        digest = digest_of(staying | {file.id: file.digest for file in files})
        made = list(map(names.id_of, note.also_created))
        written = replace(files[-1], id=id, digest=digest, also_created=made)
        return written, [file.id for file in staged]

    def _earlier(self, change: Change, held: Bundle) -> list[int]:
        """The numbers of the source's versions before this one."""
        document = Bundle(self.files, names.id_of(held.owner)) if held.number else held
        numbers = range(1, (self._previous(change) or 0) + 1)
        return [number for number in numbers if number not in document.replaced]

    def _outlasting(self, draft: Draft, held: Bundle, earlier: list[int]) -> list[str]:
        """A sidecar cannot take back what one before it has set."""
        last = [*earlier[-1:], *held.replaced[-1:]]
        before = {key for number in last for key in held.version(number).metadata.entries}
        keys = sorted(before - {*draft.texts, *FIELDS, *OF_ONE_VERSION, ASPECTS})
        return [f"In Alfresco it will still have {key} of an earlier version." for key in keys]

    def _keep_history(
        self, change: Change, held: Bundle, item: Item, earlier: list[int], draft: Draft
    ) -> tuple[list[Part], list[int]]:
        """The files of the versions that updates have replaced, where they need a write, and
        their numbers."""
        assert held.content is not None
        differences = self._compare_content(change, held)
        parts, replaced = [], held.replaced
        if set(differences) - {"content"}:
            # They get the document's narrower permissions.
            earlier_files = [f for number in replaced for f in held.version(number).files]
            parts = [Part(file.id, _copy(file, item), FILE, file) for file in earlier_files]
        known = (held.version(number) for number in [*replaced[-1:], *reversed(earlier)])
        if "content" not in differences or any(_same_content(held, each) for each in known):
            return parts, replaced
        last = held.version(earlier[-1]).content if earlier else None
        if last and last.attributes["mtime_ns"] > held.content.attributes["mtime_ns"]:
            draft.altered.append(
                "Its former content, which the source has dropped, is not kept as a version: "
                "it would come after newer ones."
            )
            return parts, replaced
        after = map(held.version, count(max([0, *earlier, *replaced]) + 1))
        spare = next(each for each in after if self._is_spare(each, held))
        if held.sidecar:
            texts = {key: entry.text for key, entry in held.metadata.entries.items()}
            sidecar = holding(item, sidecars.spell(texts))
            parts.append(Part(spare.sidecar_path, sidecar, FILE, spare.sidecar))
        parts.append(Part(spare.path, _copy(held.content, item), FILE, spare.content))
        return parts, [*replaced, spare.number or 0]

    def _is_spare(self, version: Bundle, held: Bundle) -> bool:
        """Free, or taken by this same update before a kill."""
        if not (version.content or version.sidecar):
            return True
        is_begun = not version.content or _same_content(held, version)
        return is_begun and self.files.is_half_done(held.path)

    def _stage_original(self, change: Change) -> Pending:
        held = self._unchanged(change.item.id, change.existing)
        contents = {each.name: each for each in change.item.attachments}
        parts = []
        for file in map(Item.from_record, change.item.attributes["files"]):
            file.attachments = [contents[file.name]] if file.type == FILE else []
            parts.append(Part(file.id, file, file.type, self.files.at(file.id)))
        ours = {file.id for file in held.files}
        if not self.files.is_half_done(held.path):
            for part in (each for each in parts if each.existing and each.path not in ours):
                raise Conflict(f"Something else has taken /{part.path} on the target.")
        obsolete = [file for file in held.files if file.id not in {part.path for part in parts}]
        unused = change.item.attributes["unused"]
        later = unused and unused not in held.replaced and held.version(unused).content
        written, paths = self._pending(
            held.id, self.files.stage(parts, obsolete, restoring=True), {}
        )
        if later and change.existing:
            written.note = f"Its versions from {later.path} on are items of their own."
        return written, paths

    def commit(self) -> dict[str, ItemError]:
        return self.files.commit()

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        self.files.folders.close()
        results: dict[str, ItemError | None] = {}
        bundles = {}
        for item in items:
            try:
                bundles[item.id] = self._unchanged(item.id, item).files
            except ItemError as error:
                results[item.id] = error
        results |= zip(bundles, self.files.remove(list(bundles.values())), strict=True)
        return [_about_items(results[item.id]) for item in items]

    def sweep(self) -> None:
        self.files.sweep()

    def seal(self, changes: Sequence[Change]) -> None:
        paths = (names.path_of(change.target_id or "")[0] for change in changes)
        self.files.seal([replace(c, target_id=p) for c, p in zip(changes, paths, strict=True)])

    def samples(self) -> "Samples":
        from connectors.conformance import document_samples

        return document_samples()

    def make_scratch(self, name: str) -> dict[str, Any]:
        return {"path": self.files.make_scratch(name)["path"], "exclude": []}

    def remove_scratch(self, name: str) -> None:
        self.files.remove_scratch(name)


def _about_items(error: ItemError | None) -> ItemError | None:
    """A folder's referrers are the items in it, not their files."""
    if not isinstance(error, Orphaned):
        return error
    owners = (names.id_of(names.role_of(path).owner) for path in error.referrers)
    return Orphaned(str(error), list(dict.fromkeys(owners)))


def _same_content(one: Bundle, other: Bundle) -> bool:
    files = [each.content for each in (one, other) if each.content and each.content.type == FILE]
    if len(files) < 2 or files[0].size != files[1].size:
        return False
    return files[0].attachments[0].checksum() == files[1].attachments[0].checksum()


def _copy(file: Item, like: Item) -> Item:
    """The file's content and time, with the permissions of `like`."""
    facts = like.attributes | {"mtime_ns": file.attributes["mtime_ns"]}
    return replace(like, attributes=facts, attachments=file.attachments)
