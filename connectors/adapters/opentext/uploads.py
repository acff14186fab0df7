"""Send a file with a request: as one streaming form, or in parts where the server takes them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4

from connectors.adapters.opentext.session import Json, Session
from connectors.errors import ItemError
from connectors.http import Rejected
from connectors.item import CHUNK_SIZE, Attachment

_ESCAPES = {ord(each): f"%{ord(each):02X}" for each in '"\r\n'} | {ord("\\"): "\\\\"}


@dataclass
class File:
    attachment: Attachment
    name: str
    mime_type: str

    def size(self) -> int:
        if self.attachment.size is None:
            self.attachment.checksum()
        return self.attachment.size or 0


class Uploads:
    def __init__(self, session: Session) -> None:
        self.session = session

    def send(self, path: str, body: Json, file: File, user: str = "") -> Json:
        """For a new document or version."""
        limits = self._limits
        if not (limits.get("is_enabled") and limits["min_size"] <= file.size()):
            return self.as_form("POST", path, body, file, user)
        key = self._in_parts(file, user)
        return self.session.send("POST", path, body | {"upload_key": key}, user=user)

    def as_form(
        self, method: str, path: str, body: Json, file: File, user: str = "", part: str = "file"
    ) -> Json:
        boundary, mime_type = uuid4().hex, "".join(file.mime_type.splitlines())
        start = f"--{boundary}\r\nContent-Disposition: form-data; name="
        head = (
            f'{start}"body"\r\n\r\n{json.dumps(body)}\r\n'
            f'{start}"{part}"; filename="{file.name.translate(_ESCAPES)}"\r\n'
            f"Content-Type: {mime_type}\r\n\r\n"
        ).encode(errors="replace")
        tail = f"\r\n--{boundary}--\r\n".encode()

        def chunks() -> Iterator[bytes]:
            yield head
            yield from file.attachment.chunks()
            yield tail

        form = Attachment(file.attachment.name, chunks, len(head) + file.size() + len(tail))
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        return self.session.request(method, path, user=user, upload=form, headers=headers)

    @cached_property
    def _limits(self) -> Json:
        try:
            return _unwrapped(self.session.get("v2/multipart/settings"))
        except Rejected:
            # Older servers have no uploads in parts.
            return {}

    def _in_parts(self, file: File, user: str) -> str:
        facts = {"file_name": file.name, "file_size": file.size(), "mime_type": file.mime_type}
        plan = _unwrapped(self.session.send("POST", "v2/multipart", facts, user=user))
        path = f"v2/multipart/{plan['upload_key']}"
        try:
            for number, part in enumerate(_parts(file.attachment, plan["part_size"]), 1):
                piece = File(part, file.name, "application/octet-stream")
                self.as_form("POST", f"{path}/{number}", {}, piece, user, "part_content")
            self.session.send("POST", path, user=user)
        except ItemError:
            with suppress(ItemError):
                self.session.send("DELETE", path, user=user)
            raise
        return plan["upload_key"]


def _parts(whole: Attachment, size: int) -> Iterator[Attachment]:
    """Each waits on disk, since it has to be sent again if the ticket has expired."""
    try:
        with TemporaryFile() as spool:
            for chunk in whole.chunks():
                view = memoryview(chunk)
                while view:
                    view = view[spool.write(view[: size - spool.tell()]) :]
                    if spool.tell() == size:
                        yield _held(spool, whole.name)
                        spool.seek(0)
                        spool.truncate()
            if spool.tell():
                yield _held(spool, whole.name)
    except OSError as error:
        raise ItemError(f"Cannot keep a part for its upload: {error.strerror}.") from None


def _held(spool: IO[bytes], name: str) -> Attachment:
    def chunks() -> Iterator[bytes]:
        spool.seek(0)
        return iter(lambda: spool.read(CHUNK_SIZE), b"")

    return Attachment(name, chunks, spool.tell())


def _unwrapped(reply: Json) -> Json:
    return reply.get("results", {}).get("data", reply)
