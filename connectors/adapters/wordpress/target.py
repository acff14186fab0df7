"""A live WordPress site as a target."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from connectors.adapter import Target
from connectors.adapters.wordpress import (
    archives,
    closing,
    deletion,
    fitting,
    referrers,
    restoring,
    reviewing,
)
from connectors.adapters.wordpress.clues import Tracker
from connectors.adapters.wordpress.differences import differences, is_forced
from connectors.adapters.wordpress.drafts import Draft, Drafter
from connectors.adapters.wordpress.fingerprints import Fingerprints
from connectors.adapters.wordpress.gates import Gates
from connectors.adapters.wordpress.names import Names, number_in, own_id
from connectors.adapters.wordpress.options import WordPressOptions
from connectors.adapters.wordpress.placing import Placer
from connectors.adapters.wordpress.sending import Sender
from connectors.adapters.wordpress.source import WordPressSource
from connectors.adapters.wordpress.vocabulary import MEDIUM, USER
from connectors.adapters.wordpress.writer import Writer
from connectors.description import Capabilities
from connectors.documents import narrowing
from connectors.errors import Conflict, ItemError, Retry, stopping
from connectors.item import Item
from connectors.writing import Change, Transfer, Written

_NEEDS_RIGHTS = "Motion needs this to write. Use an administrator's account."


class WordPressAdapter(WordPressSource, Target):
    """A WordPress site, through its REST API."""

    Options = WordPressOptions
    capabilities = Capabilities(references=True, chooses_ids=True, sets_times=True)

    # Looking.

    def review(self) -> list[str]:
        with stopping(_NEEDS_RIGHTS):
            self._names.check()
        return reviewing.review(self.site, self._transfer)

    def expect(self, items: Sequence[Item]) -> None:
        self._placer.expect(items)

    def place(self, change: Change) -> str | None:
        return self._placer.place(change)

    def adopts(self, change: Change) -> bool:
        assert change.existing is not None
        return self.site.kinds[change.existing.type].family in ("term", "user")

    def could_place(self, change: Change, target_id: str) -> bool:
        """WordPress cannot give a medium another file. Only a full item shows that it has one."""
        item, held = change.item, change.existing
        if held and held.type == MEDIUM and item.attachments:
            # The write meets the fault again, and reports it.
            with suppress(ItemError):
                return len(set(self._prints.checksums(item, held))) == 1
        return fitting.require_kind(self.site, item.type).type == target_id.partition(":")[0]

    def serial(self, item: Item) -> int:
        return number_in(item.id)

    def serves(self, path: str) -> bool:
        from_wordpress = self._transfer.source.metadata.get("system") == "wordpress"
        return from_wordpress and archives.serves(self.site, path)

    def same_but_for_access(self, before: str, now: str) -> bool:
        return narrowing.was_withdrawn(before, now)

    def is_too_open(self, change: Change) -> bool:
        return closing.is_too_open(change, self._transfer)

    def keeps_anyway(self) -> Collection[str]:
        return ("status", "password", "protected") if self._transfer.keep_permissions else ()

    def stores(self, change: Change, field: str) -> bool:
        return False

    def find(self, ids: Sequence[str], *, trash: bool = False) -> Mapping[str, Item | ItemError]:
        found = super().find(list(map(own_id, ids)), trash=trash)
        return {
            id: replace(item, id=id) if isinstance(item, Item) and item.id != id else item
            for id in ids
            if (item := found.get(own_id(id)))
        }

    def discarded(self, ids: Sequence[str]) -> Mapping[str, Item]:
        binned = {}
        for id, item in self.find(ids, trash=True).items():
            if isinstance(item, ItemError):
                raise Retry(f"{id} may be in the site's trash, and cannot be read. {item}")
            binned[id] = item
        return binned

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        digests: dict[str, str | ItemError] = {}
        for id, item in self.find(ids).items():
            try:
                digests[id] = item if isinstance(item, ItemError) else self._prints.digest(item)
            except ItemError as fault:
                digests[id] = fault
        return digests

    def compare(self, change: Change) -> list[str]:
        draft, held = self._drafter.draft(change), change.existing
        assert held is not None
        names = [name for name in differences(draft, held) if not is_forced(draft, name, held)]
        if held.type == MEDIUM and len(set(self._prints.checksums(change.item, held))) > 1:
            names.append("file")
        return names

    def could_write(self, item: Item) -> bool:
        kinds = (fitting.kind_for(self.site, k.name) for k in self._transfer.source.item_types)
        brought = any(kind and kind.type == item.type for kind in kinds)
        fixture = item.id in self._in_settings and item.type == "category"
        return brought and not (item.type == USER or fixture or self._names.is_mapped_to(item))

    # Creating exactly once.

    def clues(self, changes: Sequence[Change]) -> Sequence[str]:
        # Only an original has an id before it is made.
        drafts = (
            self._draft(restoring.linked(change, {}), None, original=True)
            if change.target_id
            else self._draft(change, None)
            for change in changes
        )
        with stopping(_NEEDS_RIGHTS):
            return self._tracker.clues(list(drafts))

    def recognise(self, clues: Sequence[str]) -> Sequence[Sequence[Item]]:
        with stopping(_NEEDS_RIGHTS):
            return self._tracker.recognise(clues)

    def mend(self, clues: Sequence[str]) -> None:
        self._tracker.mend(clues)

    # Writing.

    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        found = self.find([change.target_id for change in changes if change.target_id])
        return self._write(
            [
                _fault(change.existing, found.get(change.target_id or ""))
                or self._draft(change, change.existing)
                for change in changes
            ]
        )

    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        results: list[Written | ItemError] = []
        new_ids: dict[str, str] = {}
        for group in restoring.groups(changes):
            found = self.find([change.item.id for change in group])
            binned = self.find([c.item.id for c in group if not c.existing], trash=True)
            binned = restoring.from_trash(self.site, self._sender, binned)
            drafts = []
            for change in (restoring.linked(each, new_ids) for each in group):
                item = change.item
                held = change.existing or binned.get(item.id)
                fault = _fault(change.existing, found.get(item.id))
                drafts.append(fault or self._draft(change, held, original=True))
            for change, result in zip(group, self._write(drafts), strict=True):
                results.append(result)
                if isinstance(result, Written):
                    new_ids[change.item.id] = result.id
        return results

    def restrict(self, changes: Sequence[Change]) -> list[str]:
        copies = [change.existing for change in changes if change.existing]
        found = self.find([held.id for held in copies])
        due = {held.id: held for held in copies if not _fault(held, found.get(held.id))}
        with stopping(_NEEDS_RIGHTS):
            said = closing.withdraw(self.site, self._sender, list(due.values()))
        outcomes = dict(zip(due, said, strict=True))
        return [outcomes.get(held.id, narrowing.STILL_OPEN) for held in copies]

    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        found = self.find([item.id for item in items])
        # One that is gone may have gone by a request whose reply was lost.
        errors = {item.id: _fault(item, found[item.id]) for item in items if item.id in found}
        due = [item for item in items if item.id in errors and errors[item.id] is None]
        errors |= deletion.delete(self.site, self._sender, due, self._transfer.started)
        return [errors.get(item.id) for item in items]

    def _draft(
        self, change: Change, held: Item | ItemError | None, *, original: bool = False
    ) -> Draft | ItemError:
        if isinstance(held, ItemError):
            return held
        try:
            return self._drafter.original(change, held) if original else self._drafter.draft(change)
        except Retry:
            # Or the item could be sent after all, though its clue is empty.
            raise
        except ItemError as fault:
            return fault

    def _write(self, drafts: Sequence[Draft | ItemError]) -> list[Written | ItemError]:
        sound = [draft for draft in drafts if isinstance(draft, Draft)]
        with stopping(_NEEDS_RIGHTS):
            results = self._writer.write(sound)
        for draft, result in zip(sound, results, strict=True):
            if draft.held is None and isinstance(result, Written):
                self._placer.made(draft.kind, number_in(result.id))
        written = iter(results)
        return [next(written) if isinstance(draft, Draft) else draft for draft in drafts]

    # Its parts.

    @property
    def _transfer(self) -> Transfer:
        assert self.transfer is not None
        return self.transfer

    @cached_property
    def _in_settings(self) -> Collection[str]:
        return referrers.named_in_settings(self.site)

    @cached_property
    def _names(self) -> Names:
        return Names(self.site, self.options)

    @cached_property
    def _drafter(self) -> Drafter:
        return Drafter(self.site, self._names, self._transfer)

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self.site, self._names, self.find)

    @cached_property
    def _prints(self) -> Fingerprints:
        return Fingerprints(self.files)

    @cached_property
    def _sender(self) -> Sender:
        return Sender(self.site)

    @cached_property
    def _gates(self) -> Gates:
        return Gates(self.site, self._sender, self.find)

    @cached_property
    def _tracker(self) -> Tracker:
        return Tracker(self.site, self.find, self._gates, self.options["quiet"])

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self.site, self.records, self.find, self._sender, self._gates, self._prints)


def _fault(seen: Item | None, held: Item | ItemError | None) -> ItemError | None:
    """Why the site's item cannot be taken for the one that Motion has seen."""
    if isinstance(held, ItemError):
        return held
    if (seen and seen.stamp) != (held and held.stamp):
        return Conflict("It has changed on the site since Motion looked, so it was left alone.")
    return None
