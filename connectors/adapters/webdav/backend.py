"""Files and folders through WebDAV's methods."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any

from connectors.adapters.filesystem.items import FOLDER
from connectors.adapters.storage.backend import Backend, Content, Entry, Wanted
from connectors.adapters.storage.limits import SECOND
from connectors.adapters.storage.tree import changed
from connectors.adapters.webdav.connection import CLIMBS, Connection, fault
from connectors.adapters.webdav.entries import entry_from, etag_of, name_in
from connectors.adapters.webdav.multistatus import QUESTION, Resource, resources
from connectors.adapters.webdav.servers import SERVERS
from connectors.errors import Orphaned, Retry
from connectors.item import CHUNK_SIZE, Unseen

_DAY = 24 * 3600 * SECOND


class WebdavBackend(Backend):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self._server = SERVERS[settings["server"]]
        self.limits = self._server.limits
        self._connection = Connection(settings)
        self._entry = partial(entry_from, tells_creation=self._server.tells_creation)

    def is_closed(self) -> bool:
        return bool(self.settings["password"])

    def location(self) -> str:
        return str(self._connection.address)

    def stat(self, id: str) -> Entry:
        if not id:
            # A server may know its top folder only with the slash, and a file only without.
            with suppress(FileNotFoundError):
                return self._stat(id, f"{self._path(id)}/")
        return self._stat(id, self._path(id))

    def _stat(self, id: str, path: str) -> Entry:
        resource = next(self._ask(path, depth=0), None)
        if resource is None or name_in(_names(path), resource) is not None:
            raise OSError(errno.EPROTO, "the server's reply says nothing of it")
        if resource.is_folder is None:
            raise _withheld(resource)
        folder, slash, _ = id.rpartition("/")
        return self._entry(id and folder + slash + resource.names[-1], resource)

    def list(self, id: str) -> Iterator[Entry | Unseen]:
        path, answered = self._path(id), False
        for resource in self._ask(f"{path}/", depth=1):
            answered = True
            if name := name_in(_names(path), resource):
                child = f"{id}/{name}" if id else name
                if resource.is_folder is None:
                    reason = f"Cannot read /{child}: {_withheld(resource).strerror}."
                    yield from (Unseen(child, reason), Unseen(f"{child}/", reason, prefix=True))
                else:
                    yield self._entry(child, resource)
            elif resource.status == 507:
                raise OSError(errno.EOVERFLOW, "it holds more than the server will list")
            elif resource.status != 200:
                raise fault(resource.status)
            elif resource.is_folder is False:
                raise OSError(errno.ENOTDIR, "it is not a folder")
        if not answered:
            raise OSError(errno.EPROTO, "the server's reply says nothing of it")

    def stream(self, entry: Entry) -> Iterator[bytes]:
        size = 0
        with self._connection.request("GET", self._path(entry.id)) as reply:
            for chunk in reply.iter_raw(CHUNK_SIZE):
                size += len(chunk)
                if entry.size is not None and size > entry.size:
                    break
                yield chunk
        if entry.size not in (None, size):
            if self.stat(entry.id).version != entry.version:
                raise Retry(f"/{entry.id} kept changing while it was read.")
            raise OSError(
                errno.EIO,
                f"the server does not send the {entry.size:,} bytes that it lists. "
                "It may run or convert such files, and must serve them as they are",
            )

    def fault(self, id: str) -> str | None:
        if CLIMBS.search(id):
            return "a name that some servers take for the folder above"
        reserved = self._server.reserved
        return next((f"the name {n!r}" for n in id.split("/") if reserved.fullmatch(n)), None)

    def make_root(self, wanted: Wanted) -> None:
        self._make_folders(self._path(""))

    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> None:
        with _sized(content) as (body, size):
            headers = {"Content-Length": str(size)}
            if self.limits.atomic_put:
                headers |= _as_nextcloud_takes(wanted, old)
            self._connection.change("PUT", self._path(id), headers, body)

    def rename(self, old: str, new: str, *, replace: Entry | None) -> None:
        destination = self._connection.url(self._path(new))
        headers = {"Destination": destination, "Overwrite": "T" if replace else "F"}

        def move(condition: dict[str, str]) -> None:
            self._connection.change("MOVE", self._path(old), headers | condition)

        return self._if_unchanged(replace, move) if replace else move({})

    def mkdir(self, id: str, wanted: Wanted) -> None:
        try:
            self._connection.change("MKCOL", f"{self._path(id)}/")
        except OSError as refusal:
            # For a name that is taken, Apache says 403, 404 or 405, and all have other meanings.
            try:
                self.stat(id)
            except OSError:
                raise refusal from None
            raise OSError(errno.EEXIST, "the name is taken") from None

    def remove(self, entry: Entry) -> None:
        path = self._path(entry.id)
        if entry.type != FOLDER:
            return self._if_unchanged(entry, partial(self._connection.change, "DELETE", path))

        # DELETE takes all that a folder holds. So it names an ETag from before the last look.
        def delete(condition: dict[str, str]) -> None:
            if held := next(self.list(entry.id), None):
                raise Orphaned(f"/{entry.id} is not empty.", [held.id])
            self._connection.change("DELETE", f"{path}/", condition)

        return self._if_unchanged(self.stat(entry.id), delete)

    def close(self) -> None:
        self._connection.close()

    def _path(self, id: str) -> str:
        return f"{self._connection.address.path}/{id}".strip("/")

    def _ask(self, path: str, depth: int) -> Iterator[Resource]:
        """The reply is taken whole, since a server does not wait for a slow reader."""
        with SpooledTemporaryFile(CHUNK_SIZE) as spool:
            try:
                self._fetch(path, depth, spool)
            except Retry:
                try:
                    self._fetch(path, depth, spool)
                except Retry as again:
                    # Apache hangs up on a folder that it may not read.
                    words = f"the server failed twice, and may not be allowed to read it. {again}"
                    raise OSError(errno.EIO, words.rstrip(".")) from None
            yield from resources(spool)

    def _fetch(self, path: str, depth: int, spool: IO[bytes]) -> None:
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        spool.truncate(spool.seek(0))
        with self._connection.request("PROPFIND", path, headers, QUESTION) as reply:
            for chunk in reply.iter_bytes():
                spool.write(chunk)
        spool.seek(0)

    def _if_unchanged(self, entry: Entry, send: Callable[[dict[str, str]], None]) -> None:
        if not (etag := etag_of(entry)):
            return send({})
        url = self._connection.url(self._path(entry.id) + "/" * (entry.type == FOLDER))
        try:
            # Not If-Match, which no weak ETag meets, and which cannot speak of a destination.
            return send({"If": f"<{url}> ([{etag}])"})
        except OSError as refusal:
            if self.stat(entry.id).version != entry.version:
                raise changed(entry.id) from None
            if not isinstance(refusal, FileExistsError):
                raise
        # Nothing changed, so this server cannot compare the ETag.
        return send({})

    def _make_folders(self, path: str) -> None:
        try:
            self._connection.change("MKCOL", f"{path}/")
        except FileNotFoundError:
            if "/" not in path:
                raise
            self._make_folders(path.rpartition("/")[0])
            self._connection.change("MKCOL", f"{path}/")


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]


def _withheld(resource: Resource) -> OSError:
    return fault(403 if resource.status == 200 else resource.status)


def _as_nextcloud_takes(wanted: Wanted, old: Entry | None) -> dict[str, str]:
    headers = {"If-Match": etag_of(old) or "*"} if old else {"If-None-Match": "*"}
    # It refuses a file that claims to be from the first day of 1970.
    if wanted.mtime_ns and wanted.mtime_ns >= _DAY + SECOND:
        headers["X-OC-Mtime"] = str(wanted.mtime_ns // SECOND)
    return headers


@contextmanager
def _sized(content: Content) -> Iterator[tuple[bytes | Iterable[bytes], int]]:
    if isinstance(content.chunks, list):
        whole = b"".join(content.chunks)
        yield whole, len(whole)
    elif content.size is not None:
        yield content.chunks, content.size
    else:
        # Many servers take a body of unknown length for an empty one.
        with TemporaryFile() as spool:
            size = sum(map(spool.write, content.chunks))
            spool.seek(0)
            yield iter(partial(spool.read, CHUNK_SIZE), b""), size
