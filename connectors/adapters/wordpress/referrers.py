"""What on the site a delete would alter, or take along."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from connectors.adapters.wordpress import showing
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.names import number_in, own_id
from connectors.adapters.wordpress.searching import Search, among
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, MENU_ITEM, USER, item_id
from connectors.errors import Orphaned
from connectors.item import Item

# The site's settings that name an item, and its type.
_SETTINGS = {
    "page_on_front": "page",
    "page_for_posts": "page",
    "site_logo": MEDIUM,
    "site_icon": MEDIUM,
    "default_category": "category",
}
_BLOCK = "wp_block"
# How far the site's clock may be behind Motion's.
_SKEW = timedelta(minutes=1)
# A number that is referred to, and the id of what does so.
Edge = tuple[int, str]


def referrers(site: Site, items: Sequence[Item], started: datetime) -> dict[str, list[str]]:
    """By id: all referrers that are among `items`, and the first few others.

    A post in the trash is one too, unless it went there since the execution `started`.
    """
    doomed, by_type = {own_id(item.id) for item in items}, defaultdict(list)
    for item in items:
        by_type[item.type].append(item)
    found: dict[str, list[str]] = defaultdict(list)
    others: Counter[str] = Counter()
    for type, alike in by_type.items():
        for number, referrer in _Uses(site, alike, started).edges():
            id = item_id(type, number)
            if id not in doomed or referrer == id or referrer in found[id][-1:]:
                continue
            others[id] += referrer not in doomed
            if referrer in doomed or others[id] <= Orphaned.MOST:
                found[id].append(referrer)
    for id, setting in named_in_settings(site).items():
        found[id].append(f"the setting {setting}")
    return found


def named_in_settings(site: Site) -> dict[str, str]:
    settings = mapping(site.client.get("/wp/v2/settings")) if site.can("manage_options") else {}
    return {item_id(t, settings[name]): name for name, t in _SETTINGS.items() if settings.get(name)}


class _Uses:
    """Of items of one type. It may give those of other items too."""

    def __init__(self, site: Site, items: Sequence[Item], started: datetime) -> None:
        self._site, self._items, self._kind = site, items, site.kinds[items[0].type]
        self._numbers = {number_in(item.id) for item in items}
        self._since = (started - _SKEW).astimezone(UTC).replace(tzinfo=None).isoformat()
        self._posts = [each for each in site.kinds.values() if each.family == "post"]

    def edges(self) -> Iterator[Edge]:
        kind, comments = self._kind, self._site.kinds.get(COMMENT)
        if "parent" in kind.properties:
            yield from self._holding(kind, "parent")
        if kind.family == "post" and kind.type != MENU_ITEM and comments:
            yield from self._holding(comments, "post")
        if kind.type == USER:
            for other in filter(None, [comments, *self._posts]):
                if "author" in other.properties:
                    yield from self._holding(other, "author", trash=other is not comments)
        if kind.type in (MEDIUM, _BLOCK):
            yield from self._showing()
        if kind.family == "term":
            yield from self._classified()
        if kind.family in ("post", "term") and kind.type not in (MENU, MENU_ITEM):
            yield from self._in_menus()

    def _holding(self, other: Kind, field: str, *, trash: bool = False) -> Iterator[Edge]:
        for record in self._records(other, field, trash=trash):
            yield from ((n, item_id(other.type, record["id"])) for n in _held(record, field))

    def _showing(self) -> Iterator[Edge]:
        shown = showing.Shown(self._site, self._items)
        for other in self._posts:
            # Two media that name each other would each wait for the other.
            fields = () if other.type == MEDIUM else showing.FIELDS
            for record in self._records(other, "featured_media", *fields, trash=True):
                for number in {*_held(record, "featured_media"), *shown.numbers_in(record)}:
                    yield number, item_id(other.type, record["id"])

    def _classified(self) -> Iterator[Edge]:
        site, kind = self._site, self._kind
        published: Counter[int] = Counter()
        for other in self._posts:
            for field in (f for f, taxonomy in other.taxonomies.items() if taxonomy is kind):
                for record in self._records(other, field, trash=True):
                    for number in _held(record, field):
                        published[number] += record.get("status") == "publish"
                        yield number, item_id(other.type, record["id"])
        # Only a term's count tells of posts that the API does not show.
        if unseen := sorted(set(kind.classifies) - site.kinds.keys()):
            for term in among(site, kind, ["count"], "include", self._numbers):
                if term["count"] > published[term["id"]]:
                    yield term["id"], f"a {' or '.join(unseen)} that the REST API does not show"

    def _in_menus(self) -> Iterator[Edge]:
        if menu_items := self._site.kinds.get(MENU_ITEM):
            for entry in Search(self._site, menu_items, ["type", "object", "object_id"]).records():
                if _leads_to(entry, self._kind):
                    yield entry["object_id"], item_id(MENU_ITEM, entry["id"])

    def _records(self, other: Kind, field: str, *more: str, trash: bool) -> Iterator[Record]:
        fields = [field, *more, "status", "modified_gmt"]
        # A listing of terms takes a single parent.
        if other.family != "term" and field in other.arguments("GET"):
            records = among(self._site, other, fields, field, self._numbers, trash=trash)
        else:
            records = Search(self._site, other, fields, trash=trash).records()
        return (record for record in records if not self._is_just_deleted(record))

    def _is_just_deleted(self, record: Record) -> bool:
        return record.get("status") == "trash" and (record["modified_gmt"] or "") >= self._since


def _held(record: Record, field: str) -> list[int]:
    held = record.get(field)
    return held if isinstance(held, list) else [held] if held else []


def _leads_to(entry: Record, kind: Kind) -> bool:
    type = "post_type" if kind.family == "post" else "taxonomy"
    return (entry["type"], entry["object"]) == (type, kind.name)
