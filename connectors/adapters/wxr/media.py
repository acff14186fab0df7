"""A medium's original, from the folder or the URL that the settings name and from nowhere else."""

import os
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.conf import settings as site_settings

from connectors.adapters.wordpress.vocabulary import CONTENT
from connectors.adapters.wxr.upload import Upload
from connectors.attaching import attach
from connectors.errors import ItemError, Stop
from connectors.http import Http, Rejected
from connectors.item import Attachment
from connectors.values import Value

# The attachment, and what changes whenever its bytes do.
Found = tuple[Attachment, Value]


class Media:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._folder = Folder(settings["uploads"]) if settings["uploads"] else None
        self._server = Server(settings) if settings["media_url"] else None

    def check(self) -> None:
        if self._folder:
            self._folder.check()

    def find(self, upload: Upload) -> Found:
        """Raises ItemError where the file is not to be had."""
        places = [place for place in (self._folder, self._server) if place]
        names = [name for name in upload.names if ".." not in name.split("/")]
        if not upload.names:
            raise ItemError("The export names no file for this medium.")
        if upload.names[0] not in names:
            raise ItemError(f"The file {upload.names[0]!r} lies outside the uploads folder.")
        if not places:
            raise ItemError(
                f"An export holds no files, so {names[0]} is missing. Set `uploads` to a copy of "
                "the site's uploads folder, or `media_url` to that folder's URL."
            )
        for place in places:
            if found := place.find(upload._replace(names=names)):
                return found
        raise ItemError(f"The file {names[0]} is not in {' or '.join(map(str, places))}.")

    def close(self) -> None:
        if self._server:
            self._server.http.close()


class Folder:
    def __init__(self, named: Path) -> None:
        self._named = named

    def __str__(self) -> str:
        return str(self._root)

    @cached_property
    def _root(self) -> Path:
        """People also name `wp-content`, or WordPress's own folder. No name then reaches their
        other files, such as wp-config.php."""
        inner = (self._named / "wp-content/uploads", self._named / "uploads")
        return next(filter(os.path.isdir, inner), self._named)

    def check(self) -> None:
        if not os.path.isdir(self._root):
            raise Stop(f"uploads: {self._named} is not a folder. Mount it, or correct the path.")

    def find(self, upload: Upload) -> Found | None:
        # All sites of a network but the first have a folder of their own.
        site = upload.root.partition("/uploads/")[2]
        names = [*(site + name for name in upload.names[:2] if site), *upload.names]
        # macOS takes accents apart when it copies or unpacks files.
        spellings = (
            spelt
            for name in names
            for spelt in (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
        )
        name = next((n for n in spellings if os.path.lexists(self._root / n)), None)
        if name is None:
            return None
        found = attach(CONTENT, self._root, name)
        if (self._root / name).resolve().is_relative_to(Path(site_settings.MOTION_HOME).resolve()):
            raise ItemError(f"{name!r} is one of Motion's own files, which are never attached.")
        return found


class Server:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        url, ca_file = settings["media_url"], settings["ca_file"]
        self.http = Http(url, ca_file=ca_file, setting="media_url")

    def __str__(self) -> str:
        return self.http.url

    def find(self, upload: Upload) -> Found | None:
        for name in upload.names:
            with suppress(_Absent):
                return self._ask(f"{self.http.url}/{quote(name)}")
        return None

    def _ask(self, url: str) -> Found:
        plain = {"Accept-Encoding": "identity"}
        try:
            headers = self.http.request("HEAD", url, headers=plain).headers
        except Rejected as fault:
            raise (_Absent if fault.status in (404, 410) else fault) from None
        except Stop as refusal:
            raise ItemError(str(refusal)) from None
        # Many sites answer for a missing file with their home page.
        if "text/html" in headers.get("Content-Type", "") and not url.endswith((".htm", ".html")):
            raise _Absent
        length = headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and "Content-Encoding" not in headers else None
        attachment = Attachment(CONTENT, self.http.download(url), size or None)
        version = headers.get("ETag"), headers.get("Last-Modified")
        return attachment, [*version, size] if any(version) else attachment.checksum()


class _Absent(Exception):
    pass
