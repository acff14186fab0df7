"""What an export says of a medium's file."""

import re
from posixpath import basename, dirname, join
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from connectors.adapters.wxr import php
from connectors.adapters.wxr.records import Record

_PATH = re.compile(r"(?:\w*:?//[^/]*)?/*(.*)", re.DOTALL)
# What comes before a file's name below the uploads folder: for a site of a network, for a single
# site, and for an old network.
_FOLDERS = (r".*?\buploads/sites/\d+/", r".*?\buploads/", r".*?\bfiles/", r".*?(?=\b\d{4}/\d\d/)")


class Upload(NamedTuple):
    # The original's.
    url: str
    # Where the original may be below the uploads folder, the likeliest first.
    names: list[str]
    # The width and height of each scaled copy, by URL.
    copies: dict[str, tuple[int, int]]

    @classmethod
    def of(cls, medium: Record) -> Self:
        shown = (medium["wp:attachment_url"] or medium["guid"]).partition("?")[0]
        path = _PATH.sub(r"\1", shown, count=1)
        below = next((path[m.end() :] for f in _FOLDERS if (m := re.match(f, path))), path)
        # Old sites recorded the whole path on their server.
        attached = medium.custom("_wp_attached_file").replace("\\", "/").rpartition("/uploads/")[2]
        names = [attached.lstrip("/"), unquote(below), below, unquote(path)]

        details = php.array(medium.custom("_wp_attachment_metadata"))
        sizes = details.get("sizes")
        listed = list(sizes.values()) if isinstance(sizes, dict) else []
        url = shown
        if original := _file(details, "original_image"):
            url = join(dirname(shown), original)
            names = [join(dirname(name), original) for name in names if name]
            listed.append(details | {"file": basename(shown)})
        copies = {
            join(dirname(shown), name): size
            for copy in listed
            if (name := _file(copy, "file")) and (size := _size(copy))
        }
        return cls(url, list(dict.fromkeys(filter(None, names))), copies)

    @property
    def filename(self) -> str:
        return basename(self.names[0]) if self.names else ""

    @property
    def root(self) -> str:
        """The URL of the uploads folder, with its slash. Empty where it cannot be told."""
        name = next((name for name in self.names if self.url.endswith(f"/{name}")), None)
        is_wordpress = re.match(r"http.*/(uploads|\d{4}/\d\d)/", self.url)
        return self.url.removesuffix(name) if name and is_wordpress else ""


def _file(details: Any, key: str) -> str:
    name = details.get(key) if isinstance(details, dict) else None
    return basename(name) if isinstance(name, str) else ""


def _size(copy: dict[str, Any]) -> tuple[int, int] | None:
    try:
        return int(copy["width"]), int(copy["height"])
    except (KeyError, TypeError, ValueError):
        return None
