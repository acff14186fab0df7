"""Large objects, sent in parts. None shows before its last part is there.

A list of unfinished uploads does not say whose they are. So each is announced by an empty upload,
named after the transfer's mark and the key, which no list of objects shows.
"""

import base64
import hashlib
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from connectors.errors import ItemError, Retry, Stop

if TYPE_CHECKING:
    from connectors.adapters.s3.client import Client

PART_SIZE = 8 * 2**20
_MOST_PARTS = 10_000
_AT_ONCE = 2
# How long after its announcement an upload can begin.
_SOON = timedelta(minutes=1)


def body(data: bytes) -> dict[str, Any]:
    """The server refuses bytes that were damaged on the way."""
    checksum = hashlib.md5(data, usedforsecurity=False).digest()
    return {"Body": data, "ContentMD5": base64.b64encode(checksum).decode()}


def parts(chunks: Iterable[bytes], size: int | None) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is the last. Where the size is not known they grow, so that 10,000
    hold 460 GB."""
    pending, number = io.BytesIO(), 0
    for chunk in chunks:
        least = size // _MOST_PARTS + 1 if size else PART_SIZE * (1 + number // 1000)
        if chunk and pending.tell() >= max(least, PART_SIZE):
            yield pending.getvalue(), False
            pending, number = io.BytesIO(), number + 1
        pending.write(chunk)
    yield pending.getvalue(), True


class Uploads:
    def __init__(self, client: "Client", root: str, mark: str) -> None:
        self._client, self._root = client, root
        self._notices = f"{root}.motion-{mark}-"

    def send(
        self,
        key: str,
        parts: Iterable[bytes],
        headers: Mapping[str, Any],
        condition: Callable[[], Mapping[str, str]],
    ) -> None:
        """`condition` is asked at the last moment."""
        notice = self._begin(self._notice(key))
        upload = None
        try:
            upload = self._begin(key, **headers)
            sent = {"Parts": list(self._send_parts(upload, parts))}
            self._client.call(
                "complete_multipart_upload", **upload, MultipartUpload=sent, **condition()
            )
            upload = None
        finally:
            # The notice stays for `sweep` unless the upload is known to be gone.
            with suppress(OSError, Stop, Retry):
                for each in filter(None, [upload, notice]):
                    self._abort(each)

    def sweep(self) -> None:
        notices = list(self._unfinished(self._notices))
        for notice in notices:
            begun = [
                each
                for each in self._unfinished(self._root)
                if self._notice(each["Key"]) == notice["Key"]
                and timedelta() <= each["Initiated"] - notice["Initiated"] <= _SOON
            ]
            if begun:
                self._abort(min(begun, key=lambda each: each["Initiated"]))
            self._abort(notice)

    def _notice(self, key: str) -> str:
        return f"{self._notices}{hashlib.sha256(key.encode()).hexdigest()[:16]}.part"

    def _begin(self, key: str, **headers: Any) -> dict[str, str]:
        begun = self._client.call("create_multipart_upload", Key=key, **headers)
        return {"Key": key, "UploadId": begun["UploadId"]}

    def _send_parts(self, upload: Mapping[str, str], parts: Iterable[bytes]) -> Iterator[Any]:
        def send(number: int, data: bytes) -> dict[str, Any]:
            reply = self._client.call("upload_part", **upload, PartNumber=number, **body(data))
            return {"PartNumber": number, "ETag": reply["ETag"]}

        under_way: deque[Future[Any]] = deque()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for number, data in enumerate(parts, 1):
                if number > _MOST_PARTS:
                    raise ItemError("It is too large for S3, unless the source tells its size.")
                under_way.append(pool.submit(send, number, data))
                if len(under_way) == _AT_ONCE:
                    yield under_way.popleft().result()
            yield from (each.result() for each in under_way)

    def _abort(self, upload: Mapping[str, Any]) -> None:
        with suppress(FileNotFoundError):
            self._client.call(
                "abort_multipart_upload", Key=upload["Key"], UploadId=upload["UploadId"]
            )

    def _unfinished(self, prefix: str) -> Iterator[dict[str, Any]]:
        position: dict[str, str] = {}
        while True:
            page = self._client.call("list_multipart_uploads", Prefix=prefix, **position)
            for each in page.get("Uploads", ()):
                yield each | {"Initiated": datetime.fromisoformat(each["Initiated"])}
            if not page["IsTruncated"]:
                return
            position = {name: page[f"Next{name}"] for name in ("KeyMarker", "UploadIdMarker")}
