"""Network storage as a source."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.filesystem.folders import STAGED_NAME, lineage, split
from connectors.adapters.filesystem.items import FILE, FOLDER, REFERENCE_TYPES, failure, reason_of
from connectors.adapters.filesystem.patterns import Patterns
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.storage.address import Address
from connectors.adapters.storage.backend import Backend, Entry
from connectors.adapters.storage.items import Stamp
from connectors.adapters.storage.reading import ReadAhead, outwait_tick
from connectors.adapters.storage.settings import AddressField
from connectors.adapters.storage.tree import ABSENT, Tree
from connectors.adapters.storage.workers import Workers, attempt
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry, Stop, stopping
from connectors.item import Attachment, Item, Unseen

if TYPE_CHECKING:
    from connectors.adapters.filesystem.metadata import Metadata


class _Listed(NamedTuple):
    id: str
    type: str
    entry: Entry
    reach: Reach


class StorageSource(Adapter):
    @abstractmethod
    def connect(self) -> Backend:
        """Import the back end's library, and make it. Contacts nothing."""

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        field = cls.Settings.base_fields["url"]
        assert isinstance(field, AddressField)
        return {"url": url} if url.partition("://")[0].lower() in field.schemes else None

    @cached_property
    def backend(self) -> Backend:
        return self.connect()

    @cached_property
    def tree(self) -> Tree:
        trusted = self.backend.limits.reliable_versions or self.settings.get("detect") == "time"
        return Tree(self.backend, Workers(self.settings["transfers"]), hashes=not trusted)

    @cached_property
    def metadata(self) -> "Metadata | None":
        if self.transfer or not self.settings["metadata"]:
            return None
        # Imported here, since loading the table reader would slow every copy.
        from connectors.adapters.filesystem.metadata import Metadata

        return Metadata(
            self.settings["metadata"],
            Path("/", Address.parse(self.settings["url"]).path),
            lambda folder: [split(entry.id)[1] for entry in self.tree.entries(folder)],
            self.tree.shaper.types(),
        )

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.settings)

    @cached_property
    def _stale(self) -> set[str]:
        """The files whose content proved not to be what their stamps say."""
        return set()

    def root(self) -> Entry | None:
        try:
            with stopping():
                root = self.backend.stat("")
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Stop(
                f"Cannot open the folder {self.backend.location()}: {reason_of(error)}. "
                "Check the URL, and the account's rights."
            ) from None
        if root.type != FOLDER:
            raise Stop(f"{self.backend.location()} is a file, not a folder. Name a folder.")
        return root

    def check(self) -> str:
        if not (self.root() or self.transfer):
            raise Stop(f"There is no folder {self.backend.location()}. Check the URL.")
        more = f", with {self.metadata.check()}" if self.metadata else ""
        return f"Folder {self.backend.location()}{more}"

    def describe(self) -> Description:
        metadata: dict[str, Any] = {"file_server": Address.parse(self.settings["url"]).host}
        if self.backend.limits.modes and (root := self.root()):
            metadata["root"] = dict(root.attributes)
        if not self.transfer and self.backend.is_closed():
            metadata["private"] = True
        types = self.metadata.describe() if self.metadata else self.tree.shaper.types()
        return Description(types, REFERENCE_TYPES, metadata)

    def store(self) -> Store:
        root = self.root()
        scope = [self.settings["include"], self.settings["exclude"], self.backend.account()]
        instance = self.backend.instance(root) if root else ""
        return Store(self.backend.location() + "/", instance, values.fingerprint(scope))

    def scan(self) -> Iterator[Item | Unseen]:
        return self.metadata.scan(self._walk()) if self.metadata else self._walk()

    def _walk(self) -> Iterator[Item | Unseen]:
        if not (root := self.root()):
            raise Stop(f"There is no folder {self.backend.location()}. Check the URL.")
        reaches = {"": self.tree.within(Reach(), root)}
        listed = self._patterns.walk(partial(self._list, reaches))
        yield from self.tree.workers.each(self._scanned, listed)

    def _list(self, reaches: dict[str, Reach], parent: str) -> Iterator[_Listed | Unseen]:
        prefix, reach = parent + "/" if parent else "", reaches.pop(parent)
        try:
            for entry in self.backend.list(parent):
                if isinstance(entry, Unseen):
                    yield entry
                elif (name := entry.id.removeprefix(prefix)) in ("", ".", "..") or "/" in name:
                    yield Unseen(entry.id, f"/{parent} lists {name!r}, which is no file's name.")
                elif not STAGED_NAME.fullmatch(name):
                    if entry.type == FOLDER:
                        reaches[entry.id] = self.tree.within(reach, entry)
                    yield _Listed(entry.id, entry.type, entry, reach)
        except (OSError, ItemError) as error:
            reason = reason_of(error) if isinstance(error, OSError) else str(error).rstrip(".")
            if not parent:
                raise Stop(f"Cannot list the folder {self.backend.location()}: {reason}.") from None
            yield Unseen(prefix, f"Cannot list /{parent}: {reason}.", prefix=True)

    def _scanned(self, found: _Listed | Unseen) -> Item | Unseen:
        if isinstance(found, Unseen):
            return found
        entry = attempt("read", found.id, partial(self.tree.completed, found.entry))
        if isinstance(entry, ItemError):
            return Unseen(found.id, str(entry))
        checksum, shaper = "", self.tree.shaper
        # One that cannot be hashed may have changed. It has its retries when it is read.
        with suppress(OSError, ItemError):
            checksum = self.tree.checksum(entry)
        return shaper.item(entry, found.reach, shaper.stamp(entry, found.reach, checksum))

    def could_see(self, id: str) -> bool:
        if not self._patterns.allow(id):
            return False
        # A scan does not follow a link, or get into a folder that is shut.
        try:
            for step in lineage(id):
                if (kind := self.backend.stat(step).type) != FOLDER:
                    return step == id or kind == FILE
        except (OSError, ItemError) as error:
            return isinstance(error, ABSENT)
        return True

    def has_decimal_commas(self) -> bool:
        return bool(self.metadata and self.metadata.has_decimal_commas())

    def remarks(self) -> list[str]:
        return self.metadata.remarks if self.metadata else []

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        stamps = {item.id: Stamp.of(item) for item in items if item.id not in self._stale}
        found = self.tree.look([item.id for item in items], partial(self._with_item, stamps))
        ahead, results = ReadAhead(self.tree.workers), list[Item | ItemError]()
        for id in (item.id for item in items):
            result = found.get(id) or ItemError(f"Cannot read /{id}: It is no longer there.")
            if isinstance(result, ItemError):
                results.append(result)
                continue
            entry, item = result
            if entry.type == FILE:
                stamp = Stamp.of(item)
                stream = ahead.add(partial(self._stream, entry, stamp), entry.size)
                item.attachments = [
                    Attachment("content", stream, entry.size, stamp.checksum or None)
                ]
            results.append(item)
        return self.metadata.read(results) if self.metadata else results

    def _with_item(self, stamps: dict[str, Stamp], entry: Entry) -> tuple[Entry, Item]:
        """A scan's checksum is taken on trust here, since `_stream` checks it."""
        shaper, reach = self.tree.shaper, self.tree.reach(entry.id)
        listed, checksum = stamps.get(entry.id, Stamp(""))
        if listed != shaper.listed(entry) or not checksum:
            checksum = ""
            # It then fails in the write, where the target can still close its old copy.
            with suppress(OSError):
                checksum = self.tree.checksum(entry)
        return entry, shaper.item(entry, reach, shaper.stamp(entry, reach, checksum))

    def _stream(self, entry: Entry, stamp: Stamp) -> Iterator[bytes]:
        limits, checksum, size = self.backend.limits, hashlib.sha256(), 0
        if not (stamp.checksum or limits.reliable_versions):
            outwait_tick(entry, limits.tick_ns)
        try:
            for chunk in self.backend.stream(entry):
                size += len(chunk)
                if entry.size is not None and size > entry.size:
                    break
                if stamp.checksum:
                    checksum.update(chunk)
                yield chunk
            if stamp.checksum:
                is_same = checksum.hexdigest() == stamp.checksum
            elif limits.pinned_reads:
                is_same = True
            else:
                now = self.tree.entry(entry.id)
                is_same = now is not None and self.tree.shaper.listed(now) == stamp.listed
        except OSError as error:
            raise failure("read", entry.id, error) from None
        if not is_same or entry.size not in (None, size):
            self._stale.add(entry.id)
            raise Retry(f"/{entry.id} kept changing while it was read.")

    def close(self) -> None:
        made = [self.__dict__.pop(name, None) for name in ("metadata", "tree", "backend")]
        metadata, tree, backend = made
        if tree:
            tree.workers.shutdown(cancel_futures=True)
        for each in filter(None, (metadata, backend)):
            each.close()
