"""The Wagtail site that a connector's URL stands for."""

from functools import cached_property
from urllib.parse import unquote, urljoin, urlsplit

from connectors.adapters.wagtail.api import PAGE_SIZE, Api, Document
from connectors.errors import ItemError, Stop
from connectors.http import Rejected


class Site:
    def __init__(self, api: Api) -> None:
        self.api = api
        try:
            reply = api.get("sites/", limit=PAGE_SIZE)
        except Rejected as refusal:
            if refusal.status != 403:
                raise
            raise Stop("The token's user may not see sites. Give it that permission.") from None
        sites = reply["items"]
        for offset in range(PAGE_SIZE, reply["count"], PAGE_SIZE):
            sites += api.get("sites/", limit=PAGE_SIZE, offset=offset)["items"]
        if not sites:
            raise Stop("Wagtail has no site. Add one under Settings, Sites.")
        host, port = origin_of(api.url)
        # As Wagtail chooses one for a request.
        own = max(
            sites,
            key=lambda site: (
                (site["hostname"], site["port"]) == (host, port),
                site["hostname"] == host,
                site["is_default_site"],
            ),
        )
        self.home: int = own["root_page_id"]
        self.homes: set[int] = {site["root_page_id"] for site in sites}
        self._origin = (own["hostname"], own["port"])
        self._pages: dict[str, Document] = {}

    @cached_property
    def url(self) -> str:
        """The root that visitors use. A new project's site is called localhost wherever it is."""
        host, port = self._origin
        if host == "localhost" or host == origin_of(self.api.url)[0]:
            return self.api.url
        return {80: f"http://{host}", 443: f"https://{host}"}.get(port, f"http://{host}:{port}")

    @cached_property
    def root(self) -> int:
        """The page above all home pages."""
        above = self.api.get("pages/", ancestor_of=self.home, limit=1)["items"]
        return int(above[0]["id"]) if above else 0

    def has(self, url: str) -> bool:
        return origin_of(url) == self._origin

    def public(self, url: str) -> str:
        """A URL from the API, as visitors would use it."""
        return urljoin(self.url, urlsplit(url).path if self.has(url) else url)

    def page(self, name: str) -> Document:
        """The page with this id, or with this path below the home page."""
        if name not in self._pages:
            number = name.removeprefix("page:")
            found = self._at(name) if not number.isdecimal() else self.api.find(f"pages/{number}/")
            if found is None:
                raise ItemError(f"Wagtail has no page {name!r}.")
            self._pages[name] = found
        return self._pages[name]

    def child(self, parent: int, slug: str) -> Document | None:
        found: list[Document] = self.api.get("pages/", child_of=parent, slug=slug, limit=1)["items"]
        return found[0] if found else None

    def _at(self, path: str) -> Document | None:
        page = self.api.find(f"pages/{self.home}/")
        for slug in filter(None, unquote(path).split("/")):
            page = page and self.child(page["id"], slug)
        return page


def origin_of(url: str) -> tuple[str | None, int]:
    parts = urlsplit(url)
    return parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
