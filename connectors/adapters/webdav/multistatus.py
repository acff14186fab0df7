"""Reading a 207 reply, one resource at a time."""

import errno
import re
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from connectors import xml_depth

PROPERTIES = ("resourcetype", "getcontentlength", "getlastmodified", "getetag", "creationdate")
QUESTION = (
    '<?xml version="1.0" encoding="utf-8"?><D:propfind xmlns:D="DAV:"><D:prop>'
    f"{''.join(f'<D:{name}/>' for name in PROPERTIES)}</D:prop></D:propfind>"
).encode()


class Resource(NamedTuple):
    # The decoded path. The host that the reply names is dropped: behind a proxy it is another.
    names: list[str]
    status: int
    # None where the server did not say.
    is_folder: bool | None
    properties: dict[str, str]


def resources(reply: IO[bytes]) -> Iterator[Resource]:
    """Raises OSError, perhaps after some resources, unless the reply is whole and well-formed."""
    try:
        for _, element in etree.iterparse(
            reply, tag="{DAV:}response", resolve_entities=False, no_network=True
        ):
            if element.getroottree().docinfo.doctype:
                raise OSError(errno.EPROTO, "the server's reply has a DTD, which Motion refuses")
            yield _resource(element)
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
    except etree.XMLSyntaxError as error:
        if xml_depth.stopped_by_depth(error):
            raise OSError(errno.EPROTO, f"the server's {xml_depth.TOO_DEEP}") from None
        raise OSError(errno.EPROTO, "the server's reply is cut short, or is not XML") from None


def _resource(element: etree._Element) -> Resource:
    # Not urlsplit, which would cut a name at a # or ? that the server failed to quote.
    path = re.sub(r"(?i)^https?://[^/]*", "", element.findtext("{DAV:}href", "").strip())
    names = [unquote(name, errors="surrogateescape") for name in path.split("/") if name]
    is_folder, properties = None, {}
    for group in element.iterfind("{DAV:}propstat"):
        if _status(group) == 200:
            for each in group.iterfind("{DAV:}prop/{DAV:}*"):
                name = each.tag.removeprefix("{DAV:}")
                properties[name] = (each.text or "").strip()
                if name == "resourcetype":
                    is_folder = each.find("{DAV:}collection") is not None
    return Resource(names, _status(element), is_folder, properties)


def _status(element: etree._Element) -> int:
    code = re.search(r"\s(\d{3})\b", element.findtext("{DAV:}status", ""))
    return int(code[1]) if code else 200
