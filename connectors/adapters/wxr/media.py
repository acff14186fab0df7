"""A medium's original, from the folder or the URL that the settings name and from nowhere else."""

import os
import re
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

import httpx
from django.conf import settings as site_settings

from connectors.adapters.wordpress.vocabulary import CONTENT
from connectors.adapters.wxr.upload import Upload
from connectors.attaching import attach
from connectors.errors import Away, ItemError, Retry, Stop
from connectors.http import Http, Rejected
from connectors.item import Attachment
from connectors.values import Value

# The attachment, and what changes whenever its bytes do.
Found = tuple[Attachment, Value]
# After so many files in a row without an answer, a server is left alone for so many seconds.
_MOST_SILENCES, _REST = 3, 60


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
        names = [name for name in upload.names if ".." not in re.split(r"[/\\]", name)]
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
        has_years = any(self._named.glob("[12][0-9][0-9][0-9]/[01][0-9]"))
        inner = ["wp-content/uploads"] if has_years else ["wp-content/uploads", "uploads"]
        return next(filter(os.path.isdir, map(self._named.joinpath, inner)), self._named)

    def check(self) -> None:
        if not os.path.isdir(self._root):
            raise Stop(f"uploads: {self._named} is not a folder. Mount it, or correct the path.")

    def find(self, upload: Upload) -> Found | None:
        root = self._root
        # All sites of a network but the first have a folder of their own.
        if (site := re.search(r"/(sites/\d+)/$", upload.root)) and os.path.isdir(root / site[1]):
            root /= site[1]
        # macOS takes accents apart when it copies or unpacks files.
        spellings = (
            spelt
            for name in upload.names
            for spelt in (name, normalize("NFC", name), normalize("NFD", name))
        )
        if not (name := next((n for n in spellings if os.path.lexists(root / n)), None)):
            return None
        found = attach(CONTENT, root, name)
        if (root / name).resolve().is_relative_to(Path(site_settings.MOTION_HOME).resolve()):
            raise ItemError(f"{name!r} is one of Motion's own files, which are never attached.")
        return found


class Server:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.http = Http(settings["media_url"], ca_file=settings["ca_file"], setting="media_url")
        # Since its last answer: why it gave none, and when.
        self._silences: list[tuple[str, float]] = []

    def __str__(self) -> str:
        return self.http.url

    def find(self, upload: Upload) -> Found | None:
        if len(self._silences) >= _MOST_SILENCES:
            cause, when = self._silences[-1]
            # Otherwise each of a site's thousands of media waits for a server that is down.
            if time.monotonic() < when + _REST:
                raise ItemError(cause)
        try:
            found = next(filter(None, map(self._ask, upload.names)), None)
        except (Away, Retry) as fault:
            self._silences = [*self._silences[-_MOST_SILENCES:], (str(fault), time.monotonic())]
            # The old site may be gone for good, and the posts can arrive without it.
            raise fault if isinstance(fault, Retry) else Retry(str(fault)) from None
        except Stop as refusal:
            raise ItemError(str(refusal)) from None
        self._silences = []
        return found

    def _ask(self, name: str) -> Found | None:
        url, plain = f"{self.http.url}/{quote(name)}", {"Accept-Encoding": "identity"}
        try:
            headers = self.http.request("HEAD", url, headers=plain).headers
        except Rejected as fault:
            if fault.status in (404, 410):
                return None
            if fault.status not in (405, 501):
                raise
            headers = httpx.Headers()
        # Many sites answer for a missing file with their home page.
        if "text/html" in headers.get("Content-Type", "") and not url.endswith((".htm", ".html")):
            return None
        length = headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and "Content-Encoding" not in headers else None
        attachment = Attachment(CONTENT, self.http.download(url), size or None)
        version = headers.get("ETag"), headers.get("Last-Modified")
        return attachment, [*version, size] if any(version) else attachment.checksum()
