"""A medium's files: which is the original, and where Motion may fetch it."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urljoin

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.site import Site, mapping
from connectors.errors import ItemError
from connectors.http import Http
from connectors.item import Attachment, Item

_EDITED = re.compile(r"-e\d{13}\b")


def original_of(medium: Record, home: str) -> str:
    """Its URL. Empty for a medium without a file."""
    url = _absolute(medium.get("source_url"), home)
    name = mapping(medium.get("media_details")).get("original_image")
    # After a crop in WordPress, the upload has what its owner cut away.
    if url and name and not _EDITED.search(name_in(url)):
        return f"{url.partition('?')[0].rpartition('/')[0]}/{name}"
    return url


def name_in(url: str) -> str:
    return unquote(url.partition("?")[0].rpartition("/")[2])


def addresses_of(medium: Record, home: str) -> dict[str, str]:
    if not (original := original_of(medium, home)):
        return {}
    details = mapping(medium.get("media_details"))
    shown = details | {"source_url": medium["source_url"]}
    copies = {
        _absolute(copy["source_url"], home): (copy["width"], copy["height"])
        for copy in map(mapping, [*mapping(details.get("sizes")).values(), shown])
        if all(copy.get(key) for key in ("source_url", "width", "height"))
    }
    addresses = vocabulary.file_addresses(original, copies)
    # The guid is where the file was first put, perhaps under a former domain.
    guid = mapping(medium.get("guid")).get("raw", "")
    if guid.startswith("http") and name_in(guid) == name_in(original):
        addresses.setdefault(guid, "file")
    return addresses


class Files:
    def __init__(self, site: Site, settings: Mapping[str, Any]) -> None:
        self._site = site
        # The account's password is not for a CDN.
        self._cdn = settings["media_url"] and Http(
            settings["media_url"],
            ca_file=settings["ca_file"],
            timeout=settings["timeout"],
            setting="media_url",
        )

    def attachment(self, medium: Item) -> Attachment:
        """Raises ItemError where there is no file, or the settings do not name its host."""
        urls = (url for url, role in (medium.addresses or {}).items() if role == "file")
        if not (url := next(urls, None)):
            raise ItemError("WordPress has no file for this medium.")
        http, path = self._locate(url)
        source = http.download(path, medium.attributes.get("mime_type", ""))
        return Attachment(vocabulary.CONTENT, source)

    def close(self) -> None:
        if self._cdn:
            self._cdn.close()

    def _locate(self, url: str) -> tuple[Http, str]:
        own = self._site.client.http
        for http in filter(None, (own, self._cdn)):
            if http.owns(url):
                return http, url
        # The site may know itself by another name than the settings do.
        home = f"{self._site.home.partition('://')[2]}/"
        if (rest := url.partition("://")[2]).startswith(home):
            return own, f"./{rest.removeprefix(home)}"
        raise ItemError(
            f"Its file is at {url.partition('?')[0]}, on a host that the connector does not name. "
            f"To fetch from there, set `media_url` to {'/'.join(url.split('/')[:3])}."
        )


def _absolute(url: Any, home: str) -> str:
    if not url or not isinstance(url, str):
        return ""
    return urljoin(home, url) if url.startswith("/") else url
