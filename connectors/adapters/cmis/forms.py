"""Requests as the Browser binding takes them: indexed fields, and content after them."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote
from uuid import uuid4

from connectors.errors import ItemError
from connectors.item import Attachment

Fields = dict[str, str]


class Upload(NamedTuple):
    content: Attachment
    mime_type: str
    file_name: str


def properties(texts: Mapping[str, str | list[str] | None]) -> Fields:
    """A property without a value is unset."""
    fields = {}
    for at, (id, value) in enumerate(texts.items()):
        fields[f"propertyId[{at}]"] = id
        if isinstance(value, list):
            fields |= {f"propertyValue[{at}][{n}]": each for n, each in enumerate(value)}
        elif value is not None:
            fields[f"propertyValue[{at}]"] = value
    return fields


def aces(verb: str, grants: Mapping[str, Collection[str]]) -> Fields:
    fields = {}
    for at, (principal, permissions) in enumerate(grants.items()):
        fields[f"{verb}ACEPrincipal[{at}]"] = principal
        for n, permission in enumerate(sorted(permissions)):
            fields[f"{verb}ACEPermission[{at}][{n}]"] = permission
    return fields


def multipart(fields: Fields, upload: Upload) -> tuple[str, Attachment]:
    """The media type of the body, and the body, which streams."""
    if not re.fullmatch(r"[\w.+-]+/[ -~]+", upload.mime_type, re.A):
        raise ItemError(f"{upload.mime_type!r} is not a media type. Give `mime_type` a rule.")
    boundary, content = uuid4().hex, upload.content

    def part(disposition: str, media_type: str) -> str:
        return (
            f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n"
            f"Content-Type: {media_type}\r\n\r\n"
        )

    # Without a charset, a field is read as Latin-1.
    texts = (
        part(f'name="{n}"', "text/plain; charset=utf-8") + f"{v}\r\n" for n, v in fields.items()
    )
    name = f"name=\"content\"; filename*=UTF-8''{quote(upload.file_name, safe='')}"
    head = ("".join(texts) + part(name, upload.mime_type)).encode()
    tail = f"\r\n--{boundary}--\r\n".encode()

    def chunks() -> Iterator[bytes]:
        yield head
        yield from content.chunks()
        yield tail

    size = None if content.size is None else len(head) + content.size + len(tail)
    return f"multipart/form-data; boundary={boundary}", Attachment(content.name, chunks, size)
