"""Reading a share."""

import errno
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from connectors.adapters.filesystem.items import FILE, FOLDER, SYMLINK
from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import grants, lists, messages, names, statuses
from connectors.adapters.smb.lsa import Lsa
from connectors.adapters.smb.messages import Facts
from connectors.adapters.smb.principals import Principals
from connectors.adapters.smb.share import PORT, Share
from connectors.adapters.storage.address import Address
from connectors.adapters.storage.backend import Backend, Entry
from connectors.adapters.storage.limits import Limits
from connectors.description import Attribute
from connectors.errors import Stop

STREAMS = "streams"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LOOK = nt.READ_ATTRIBUTES | nt.READ_CONTROL


class Way(NamedTuple):
    """What leads into a folder."""

    # The server's numbers for it and the folders above.
    numbers: frozenset[int] = frozenset()
    granted: grants.Grants = grants.OPEN

    def leaves_by(self, facts: Facts) -> bool:
        """Samba shows a symbolic link as what it leads to. One that leads back up still shows."""
        is_folder = facts.attributes & messages.DIRECTORY
        return facts.is_link or bool(is_folder and facts.number in self.numbers)


class SmbLookout(Backend):
    file_attributes = [*lists.ATTRIBUTES, Attribute(STREAMS, "text", multiple=True)]
    folder_attributes = lists.ATTRIBUTES

    def __init__(self, settings: Mapping[str, Any], *, is_target: bool) -> None:
        super().__init__(settings)
        self.share, self.is_target = Share(settings), is_target
        self.principals = Principals(Lsa(self.share))
        self._ways, self._lock = lru_cache(1024)(self._find_way), threading.RLock()

    @cached_property
    def limits(self) -> Limits:  # type: ignore[override]
        return replace(names.LIMITS, permissions=self.keeps_lists)

    @cached_property
    def keeps_lists(self) -> bool:
        """A share without lists makes them up, and they need not be true."""
        # The account may have no right on the share's own folder, and the root may not exist yet.
        for place in ("", self.share.root):
            with suppress(OSError):
                opening = messages.create(self.share.path(place), nt.READ_ATTRIBUTES, 0)
                reply = self.share.visit(opening, messages.query_volume())[1]
                return messages.keeps_lists(statuses.sound(reply))
        return True

    def location(self) -> str:
        share = self.share
        path = f"{share.name}/{share.root}".rstrip("/").lower()
        return str(Address("smb", share.host, None if share.port == PORT else share.port, path))

    def instance(self, root: Entry) -> str:
        return root.version.partition(":")[0]

    def account(self) -> str:
        return f"{self.settings['domain']}\\{self.settings['user']}".casefold()

    def is_closed(self) -> bool:
        with suppress(OSError):
            granted = self.way(self.share.root).granted
            shut_out = any(each.denies and mask & nt.READ_DATA for each, mask in granted.items())
            return shut_out or not granted.get(grants.ANYONE, 0) & nt.READ_DATA
        return True

    def place(self, id: str) -> str:
        """Its path below the share."""
        return f"{self.share.root}/{id}".strip("/")

    def path(self, id: str) -> str:
        """For a request. A server would follow a junction on the way, so this looks first."""
        if not set(id).isdisjoint(names.FORBIDDEN):
            raise OSError(errno.ENOENT, "No name on a share can hold such a character")
        if id:
            self.way(self.place(id).rpartition("/")[0])
        return self.share.path(self.place(id))

    def forget(self) -> None:
        """So that the next call sees the folders as they then are."""
        self._ways.cache_clear()

    def way(self, place: str) -> Way:
        with self._lock:
            return self._ways(place)

    def _find_way(self, place: str) -> Way:
        is_top = not place or (self.is_target and place == self.share.root)
        above = Way() if is_top else self.way(place.rpartition("/")[0])
        is_inside = len(place) > len(self.share.root)
        try:
            facts, descriptor, _ = self._look(place, follow=not is_inside)
        except PermissionError:
            if is_inside and self._listed(place).is_link:
                raise OSError(statuses.LINK, statuses.LINK_IN_THE_WAY) from None
            return Way(above.numbers, {})
        if is_inside and above.leaves_by(facts):
            raise OSError(statuses.LINK, statuses.LINK_IN_THE_WAY)
        if not facts.attributes & messages.DIRECTORY:
            raise OSError(errno.ENOTDIR, "A file is in the way")
        owner, aces = nt.Descriptor.parse(descriptor)
        held = grants.behind(grants.effective(aces or [], owner), above.granted)
        return Way(above.numbers | {facts.number} - {0}, held)

    def _look(
        self, place: str, *, follow: bool = False, streams: bool = False
    ) -> tuple[Facts, bytes, list[str]]:
        """Its descriptor is empty if there is none that can be trusted."""
        options = 0 if follow else messages.UNFOLLOWED
        opening = messages.create(self.share.path(place), _LOOK, options, numbered=True)
        queries = [messages.query_descriptor(), *([messages.query_streams()] if streams else [])]
        opened, security, *more = self.share.visit(opening, *queries)
        facts = messages.facts_in(statuses.sound(opened))
        if facts.attributes & messages.REPARSE_POINT and not follow:
            facts = facts._replace(reparse_tag=self._listed(place).reparse_tag)
        is_listed = isinstance(security, bytes) and self.keeps_lists
        return (
            facts,
            messages.answer_in(statuses.sound(security)) if is_listed else b"",
            messages.streams_in(more[0]) if more and isinstance(more[0], bytes) else [],
        )

    def _listed(self, place: str) -> Facts:
        """Only its folder tells how a name is spelt, and of a link that cannot be opened."""
        folder, _, name = place.rpartition("/")
        opening = messages.create(self.share.path(folder), nt.READ_DATA, messages.A_FOLDER)
        reply = self.share.visit(opening, messages.query_folder(messages.OPENED, name))[1]
        found = list(messages.listed_in(statuses.sound(reply)))
        # Samba may hold both `a` and `A`.
        facts = next((each for each in found if each.name == name), found[0])
        if names.LIMITS.fold(facts.name) != names.LIMITS.fold(name):
            raise OSError(errno.EINVAL, f"That is the server's short name for {facts.name}")
        return facts

    def stat(self, id: str) -> Entry:
        if not id:
            return self._root()
        self.path(id)
        folder = id.rpartition("/")[0]
        way = self.way(self.place(folder))
        return self.complete(_entry(folder, self._listed(self.place(id)), way))

    def _root(self) -> Entry:
        root = self.share.root
        opening = messages.create(self.share.path(root), nt.READ_ATTRIBUTES, 0, numbered=True)
        try:
            facts = messages.facts_in(statuses.sound(*self.share.visit(opening)))
            return replace(_entry("", facts, Way()), partial=False)
        except OSError as error:
            if error.errno != statuses.LINK:
                raise
        remedy = "Give `url` the place that it leads to"
        if leads := self.share.referral(root):
            remedy += f", below {leads}"
        raise Stop(f"There is a link in {self.settings['url']}, and Motion follows none. {remedy}.")

    def list(self, id: str) -> Iterator[Entry]:
        if not id:
            self.forget()
        way = self.way(self.place(id))
        opening = messages.create(self.path(id), nt.READ_DATA, messages.A_FOLDER)
        with self.share.opened(opening) as handle:
            while True:
                (reply,) = self.share.attempt(messages.query_folder(handle))
                # The second is how an empty share answers.
                if isinstance(reply, OSError) and reply.errno in (statuses.END, errno.ENOENT):
                    return
                for facts in messages.listed_in(statuses.sound(reply)):
                    yield _entry(id, facts, way)

    def complete(self, entry: Entry) -> Entry:
        if not entry.partial:
            return entry
        id, place = entry.id, self.place(entry.id)
        if entry.type == SYMLINK:
            leads = self.share.referral(place)
            return replace(entry, partial=False, attributes={"link_target": leads} if leads else {})
        self.path(id)
        try:
            facts, descriptor, streams = self._look(place, streams=entry.type == FILE)
        except PermissionError:
            # Without `acl`, it counts as closed to everybody.
            return replace(entry, partial=False)
        above = self.way(place.rpartition("/")[0])
        # A listing's times and sizes may lag behind.
        entry = replace(_entry("", facts, above), id=id, partial=False)
        if descriptor:
            entry.attributes = lists.attributes_of(
                descriptor,
                self.principals,
                is_folder=entry.type == FOLDER,
                # A folder's new list must not look like an edit of the copies in it.
                above=grants.OPEN if self.is_target else above.granted,
            )
        if streams:
            entry.attributes[STREAMS] = streams
        return entry

    def stream(self, entry: Entry) -> Iterator[bytes]:
        # Not UNFOLLOWED, or a deduplicated file would give its stub. A symbolic link still fails.
        opening = messages.create(self.path(entry.id), nt.READ_DATA, messages.A_FILE)
        with statuses.unless_locked(entry.id), self.share.opened(opening) as handle:
            offset, size = 0, entry.size or 0
            while True:
                # One byte more than expected, so that the end shows without another request.
                length = self.share.chunk_size
                length = min(length, size - offset + 1) if offset <= size else length
                (reply,) = self.share.attempt(messages.read(handle, offset, length))
                if isinstance(reply, OSError) and reply.errno == statuses.END:
                    return
                chunk = messages.data_in(statuses.sound(reply))
                yield chunk
                offset += len(chunk)
                if not chunk or (offset >= size and len(chunk) < length):
                    return

    def close(self) -> None:
        self.share.close()


def _entry(folder: str, facts: Facts, way: Way) -> Entry:
    kind = FOLDER if facts.attributes & messages.DIRECTORY else FILE
    kind = SYMLINK if way.leaves_by(facts) else kind
    entry = Entry(
        f"{folder}/{facts.name}" if folder else facts.name,
        kind,
        facts.size if kind == FILE else 0,
        facts.modified,
        f"{facts.number}:{facts.changed}",
        partial=True,
    )
    with suppress(OverflowError):
        entry.created = _EPOCH + timedelta(microseconds=facts.created // 1000)
    return entry
