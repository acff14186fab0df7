"""What a kind of network storage has to do. `StorageAdapter` makes a source and a target of it.

An id is a path below the root, without a slash at either end; the root's is empty. Making a back
end contacts nothing. Up to `transfers` threads, and the adapter's own, call it at once.

For a fault of one file, raise OSError with an `errno` and a `strerror` that a person can read:
FileNotFoundError and FileExistsError where they apply. Any of `connectors.errors` passes as it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from connectors.adapters.storage.limits import Limits
from connectors.description import Attribute
from connectors.documents import permissions
from connectors.item import Unseen
from connectors.values import Value


@dataclass(slots=True)
class Entry:
    """A file, folder or link, as the server tells of it."""

    id: str
    # One of the item types in `filesystem.items`.
    type: str
    # None where the server does not say.
    size: int | None = 0
    mtime_ns: int | None = None
    # What else an edit changes, such as an ETag. See `Limits.reliable_versions`.
    version: str = ""
    # Further attributes of the item, such as `acl` or `link_target`. A change of one is a change.
    attributes: dict[str, Value] = field(default_factory=dict)
    created: datetime | None = None
    # `complete` has more to tell.
    partial: bool = False


@dataclass(slots=True)
class Wanted:
    """What a file or folder is to have beside its content. A back end keeps what it can."""

    mtime_ns: int | None = None
    # Not everybody may read it at the source. It must be private before its first byte is written.
    closed: bool = False
    # The source's list, where it has one and the job keeps permissions.
    acl: list[permissions.Entry] | None = None
    # With `Limits.modes`. None leaves it to the server.
    mode: int | None = None
    # The item's attributes, without those that every file has, such as `size` and `mode`.
    attributes: Mapping[str, Value] = field(default_factory=dict)
    mime_type: str = ""
    # For an undo: `attributes` are all those that its entry had, to be put back as they were.
    restoring: bool = False
    # For the back end to add to, as in `Written`: what it did not keep, and mere remarks.
    altered: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Content:
    # A list for a small file. Otherwise an iterator, which only the thread that calls `put` may
    # advance. Whatever it raises must pass through `put` as it is.
    chunks: Iterable[bytes]
    # Known for a small file. For a large one, only where the source is certain of it.
    size: int | None = None
    # Known for a small file.
    sha256: str | None = None


class NewFile(NamedTuple):
    id: str
    # An unused temporary name beside it.
    staged: str
    content: Content
    wanted: Wanted


class Backend(ABC):
    limits: Limits = Limits()
    # What it puts into `Entry.attributes`, beyond modes.
    file_attributes: Sequence[Attribute] = ()
    folder_attributes: Sequence[Attribute] = ()

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings

    # Looking.

    @abstractmethod
    def location(self) -> str:
        """The root as a URL, in one spelling, without a secret or a slash at its end. That of a
        folder inside the root starts with it."""

    def instance(self, root: Entry) -> str:
        """What differs once the root was replaced, such as its file id or its time of creation."""
        return "present"

    def account(self) -> str:
        """Who is signed in, since another account may see other files."""
        return str(self.settings.get("user") or "")

    def is_closed(self) -> bool:
        """Without `modes`: whether anybody may be kept from the root. A copy's new root then is."""
        return False

    @abstractmethod
    def stat(self, id: str) -> Entry:
        """Follows a symbolic link only for the root. Where case is ignored, the result's id has
        the name as the server spells it."""

    @abstractmethod
    def list(self, id: str) -> Iterator[Entry | Unseen]:
        """What a folder holds, in flat memory where the protocol allows. Other calls may come
        before the end is reached, and it may be closed early. Never ends early without an error."""

    def complete(self, entry: Entry) -> Entry:
        """For a `partial` entry: add what a scan must see and costs a request, such as an ACL."""
        return entry

    @abstractmethod
    def stream(self, entry: Entry) -> Iterator[bytes]:
        """The file's bytes, about a megabyte at a time. See `Limits.pinned_reads`."""

    def excess(self, entry: Entry, wanted: Wanted) -> str | None:
        """How an entry is more open than wanted, or lacks attributes, if so."""
        return None

    def fault(self, id: str) -> str | None:
        """What it cannot hold beyond `limits`, such as "the name CON", if the path has that."""
        return None

    def review(self) -> Sequence[str]:
        """What it cannot keep beyond `limits`, a sentence each."""
        return []

    # Writing.

    @abstractmethod
    def make_root(self, wanted: Wanted) -> None:
        """Make the root, which does not exist, and the folders above it."""

    @abstractmethod
    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> Entry | None:
        """Store a file durably. `old` is the one that it is to replace.

        `id` is an unused temporary name, which the caller renames or removes. With
        `Limits.atomic_put` it is the final name: raise FileExistsError unless that is free, or
        still holds `old`, and leave nothing behind on any failure.

        Returns what `stat` will give under the final name, but for the id, or None
        to have it asked. Raises FileNotFoundError if the folder is missing.
        """

    def create(self, files: Sequence[NewFile]) -> Sequence[Entry | None]:
        """With `Limits.together`: `put` and `rename` for each, in fewer round trips.

        Gives None for one that did not arrive, and leaves nothing of it. That is then tried alone.
        """
        raise NotImplementedError

    def rename(self, old: str, new: str, *, replace: Entry | None) -> None:
        """In one step. Raises FileExistsError if the name is taken and there is none to `replace`.
        Not needed with `Limits.atomic_put`."""
        raise NotImplementedError

    @abstractmethod
    def mkdir(self, id: str, wanted: Wanted) -> None:
        """Raises FileExistsError, or FileNotFoundError if the folder above is missing."""

    def dress(self, entry: Entry, wanted: Wanted) -> None:  # noqa: B027
        """Give a folder that exists its permissions, attributes and time."""

    def narrow(self, entry: Entry, wanted: Wanted) -> bool:
        """An update has failed, and the old file stays. Let it be no more open than wanted.
        True if that changed it."""
        return False

    def set_time(self, id: str, mtime_ns: int) -> None:  # noqa: B027
        """Of a folder, once all is written into it. Needs `Limits.folder_times`."""

    def symlink(self, id: str, target: str) -> None:
        """Under a temporary name, as `put`. Needs `Limits.symlinks`."""
        raise NotImplementedError

    @abstractmethod
    def remove(self, entry: Entry) -> None:
        """A file or link, or a folder that was just seen to be empty. Take nothing along."""

    def sweep(self, mark: str) -> None:  # noqa: B027
        """Drop what killed runners left other than temporary names, such as unfinished uploads."""

    def close(self) -> None:  # noqa: B027
        """Neither raises nor hangs. Calls that are under way in other threads should fail."""
