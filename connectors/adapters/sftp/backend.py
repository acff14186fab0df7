"""Files and folders on an SFTP server."""

import errno
import os
import posixpath
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from connectors.adapters.filesystem.folders import lineage
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.sftp import packets, transfers
from connectors.adapters.sftp.login import user_of
from connectors.adapters.sftp.packets import Facts, string
from connectors.adapters.sftp.session import Session
from connectors.adapters.sftp.transfers import Draft, Uploader
from connectors.adapters.storage.address import Address
from connectors.adapters.storage.backend import Backend, Content, Entry, NewFile, Wanted
from connectors.adapters.storage.limits import SECOND, Limits
from connectors.errors import ItemError, Stop

_TYPES = {stat.S_IFREG: FILE, stat.S_IFDIR: FOLDER, stat.S_IFLNK: SYMLINK}
# For a server that does not say who owns a file.
_NOBODY = -1


class SftpBackend(Backend):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.session, self.address = Session(settings), Address.parse(settings["url"])
        self.limits = Limits(
            together=16,
            tick_ns=SECOND,
            folder_times=True,
            symlinks=True,
            modes=True,
            permissions=True,
            folds_case=settings["ignores_case"],
            raw_names=True,
            longest_name=255,
        )

    @cached_property
    def _root(self) -> str:
        first, _, rest = self.address.path.partition("/")
        if first != "~":
            return "/" + self.address.path
        try:
            [(home, _)] = self.session.ask(packets.REALPATH, string(".")).names()
        except OSError as error:
            raise Stop(f"The server names no home folder: {error.strerror}.") from None
        return posixpath.join(home, rest)

    def _path(self, id: str) -> bytes:
        return string(f"{self._root.rstrip('/')}/{id}".rstrip("/") or "/")

    def location(self) -> str:
        """With the account, since a server may shut each into a tree of its own."""
        port = None if self.address.port == 22 else self.address.port
        url = str(self.address._replace(port=port, path=self._root.strip("/")))
        return url.replace("://", f"://{self.account()}@", 1)

    def account(self) -> str:
        return user_of(self.settings)

    def instance(self, root: Entry) -> str:
        """The file system's id, which shows a disk that is not mounted. SFTP tells no inode."""
        if self.session.offers("statvfs"):
            with suppress(OSError):
                reply = self.session.ask(*packets.extended("statvfs", self._path("")))
                return f"{[reply.number(8) for _ in range(9)][-1]:x}"
        return super().instance(root)

    def stat(self, id: str) -> Entry:
        reply = self.session.ask(packets.LSTAT if id else packets.STAT, self._path(id))
        return _entry(id, reply.facts())

    def list(self, id: str) -> Iterator[Entry]:
        handle = string(self.session.ask(packets.OPENDIR, self._path(id)).string())
        with transfers.closing(self.session, handle), suppress(EOFError):
            while True:
                for name, facts in self.session.ask(packets.READDIR, handle).names():
                    if name not in (".", ".."):
                        yield _entry(f"{id}/{name}" if id else name, facts)

    def complete(self, entry: Entry) -> Entry:
        [(target, _)] = self.session.ask(packets.READLINK, self._path(entry.id)).names()
        return replace(entry, attributes=entry.attributes | {"link_target": target}, partial=False)

    def stream(self, entry: Entry) -> Iterator[bytes]:
        return transfers.download(self.session, self._path(entry.id), entry.size)

    def make_root(self, wanted: Wanted) -> None:
        for path in lineage(self._root.strip("/"))[:-1]:
            # It may well be there. If it cannot be made, the root's own fault tells.
            with suppress(OSError):
                self.session.ask(packets.MKDIR, string("/" + path) + packets.with_mode(0o777))
        self.mkdir("", wanted)

    def mkdir(self, id: str, wanted: Wanted) -> None:
        mode = packets.with_mode(0o777 if wanted.mode is None else 0o700)
        self._create(id, packets.MKDIR, self._path(id) + mode)
        try:
            self.dress(Entry(id, FOLDER), wanted)
        except ItemError:
            self.remove(Entry(id, FOLDER))
            raise

    def _create(self, id: str, type: int, body: bytes) -> None:
        """The protocol has no error for a name that is taken."""
        try:
            self.session.ask(type, body)
        except OSError as error:
            if error.errno == errno.EIO and self._exists(id):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
            raise

    def _exists(self, id: str) -> bool:
        with suppress(FileNotFoundError):
            return bool(self.stat(id))
        return False

    def dress(self, entry: Entry, wanted: Wanted) -> None:
        if wanted.mode is not None:
            _require_private(self._change(entry.id, wanted), wanted)

    def narrow(self, entry: Entry, wanted: Wanted) -> bool:
        if wanted.mode is None or not (mode := entry.attributes["mode"]) & ~wanted.mode & 0o077:
            return False
        self._change(entry.id, Wanted(mode=mode & (wanted.mode | 0o700)))
        return True

    def set_time(self, id: str, mtime_ns: int) -> None:
        self._change(id, Wanted(mtime_ns))

    def _change(self, id: str, wanted: Wanted) -> Entry:
        """Gives what the server has made of it."""
        path = self._path(id)
        changes = ((packets.SETSTAT, path + change) for change in _changes(wanted))
        replies = self.session.replies(self.session.send(*changes, (packets.STAT, path)))
        return _entry(id, replies[-1].check().facts())

    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> Entry:
        with self._uploader() as uploader:
            return _as_stored(id, uploader.stream(self._draft(id, content, wanted, old)), wanted)

    def create(self, files: Sequence[NewFile]) -> Sequence[Entry | None]:
        drafts = [self._draft(each.staged, each.content, each.wanted, None) for each in files]
        sound, arrived = [], {}
        with self._uploader() as uploader:
            for file, facts in zip(files, uploader.together(drafts), strict=True):
                if facts and facts.size == file.content.size:
                    with suppress(ItemError):
                        sound.append((file, _as_stored(file.id, facts, file.wanted)))
            renames = [(packets.RENAME, self._path(f.staged) + self._path(f.id)) for f, _ in sound]
            replies = self.session.replies(uploader.channel.send(renames)) if renames else []
        for (file, entry), reply in zip(sound, replies, strict=True):
            with suppress(OSError):
                reply.check()
                arrived[file.staged] = entry
        for staged in {file.staged for file in files} - arrived.keys():
            with suppress(OSError):
                self.remove(Entry(staged, FILE))
        return [arrived.get(file.staged) for file in files]

    @contextmanager
    def _uploader(self) -> Iterator[Uploader]:
        fsync = self.settings["fsync"] and self.session.offers("fsync")
        with self.session.own_channel() as channel:
            yield Uploader(self.session, channel, fsync=fsync)

    def _draft(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> Draft:
        """It is its owner's alone until it has its mode."""
        mode = 0o600
        if wanted.mode is None:
            mode = 0o666 & old.attributes["mode"] if old else 0o666
        return Draft(self._path(id), content.chunks, mode, _changes(wanted))

    def symlink(self, id: str, target: str) -> None:
        ends = [self._path(id), string(target)]
        # OpenSSH has always had these the wrong way round.
        if re.search("OpenSSH|paramiko", self.session.software()):
            ends.reverse()
        self.session.ask(packets.SYMLINK, b"".join(ends))

    def rename(self, old: str, new: str, *, replace: Entry | None) -> None:
        ends = self._path(old) + self._path(new)
        is_taken = replace or self.limits.fold(old) == self.limits.fold(new)
        if is_taken and self.session.offers("posix-rename"):
            self.session.ask(*packets.extended("posix-rename", ends))
            return
        # A server without that extension lacks the file for a moment.
        if replace:
            self.remove(replace)
        self._create(new, packets.RENAME, ends)

    def remove(self, entry: Entry) -> None:
        type = packets.RMDIR if entry.type == FOLDER else packets.REMOVE
        self.session.ask(type, self._path(entry.id))

    def close(self) -> None:
        self.session.close()


def _entry(id: str, facts: Facts) -> Entry:
    mode = facts.mode or 0
    kind = _TYPES.get(stat.S_IFMT(mode) or stat.S_IFREG, SPECIAL)
    owners = {
        "uid": _NOBODY if facts.uid is None else facts.uid,
        "gid": _NOBODY if facts.gid is None else facts.gid,
    }
    return Entry(
        id,
        kind,
        facts.size,
        None if facts.mtime is None else facts.mtime * SECOND,
        attributes={"mode": stat.S_IMODE(mode), **owners},
        partial=kind == SYMLINK,
    )


def _changes(wanted: Wanted) -> list[bytes]:
    """One request for each, so that a server which refuses one still takes the others."""
    changes = []
    if wanted.restoring and wanted.attributes["uid"] != _NOBODY:
        changes.append(packets.with_owners(wanted.attributes["uid"], wanted.attributes["gid"]))
    if wanted.mode is not None:
        changes.append(packets.with_mode(wanted.mode))
    if wanted.mtime_ns is not None and 0 <= (seconds := wanted.mtime_ns // SECOND) < 2**32:
        changes.append(packets.with_time(seconds))
    return changes


def _require_private(entry: Entry, wanted: Wanted) -> None:
    if wanted.mode is not None and entry.attributes["mode"] & ~wanted.mode & 0o077:
        raise ItemError(
            "The server would leave it more open than at the source. "
            "To accept that, give the job `permissions: target`."
        )


def _as_stored(id: str, facts: Facts, wanted: Wanted) -> Entry:
    _require_private(entry := _entry(id, facts), wanted)
    if wanted.restoring and entry.attributes != wanted.attributes:
        wanted.altered.append("The server did not give it back its owners or its mode.")
    return entry
