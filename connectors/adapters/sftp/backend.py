"""Files and folders on an SFTP server."""

import errno
import os
import posixpath
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import asyncssh
from asyncssh import SFTPAttrs, SFTPClient

from connectors.adapters.filesystem.folders import lineage
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.sftp import transfers
from connectors.adapters.sftp.login import user_of
from connectors.adapters.sftp.session import Session
from connectors.adapters.storage.backend import Backend, Content, Entry, Wanted
from connectors.adapters.storage.limits import SECOND, Limits
from connectors.adapters.storage.settings import Address
from connectors.errors import ItemError, Stop

_TYPES = {stat.S_IFREG: FILE, stat.S_IFDIR: FOLDER, stat.S_IFLNK: SYMLINK}
_PAGE = 500
# For a server that does not say who owns a file.
_NOBODY = -1


class SftpBackend(Backend):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.session, self.address = Session(settings), Address.parse(settings["url"])
        self.limits = Limits(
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
            return posixpath.join(str(self.session.run(lambda c: c.realpath("."))), rest)
        except OSError as error:
            raise Stop(f"The server names no home folder: {error.strerror}.") from None

    def _path(self, id: str) -> str:
        return posixpath.join(self._root, id).rstrip("/") or "/"

    def location(self) -> str:
        """With the account, since a server may shut each into a tree of its own."""
        port = None if self.address.port == 22 else self.address.port
        url = str(self.address._replace(port=port, path=self._root.strip("/")))
        return url.replace("://", f"://{self.account()}@", 1)

    def account(self) -> str:
        return user_of(self.settings)

    def instance(self, root: Entry) -> str:
        """The file system's id, which shows a disk that is not mounted. SFTP tells no inode."""
        with suppress(OSError):
            return f"{self.session.run(lambda c: c.statvfs(self._path(''))).fsid:x}"
        return super().instance(root)

    def stat(self, id: str) -> Entry:
        path = self._path(id)
        return _entry(id, self.session.run(lambda c: c.stat(path, follow_symlinks=not id)))

    def list(self, id: str) -> Iterator[Entry]:
        path, names = self._path(id), None

        async def page(client: SFTPClient) -> "list[asyncssh.SFTPName[str]]":
            nonlocal names
            names = names or client.scandir(path)
            found = []
            while len(found) < _PAGE and (name := await anext(names, None)):
                found.append(name)
            return found

        try:
            while True:
                found = self.session.run(page)
                for name in found:
                    if name.filename not in (".", ".."):
                        yield _entry(f"{id}/{name.filename}" if id else name.filename, name.attrs)
                if len(found) < _PAGE:
                    return
        except GeneratorExit:
            with suppress(Stop):
                self.session.start(lambda _: names.aclose())
            raise

    def complete(self, entry: Entry) -> Entry:
        path = self._path(entry.id)
        target = self.session.run(lambda c: c.readlink(path))
        return replace(entry, attributes=entry.attributes | {"link_target": target}, partial=False)

    def stream(self, entry: Entry) -> Iterator[bytes]:
        return transfers.download(self.session, self._path(entry.id), entry.size)

    def make_root(self, wanted: Wanted) -> None:
        *above, own = lineage(self._root.strip("/"))
        for path in above:
            # It may well be there. If it cannot be made, the root's own fault tells.
            with suppress(OSError):
                self._mkdir("/" + path, Wanted())
        self._mkdir("/" + own, wanted)

    def mkdir(self, id: str, wanted: Wanted) -> None:
        self._mkdir(self._path(id), wanted)

    def _mkdir(self, path: str, wanted: Wanted) -> None:
        first = SFTPAttrs(permissions=0o777 if wanted.mode is None else 0o700)
        self._create(path, lambda c: c.mkdir(path, first))
        try:
            self._dress(path, wanted)
        except ItemError:
            self.session.run(lambda c: c.rmdir(path))
            raise

    def _create(self, path: str, request: Any) -> None:
        """Version 3 of the protocol has no error for a name that is taken."""
        try:
            self.session.run(request)
        except OSError as error:
            if error.errno == errno.EIO and self._exists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
            raise

    def _exists(self, path: str) -> bool:
        return self.session.run(lambda c: c.lexists(path))

    def dress(self, entry: Entry, wanted: Wanted) -> None:
        self._dress(self._path(entry.id), wanted)

    def _dress(self, path: str, wanted: Wanted) -> None:
        async def dress(client: SFTPClient) -> SFTPAttrs:
            changes = (transfers.optional(client.setstat(path, c)) for c in _changes(wanted))
            return (await transfers.together(*changes, client.stat(path)))[-1]

        if wanted.mode is not None:
            _require_private(_entry("", self.session.run(dress)), wanted)

    def narrow(self, entry: Entry, wanted: Wanted) -> None:
        if wanted.mode is not None and (mode := entry.attributes["mode"]) & ~wanted.mode & 0o077:
            path, narrower = self._path(entry.id), mode & (wanted.mode | 0o700)
            self.session.run(lambda c: c.chmod(path, narrower))

    def set_time(self, id: str, mtime_ns: int) -> None:
        path = self._path(id)
        for change in _changes(Wanted(mtime_ns)):
            self.session.run(lambda c, change=change: c.setstat(path, change))

    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> Entry:
        first = 0o600
        if wanted.mode is None:
            first = 0o666 & old.attributes["mode"] if old else 0o666
        upload = transfers.Upload(self.session, self._path(id), first, self.settings["fsync"])
        entry = _entry(id, upload.send(content.chunks, _changes(wanted)))
        _require_private(entry, wanted)
        return entry

    def symlink(self, id: str, target: str) -> None:
        path = self._path(id)
        self.session.run(lambda c: c.symlink(target, path))

    def rename(self, old: str, new: str, *, replace: Entry | None) -> None:
        start, end = self._path(old), self._path(new)
        if replace or self.limits.fold(old) == self.limits.fold(new):
            try:
                return self.session.run(lambda c: c.posix_rename(start, end))
            except OSError as error:
                if error.errno != errno.ENOTSUP:
                    raise
            # A server without that extension lacks the file for a moment.
            if replace:
                self.remove(replace)
        return self._create(end, lambda c: c.rename(start, end))

    def remove(self, entry: Entry) -> None:
        path = self._path(entry.id)
        self.session.run(lambda c: c.rmdir(path) if entry.type == FOLDER else c.remove(path))

    def close(self) -> None:
        self.session.close()


def _entry(id: str, facts: SFTPAttrs) -> Entry:
    mode = facts.permissions or 0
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


def _changes(wanted: Wanted) -> list[SFTPAttrs]:
    """One request for each, so that a server which refuses one still takes the others."""
    changes = []
    if wanted.restoring:
        changes.append(SFTPAttrs(uid=wanted.attributes["uid"], gid=wanted.attributes["gid"]))
    if wanted.mode is not None:
        changes.append(SFTPAttrs(permissions=wanted.mode))
    if wanted.mtime_ns is not None and 0 <= (seconds := wanted.mtime_ns // SECOND) < 2**32:
        changes.append(SFTPAttrs(atime=seconds, mtime=seconds))
    return changes


def _require_private(entry: Entry, wanted: Wanted) -> None:
    if wanted.mode is not None and entry.attributes["mode"] & ~wanted.mode & 0o077:
        raise ItemError(
            "The server would leave it more open than at the source. "
            "To accept that, give the job `permissions: target`."
        )
