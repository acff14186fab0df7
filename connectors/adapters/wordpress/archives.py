"""The addresses that mean the same on every WordPress site, though they name no item."""

import re
from urllib.parse import parse_qsl

from connectors.adapters.wordpress.site import Site

_PATH = re.compile(
    r"((date/)?\d{4}/(\d\d?/){0,2}|search/[^/]+/|comments/(?=feed/))?"
    r"(page/\d+/|feed/((rss2?|rdf|atom)/)?)?"
)
_PARAMETER = re.compile(r"s|feed|paged|m|year|monthnum|day|utm_\w+")


def serves(site: Site, address: str) -> bool:
    """Whether it is an archive by date, a feed, a search, a further page or the dashboard."""
    path, _, query = address.partition("#")[0].partition("?")
    if not all(_PARAMETER.fullmatch(name) for name, _ in parse_qsl(query, keep_blank_values=True)):
        return False
    if path in ("", "index.php", "wp-admin/", "wp-login.php"):
        return True
    # With plain permalinks, as the account's own shows, a site has no such paths.
    return "?" not in site.account["link"] and bool(_PATH.fullmatch(f"{path.rstrip('/')}/"))
