"""Any item as a file or folder in a tree, wherever that tree is."""

from collections.abc import Collection
from functools import cached_property

from connectors.adapter import Target
from connectors.adapters.filesystem import reshaped
from connectors.adapters.filesystem.folders import check_id
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.documents import access, vocabulary
from connectors.enclosed import outer
from connectors.errors import ItemError, Unsupported
from connectors.item import Attachment, Item
from connectors.writing import Change, Transfer


class TreeTarget(Target):
    transfer: Transfer

    @cached_property
    def from_files(self) -> bool:
        return access.is_of_files(self.transfer.source)

    @cached_property
    def _is_from_afar(self) -> bool:
        """The numbers of another machine's users and groups mean other people here."""
        return "file_server" in self.transfer.source.metadata

    @property
    def _is_of_a_tree(self) -> bool:
        return self.from_files or self._is_from_afar

    def keeps_anyway(self) -> Collection[str]:
        return reshaped.OWN if self.from_files else ()

    def _as_file(self, change: Change) -> Item:
        if change.unshaped is None:
            return change.item
        return reshaped.as_file(change.item, change.unshaped, from_files=self.from_files)

    def place(self, change: Change) -> str:
        item = change.item
        own = change.unshaped or item
        if self._is_of_a_tree and own.type == SPECIAL:
            raise Unsupported("Sockets, pipes and devices have no content to move.")
        if self._is_of_a_tree and own.type == SYMLINK and not self.from_files:
            to = own.attributes.get("link_target") or "another place"
            raise Unsupported(f"It is a link to {to}, which has a meaning only on its server.")
        if self.from_files and own.type == SYMLINK and "link_target" not in own.attributes:
            raise ItemError("Rules on its way into the archive dropped where this link leads.")
        if item.version_of and item.path == (change.unshaped or item).path:
            raise Unsupported(vocabulary.NO_PLACE_FOR_VERSION)
        if not item.path:
            raise ItemError("The item has no path, so it has no place in a folder.")
        return check_id(item.path.removeprefix("/"))

    @property
    def _has_distinct_paths(self) -> bool:
        # A layout that another system has put in a folder may give two items one path.
        return self.from_files and "system" not in self.transfer.source.metadata

    def stores(self, change: Change, field: str) -> bool:
        return field == "path"

    def can_update(self, change: Change) -> bool:
        assert change.existing is not None
        return (change.existing.type == FOLDER) == (self._kind(self._as_file(change)) == FOLDER)

    @cached_property
    def _keeps_permissions(self) -> bool:
        return self.from_files and self.transfer.keep_permissions

    @property
    def _is_private(self) -> bool:
        """Whether even the names are, as those of mail."""
        return self.transfer.keep_permissions and bool(self.transfer.source.metadata.get("private"))

    def _kind(self, item: Item) -> str:
        if item.type == FOLDER or (item.type == SYMLINK and self.from_files):
            return item.type
        return FILE


def content_of(item: Item) -> Attachment:
    """A file holds one thing: the item's attachment, or else its body."""
    parts = list(item.attachments)
    if body := item.body:
        parts.append(Attachment("body", lambda: [body.text.encode()]))
    if not parts:
        raise ItemError("The item has no attachment or body to write as a file.")
    if len(outer(item)) > 1:
        names = ", ".join(attachment.name for attachment in item.attachments)
        raise ItemError(f"A file holds one attachment, and this item has several: {names}.")
    return parts[0]
