"""What an export says of a medium's file."""

import re
from posixpath import basename, dirname, join
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from connectors.adapters.wordpress import files
from connectors.adapters.wordpress.site import mapping
from connectors.adapters.wxr import meta
from connectors.adapters.wxr.entries import number_of
from connectors.adapters.wxr.records import Record

_PATH = re.compile(r"(?:\w*:?//[^/]*)?/*(.*)", re.DOTALL)
# What comes before a file's name below the uploads folder: for a site of a network, for a single
# site, and for an old network.
_FOLDERS = (r".*?\buploads/sites/\d+/", r".*?\buploads/", r".*?\bfiles/", r".*?(?=\b\d{4}/\d\d/)")


class Upload(NamedTuple):
    # The URL of the uploads folder, with its slash. Empty where it cannot be told.
    root: str
    # Where the original may be below that folder, the likeliest first.
    names: list[str]
    # Those of the original and of its scaled copies.
    addresses: dict[str, str]

    @classmethod
    def of(cls, medium: Record) -> Self:
        shown = _url(medium)
        path, below = _PATH.sub(r"\1", shown, count=1), _below(shown)
        # Old sites recorded the whole path on their server.
        attached = medium.custom("_wp_attached_file").replace("\\", "/").rpartition("/uploads/")[2]
        from_site = unquote(path[max(path.find("wp-content/"), 0) :])
        names = [name for name in (attached.lstrip("/"), unquote(below), below, from_site) if name]

        live = _as_live(medium, shown)
        if (original := files.original_of(live, "")) != shown:
            names = [join(dirname(name), basename(original)) for name in names]
        return cls(root_of(medium), list(dict.fromkeys(names)), files.addresses_of(live, ""))

    @property
    def filename(self) -> str:
        return basename(self.names[0]) if self.names else ""


def root_of(medium: Record) -> str:
    url = _url(medium)
    return url.removesuffix(_below(url)) if re.match(r"http.*/(uploads|\d{4}/\d\d)/", url) else ""


def _url(medium: Record) -> str:
    return (medium["wp:attachment_url"] or medium["guid"]).partition("?")[0]


def _below(url: str) -> str:
    path = _PATH.sub(r"\1", url, count=1)
    return next((path[m.end() :] for folder in _FOLDERS if (m := re.match(folder, path))), path)


def _as_live(medium: Record, url: str) -> dict[str, Any]:
    """The medium's files as the REST API tells of them."""
    details = meta.array(medium, "_wp_attachment_metadata")
    sizes = {
        name: _size(copy) | {"source_url": join(dirname(url), str(copy["file"]))}
        for name, copy in mapping(details.get("sizes")).items()
        if mapping(copy).get("file")
    }
    details |= _size(details) | {"sizes": sizes}
    return {"source_url": url, "guid": {"raw": medium["guid"]}, "media_details": details}


def _size(copy: dict[str, Any]) -> dict[str, str]:
    return {side: number_of(str(copy.get(side))) for side in ("width", "height")}
