"""Send a medium's file."""

import hashlib
import re
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Any

from connectors.adapters.wordpress.client import Client, Record
from connectors.errors import ItemError
from connectors.item import CHUNK_SIZE, Attachment

# They would end the header's value. WordPress takes them out of a name anyway.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f";\\]')


class Unread(Exception):
    """The source did not give the bytes, so nothing was sent."""

    def __init__(self, cause: ItemError) -> None:
        self.cause = cause


def upload(client: Client, file: Attachment, route: str, fields: Record) -> Any:
    """The file is the request's body, so `fields` go in its address, all but `filename`."""
    query = dict(fields)
    name = _UNSAFE.sub("", query.pop("filename").replace("/", "-"))
    checksum = hashlib.md5(usedforsecurity=False)
    with TemporaryFile() as spool:
        try:
            for chunk in file.chunks():
                checksum.update(chunk)
                spool.write(chunk)
        except ItemError as fault:
            raise Unread(fault) from None

        def chunks() -> Iterator[bytes]:
            spool.seek(0)
            yield from iter(lambda: spool.read(CHUNK_SIZE), b"")

        headers = {
            "Content-Disposition": f'attachment; filename="{name}"'.encode(),
            # WordPress goes by the name and the bytes, and would parse a body that is called JSON.
            "Content-Type": "application/octet-stream",
            # So that it keeps no part of an upload that breaks off.
            "Content-MD5": checksum.hexdigest(),
        }
        spooled = Attachment(name, chunks, file.size)
        return client.call("POST", route, query, upload=spooled, headers=headers)
