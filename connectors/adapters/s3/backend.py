"""A prefix of a bucket as a tree of files."""

import errno
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from typing import Any

from connectors import values
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.s3 import listing, metadata, uploads
from connectors.adapters.s3.client import Client
from connectors.adapters.storage.backend import Backend, Content, Entry, Wanted
from connectors.adapters.storage.limits import SECOND, Limits
from connectors.description import Attribute
from connectors.documents.permissions import ACL
from connectors.errors import Away, ItemError, Retry, Stop, Unsure
from connectors.item import Unseen

_LONGEST_KEY = 1024
_AMAZON = (".amazonaws.com", ".amazonaws.com.cn")


class S3Backend(Backend):
    file_attributes = [Attribute(name, "text") for name in metadata.HEADERS]

    def __init__(self, settings: Mapping[str, Any], mark: str | None) -> None:
        """Only a target has a `mark`."""
        super().__init__(settings)
        bucket, slash, prefix = settings["url"].removeprefix("s3://").partition("/")
        self._root, self._is_target = prefix + slash, mark is not None
        self.limits = Limits(
            atomic_put=True,
            reliable_versions=True,
            pinned_reads=True,
            tick_ns=1,
            empty_folders=settings["folder_markers"],
            permissions=True,
            attributes=True,
            longest_id=_LONGEST_KEY - len(self._root.encode()),
        )
        self._client = Client(settings, bucket)
        self._call = self._client.call
        self._uploads = uploads.Uploads(self._client, self._root, mark or "0")

    # Looking.

    def location(self) -> str:
        server = self._client.endpoint.rstrip("/")
        # At Amazon a bucket's name is unique, whichever region is asked.
        start = "s3:/" if server.endswith(_AMAZON) else server
        return f"{start}/{self._client.bucket}/{self._root}".removesuffix("/")

    def account(self) -> str:
        """Keys are replaced all the time, and a listing shows all of a prefix or fails."""
        return ""

    def is_closed(self) -> bool:
        return not self.settings["anonymous"]

    def stat(self, id: str) -> Entry:
        # A target must find the file that it wrote, even once a folder has taken its name.
        if id and self._is_target:
            with suppress(FileNotFoundError):
                return self._head(id)
        prefix = self._key(f"{id}/" if id else "")
        holds_any = any(listing.keys(self._client, prefix, MaxKeys=1))
        if holds_any or not prefix or (self._is_target and not id):
            return Entry(id, FOLDER)
        if self._is_target:
            raise FileNotFoundError(errno.ENOENT, "there is no such object")
        return self._head(id)

    def list(self, id: str) -> Iterator[Entry | Unseen]:
        return listing.children(self._client, self._root, id, files_win=self._is_target)

    def complete(self, entry: Entry) -> Entry:
        """A listing does not show that only the metadata has changed."""
        return self._head(entry.id)

    def first_files(self, count: int) -> Iterator[Entry]:
        listed = listing.keys(self._client, self._root, MaxKeys=count)
        for key, _ in itertools.islice(listed, count):
            if not {"", ".", ".."}.intersection((id := key.removeprefix(self._root)).split("/")):
                yield Entry(id, FILE, partial=True)

    def stream(self, entry: Entry) -> Iterator[bytes]:
        with self._blaming(Retry):
            reply = self._call("get_object", Key=self._key(entry.id))
            with self._client.reading(reply["Body"]) as chunks:
                if reply["ETag"].strip('"') != _etag(entry):
                    raise Retry(f"/{entry.id} kept changing while it was read.")
                yield from chunks

    def excess(self, entry: Entry, wanted: Wanted) -> str | None:
        if entry.type != FILE:
            return None
        if wanted.closed and self._is_shared(entry):
            return "permissions (everybody may read it)"
        attributes, _ = metadata.decode(metadata.encode(wanted)[0])
        # A type that was only guessed from the name may differ.
        names = attributes.keys() - {ACL} - ({"mime_type"} - wanted.attributes.keys())
        differing = [
            name
            for name in sorted(names)
            if values.dumps(attributes[name]) != values.dumps(entry.attributes.get(name))
        ]
        return f"attributes ({', '.join(differing)})" if differing else None

    def review(self) -> Sequence[str]:
        return [
            "Who may read an object is the bucket's affair: owners, modes and access lists are "
            "not kept. Nor are the times and attributes of folders, or over 2 KB of a file's."
        ]

    def _key(self, id: str) -> str:
        return self._root + id

    def _head(self, id: str) -> Entry:
        reply = self._call("head_object", Key=self._key(id).removesuffix("/"))
        return _entry(id, reply["ContentLength"], reply)

    def _is_shared(self, entry: Entry) -> bool:
        with suppress(OSError):
            grants = self._call("get_object_acl", Key=self._key(entry.id))["Grants"]
            return any(each["Grantee"].get("URI", "").endswith("Users") for each in grants)
        return False

    @cached_property
    def _is_public(self) -> bool:
        """False too where the server, or the account's rights, cannot tell."""
        try:
            return self._call("get_bucket_policy_status")["PolicyStatus"].get("IsPublic", False)
        except Away:
            raise
        except (OSError, Stop):
            return False

    # Writing.

    def make_root(self, wanted: Wanted) -> None:
        """A prefix needs no making, so it is the bucket that is missing."""
        self._client.make_bucket()

    def put(self, id: str, content: Content, wanted: Wanted, old: Entry | None) -> Entry | None:
        if wanted.closed and self._is_public:
            raise ItemError(
                "It is restricted at the source, and the bucket is public. Choose a private "
                "bucket, or give the job `permissions: target`."
            )
        headers, left_out = metadata.encode(wanted)
        if left_out:
            wanted.altered.append(
                f"Attributes left out, since S3 holds 2 KB of them: {', '.join(left_out)}."
            )
        parts = uploads.parts(content.chunks, content.size)
        first, is_last = next(parts)
        if is_last:
            return self._put_whole(id, first, headers, old)
        every = itertools.chain([first], (data for data, _ in parts))
        # Ceph ignores the condition on an upload in parts.
        last_look = partial(self._condition, id, old, look=True)
        self._uploads.send(self._key(id), every, headers, last_look)
        return None

    def _put_whole(
        self, id: str, data: bytes, headers: dict[str, Any], old: Entry | None
    ) -> Entry | None:
        condition = self._condition(id, old, look=not self.settings["conditional_writes"])
        body = uploads.body(data)
        try:
            with self._blaming(Unsure):
                reply = self._call("put_object", Key=self._key(id), **headers, **body, **condition)
        except FileNotFoundError as error:
            # Amazon's answer to a condition on an object that has gone.
            raise (FileExistsError if old else error) from None
        except FileExistsError:
            # aiohttp sends a request again if its reply is lost, which then meets its own result.
            if self._holds(id, data, headers):
                raise Unsure(f"The reply to the upload of /{id} was lost.") from None
            raise
        # Without a time of its own, it has the server's.
        has_time = metadata.TIME in headers["Metadata"]
        return _entry(id, len(data), reply | headers) if has_time else None

    def _holds(self, id: str, data: bytes, headers: Mapping[str, Any]) -> bool:
        with suppress(FileNotFoundError):
            found, (attributes, mtime_ns) = self._head(id), metadata.decode(headers)
            if found.size == len(data) and found.attributes == attributes:
                return mtime_ns in (None, found.mtime_ns) and b"".join(self.stream(found)) == data
        return False

    def mkdir(self, id: str, wanted: Wanted) -> None:
        marker = f"{id}/"
        condition = {"IfNoneMatch": "*"} if self.settings["conditional_writes"] else {}
        self._call("put_object", Key=self._key(marker), **uploads.body(b""), **condition)

    def remove(self, entry: Entry) -> None:
        if entry.type == FOLDER:
            self._call("delete_object", Key=self._key(f"{entry.id}/"))
        else:
            condition = {} if entry.partial else self._condition(entry.id, entry, look=False)
            self._call("delete_object", Key=self._key(entry.id), **condition)

    def sweep(self, mark: str) -> None:
        self._uploads.sweep()

    def close(self) -> None:
        self._client.close()

    def _condition(self, id: str, old: Entry | None, *, look: bool) -> dict[str, str]:
        """Parameters by which the server makes sure that the key is free, or still holds `old`."""
        if look:
            found = None
            with suppress(FileNotFoundError):
                found = self._head(id)
            if found != old:
                raise FileExistsError
        if not self.settings["conditional_writes"]:
            return {}
        # Without quotes, since Ceph would take them for a part of the ETag.
        return {"IfMatch": _etag(old)} if old else {"IfNoneMatch": "*"}

    @contextmanager
    def _blaming(self, fault: type[Retry]) -> Iterator[None]:
        """Where a transfer breaks though the server is there, only that object is held up."""
        try:
            yield
        except Away as away:
            with suppress(OSError):
                self.stat("")
            raise fault(str(away)) from None


def _entry(id: str, size: int, headers: Mapping[str, Any]) -> Entry:
    attributes, mtime_ns = metadata.decode(headers)
    if mtime_ns is None:
        mtime_ns = int(parsedate_to_datetime(headers["LastModified"]).timestamp()) * SECOND
    # An ETag only tells versions apart. It is no MD5 after an upload in parts, or encryption.
    etag = headers["ETag"].strip('"')
    return Entry(id, FILE, size, mtime_ns, f"{etag} {mtime_ns}", attributes)


def _etag(entry: Entry) -> str:
    return entry.version.rpartition(" ")[0]
