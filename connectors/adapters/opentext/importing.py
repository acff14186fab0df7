"""One change, from the check that its node is as expected to the result."""

from collections.abc import Callable, Collection
from contextlib import suppress

from connectors.adapters.opentext import closing, companions, differences, times
from connectors.adapters.opentext.draft import Draft
from connectors.adapters.opentext.drafting import Drafter
from connectors.adapters.opentext.given import Given
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.nodes import MODIFIED, Node
from connectors.adapters.opentext.placing import Places, previous_in
from connectors.adapters.opentext.vocabulary import CHILDREN
from connectors.adapters.opentext.writer import Writer
from connectors.documents import narrowing
from connectors.documents.permissions import Entry
from connectors.errors import Conflict, ItemError, Retry, Unsupported, Unsure
from connectors.item import Item
from connectors.writing import Change, Written


class Importer:
    def __init__(self, writer: Writer, drafter: Drafter, items: Items, places: Places) -> None:
        self.writer, self.drafter, self.items, self.places = writer, drafter, items, places

    def attempt(self, act: Callable[[], Written]) -> Written | ItemError:
        """A refusal takes the item's work back. After any other fault the engine looks again."""
        writer = self.writer
        writer.steps.clear()
        try:
            return act()
        except Retry as error:
            fault, after = str(error), error.after
        except ItemError as error:
            with suppress(ItemError):
                writer.take_back()
                return error
            fault, after = f"{error} What was made for it could not be taken back.", None
        writer.staging.folders.clear()
        writer.forget()
        return Unsure(fault, after)

    def write(self, change: Change, told: Collection[str]) -> Written:
        """Where it fails, a node that it has already keeps no more access than it should."""
        try:
            return self._write(change, told)
        except (Conflict, Retry, Unsupported):
            raise
        except ItemError as error:
            if not (limited := self._limited(change)):
                raise
            outcome = closing.narrow(self.writer.server, *limited)
            raise narrowing.failure(change, error, outcome) from None

    def is_too_open(self, change: Change) -> bool:
        limited = self._limited(change)
        return bool(limited and closing.exceeds(self.writer.server, *limited))

    def restrict(self, change: Change) -> str:
        limited = self._limited(change)
        return closing.narrow(self.writer.server, *limited) if limited else ""

    def _limited(self, change: Change) -> tuple[Node, list[Entry]] | None:
        """The item's copy, with the most that it may allow."""
        ceiling = narrowing.ceiling(change, self.drafter.transfer)
        if ceiling is None or any(Given(change.item.attributes).many("ACLs")):
            return None
        held = change.existing
        node = self.items.node_of(held.id) if held else self.places.document_of(change)
        return (node, ceiling) if node else None

    def _write(self, change: Change, told: Collection[str]) -> Written:
        item, writer = change.item, self.writer
        draft = self.drafter.of(change, told)
        if item.version_of:
            # These are the document's, and a record would take no further version.
            draft.classifications = draft.record = None
        node = self.as_found(change.existing) if change.existing else None
        number = split_id(change.existing.id)[1] if change.existing else None
        if node and not differences.is_same_kind(node, draft):
            raise Conflict("What is at its place is of another kind, and has to stay.")
        if node and number and self._is_settled(change, node, number, draft):
            return self.result(node, number, draft, is_written=False)
        if node := node or self.places.document_of(change):
            closing.require_open_versions(writer, node, draft, change)
            node = writer.update(node, draft, previous_in(change, node), moves=not item.version_of)
        else:
            node = writer.create(draft)
        if not item.version_of:
            companions.write(writer, node, draft)
        written = self.result(node, node.newest if item.version_of else None, draft)
        if draft.children is not None:
            children = (each for each in item.references if each.type.casefold() == CHILDREN)
            written.unresolved = [each for each in children if each.to not in change.links]
        return written

    def as_found(self, existing: Item) -> Node:
        node = self.items.node_of(existing.id)
        if not node or self.items.of(node, split_id(existing.id)[1]).stamp != existing.stamp:
            # A compound document of this very call may have moved it. The engine then looks again.
            kind = Unsure if self.writer.has_bound else Conflict
            raise kind("It has just been changed on the target.")
        return node

    def result(
        self, node: Node, number: int | None, draft: Draft, *, is_written: bool = True
    ) -> Written:
        writer, item, checksum = self.writer, self.items.of(node, number), ""
        lost = differences.in_metadata(writer, node, draft) if is_written else []
        time = draft.origin.get(MODIFIED)
        if is_written and time and item.modified != times.received(time, writer.server.zone):
            lost.append("its time")
        if lost:
            draft.altered.append(f"Content Server did not keep {', '.join(lost)} as given.")
        if is_written and (version := draft.version):
            checksum = version.file.attachment.checksum()
            held = node.version(node.newest)
            if version.label not in ("", label := held["version_number_name"]):
                draft.notes.append(f"Version {version.label} of the source is {label} here.")
        made, writer.made = list(map(str, writer.made)), []
        return Written(
            item.id,
            self.items.digest(node, number, checksum),
            item.stamp,
            altered=draft.altered,
            note=" ".join(filter(None, draft.notes)),
            also_created=made,
        )

    def _is_settled(self, change: Change, node: Node, number: int, draft: Draft) -> bool:
        """Whether there is nothing to write for a version that the node already has."""
        if not draft.version or self.writer.versions.holds(node, number, draft.version):
            # The newest may be what an interrupted write has left incomplete.
            return number != node.newest
        if change.item.id in change.links:
            raise ItemError("Its content has changed, and REST cannot replace a version's.")
        return False
