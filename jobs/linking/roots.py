"""The roots of the two sites, and which URLs are the old one's to redirect."""

from contextlib import suppress

from audit.errors import Refused
from connectors.mentions.addresses import PAGE
from connectors.models import Connector
from jobs.linking.urls import Url


def parse_root(text: str) -> Url:
    with suppress(ValueError):
        if not ((url := Url.parse(text)).query or url.fragment):
            return url._replace(path=url.path.rstrip("/") + "/")
    raise Refused(f"{text!r} is not the root of a site, such as https://example.com/blog/.")


def roots_of(connector: Connector, described: list[str]) -> list[Url]:
    if not (roots := connector.site.roots(described)):
        raise Refused(
            f"Connector {connector.name!r} is no website, so its items have no URLs. If they do, "
            "give it `website: addresses` and run the job again."
        )
    return list(map(parse_root, roots))


class OldSite:
    def __init__(self, connector: Connector, described: list[str]) -> None:
        self.root, *self._others = roots_of(connector, described)
        website = connector.site
        self._former = [url for url in map(parse_root, website.sites) if url != self.root]
        origins = ("/".join(template.split("/")[:3]) for template in website.addresses.values())
        self._declared = {parse_root(origin).server for origin in origins}

    def owns(self, url: Url, role: str) -> bool:
        """A guid may name a site that the item was once imported from, even on the same server."""
        return url.server in self._declared or any(
            url.is_below(root) or (role != PAGE and url.server == root.server)
            for root in (self.root, *self._others)
        )

    def on_former_domains(self, url: Url) -> list[Url]:
        inner = (other for other in self._others if not self.root.is_below(other))
        if not url.is_below(self.root) or any(map(url.is_below, inner)):
            return []
        return [url.moved(self.root, former) for former in self._former]
