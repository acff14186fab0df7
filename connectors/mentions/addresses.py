"""From a URL as somebody typed it to the addresses that it may mean, and on to the target's."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from connectors.mentions.mention import URL, Mention

PAGE, FILE, ID = "page", "file", "id"
_SCALED = re.compile(r"(.+)-(\d{1,5}x\d{1,5})(\.\w+)")
_DEFAULT_PORT = re.compile(r":(80|443)$")
_INDEX = re.compile(r"/index\.(php|html?)(?=/|$)")
# What may follow a page's own path: one of its parts, or another form of it.
_TAIL = re.compile(r"/((?:page/|comment-page-)?\d{1,3}|feed(?:/\w+)?|amp|embed)$")
_MOST_PARAMETERS = 20


class Candidate(NamedTuple):
    # As `key_of` gives it for an address.
    key: str
    # The tail, query and fragment that are not part of it.
    rest: str = ""
    # Where the mention is of a scaled copy that the item does not list.
    role: str = ""


def key_of(address: str) -> str:
    """The same for all spellings of an address."""
    parts = _split(address)
    return _key(_place(parts), parts.query, parts.fragment) if parts else address


class Site:
    """The roots of one website."""

    def __init__(self, roots: Sequence[str]) -> None:
        self.root = roots[0].rstrip("/") + "/" if roots else ""
        self._places = [_place(parts) for parts in map(_split, roots) if parts]

    def candidates(self, mention: Mention, base: str = "") -> list[Candidate]:
        """What it may mean, the likeliest first. `base` is the URL of the page that holds it."""
        if mention.kind != URL:
            return [Candidate(f"{mention.kind}:{mention.value}")]
        # A query alone leads to its own page, unless it names another as it would at the root.
        base = "" if mention.value.startswith("?") else base
        if not (parts := _split(mention.value, base or self.root)):
            return []
        places = [place := _place(parts)]
        if root := self._root_of(place):
            below = place[len(root) :]
            places += [other + below for other in self._places if other != root]
        places += [_INDEX.sub("", each) for each in places]
        places += [each.lower() for each in places]
        places, rest = list(dict.fromkeys(places)), _rest(parts.query, parts.fragment)
        found = [c for each in places for c in _readings(each, parts, is_root=each in self._places)]
        for each in places:
            if (tail := _TAIL.search(each)) and (page := each[: tail.start()]) not in self._places:
                found.append(Candidate(page, f"{tail[1]}/{rest}"))
        return found

    def below_root(self, url: str, base: str = "") -> str | None:
        """Its path, query and fragment from the root on, as spelt. None if it leads elsewhere."""
        parts = _split(url, base or self.root)
        if not (parts and (root := self._root_of(_place(parts)))):
            return None
        steps = parts.path.split("/")[root.count("/") + 1 :]
        return "/".join(steps) + _rest(parts.query, parts.fragment)

    def _root_of(self, place: str) -> str:
        return next((root for root in self._places if f"{place}/".startswith(f"{root}/")), "")


def page_of(addresses: Mapping[str, str] | None) -> str:
    return next((url for url, role in (addresses or {}).items() if role == PAGE), "")


def url_for(role: str, addresses: Mapping[str, str]) -> str | None:
    """The URL of that role, or else the nearest: for a scaled copy, the next wider one."""
    by_role = {each: url for url, each in reversed(list(addresses.items())) if each != ID}
    if role not in by_role and (width := _width(role)):
        wider = [each for each in by_role if _width(each) >= width]
        role = min(wider, key=_width, default=FILE)
    return by_role.get(role) or by_role.get(FILE) or by_role.get(PAGE)


def joined(url: str, rest: str) -> str:
    """`url` with a mention's own tail, query and fragment."""
    own, (rest, _, fragment) = urlsplit(url), rest.partition("#")
    tail, _, query = rest.partition("?")
    path = f"{own.path.rstrip('/')}/{tail}" if tail and not own.query else own.path
    query = "&".join(filter(None, (own.query, query)))
    return own._replace(path=path, query=query, fragment=fragment or own.fragment).geturl()


def in_style_of(typed: str, url: str, site: Site) -> str:
    """A link that left out the host still does."""
    parts = urlsplit(url)
    if typed.startswith("//") or _split(typed) or parts.netloc != urlsplit(site.root).netloc:
        return url
    return parts._replace(scheme="", netloc="").geturl()


def _split(url: str, base: str = "") -> SplitResult | None:
    try:
        parts = urlsplit(urljoin(base, url.strip()) if base else url.strip())
    except ValueError:
        return None
    return parts if parts.scheme in ("http", "https") and parts.netloc else None


def _place(parts: SplitResult) -> str:
    host = _DEFAULT_PORT.sub("", parts.netloc.lower()).removeprefix("www.")
    return host + unicodedata.normalize("NFC", unquote(parts.path)).rstrip("/")


def _readings(place: str, parts: SplitResult, *, is_root: bool) -> Iterator[Candidate]:
    query, fragment = parts.query, parts.fragment
    if fragment and (query or not is_root):
        yield Candidate(_key(place, query, fragment))
    if query:
        yield Candidate(_key(place, query), _rest("", fragment))
    if 1 < len(parameters := query.split("&")) <= _MOST_PARAMETERS:
        for number, parameter in enumerate(parameters):
            others = "&".join(parameters[:number] + parameters[number + 1 :])
            yield Candidate(_key(place, parameter), _rest(others, fragment))
    # The root stands for the site, whichever page it shows.
    if not is_root:
        yield Candidate(place, _rest(query, fragment))
    if scaled := _SCALED.fullmatch(place):
        yield Candidate(scaled[1] + scaled[3], _rest(query, fragment), f"{FILE} {scaled[2]}")


def _key(place: str, query: str = "", fragment: str = "") -> str:
    return place + unquote(_rest(query, fragment))


def _rest(query: str, fragment: str) -> str:
    return (query and f"?{query}") + (fragment and f"#{fragment}")


def _width(role: str) -> int:
    width = role.partition(" ")[2].partition("x")[0]
    return int(width) if width.isdecimal() else 0
