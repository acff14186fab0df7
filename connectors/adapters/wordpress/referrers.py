"""What on the site a delete would alter, or take along."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.names import number_in
from connectors.adapters.wordpress.searching import Search, among
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, MENU_ITEM, USER, item_id
from connectors.errors import Orphaned

# The site's settings that name an item, and its type.
_SETTINGS = {
    "page_on_front": "page",
    "page_for_posts": "page",
    "site_logo": MEDIUM,
    "site_icon": MEDIUM,
    "default_category": "category",
}
# A number that is referred to, and the id of what does so.
Edge = tuple[int, str]


def referrers(site: Site, ids: Sequence[str]) -> dict[str, list[str]]:
    """By id: all referrers that are among `ids`, and the first few others."""
    doomed, by_type = set(ids), defaultdict(set)
    for id in ids:
        by_type[id.partition(":")[0]].add(number_in(id))
    found: dict[str, list[str]] = defaultdict(list)
    others: Counter[str] = Counter()
    for type, numbers in by_type.items():
        for number, referrer in _edges(site, site.kinds[type], numbers):
            id = item_id(type, number)
            if number not in numbers or referrer == id:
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


def _edges(site: Site, kind: Kind, numbers: Collection[int]) -> Iterator[Edge]:
    def holding(other: Kind, field: str, *, trash: bool = False) -> Iterator[Edge]:
        # A listing of terms takes a single parent.
        if other.family != "term" and field in other.arguments("GET"):
            records = among(site, other, [field], field, numbers, trash=trash)
        else:
            records = Search(site, other, [field], trash=trash).records()
        for record in records:
            held = record[field] if isinstance(record[field], list) else [record[field]]
            yield from ((number, item_id(other.type, record["id"])) for number in held)

    posts = [each for each in site.kinds.values() if each.family == "post"]
    comments, menu_items = site.kinds.get(COMMENT), site.kinds.get(MENU_ITEM)
    if "parent" in kind.properties:
        yield from holding(kind, "parent")
    if kind.family == "post" and kind.type != MENU_ITEM and comments:
        yield from holding(comments, "post")
    if kind.type == USER and comments:
        yield from holding(comments, "author")
    for other in posts:
        # WordPress deletes a user's posts for good, those in the trash too.
        if kind.type == USER and "author" in other.properties:
            yield from holding(other, "author", trash=True)
        if kind.type == MEDIUM and "featured_media" in other.properties:
            yield from holding(other, "featured_media")
        for field, taxonomy in other.taxonomies.items():
            if taxonomy.type == kind.type:
                yield from holding(other, field)
    if menu_items and kind.family in ("post", "term") and kind.type not in (MENU, MENU_ITEM):
        for entry in Search(site, menu_items, ["type", "object", "object_id"]).records():
            if _leads_to(entry, kind):
                yield entry["object_id"], item_id(MENU_ITEM, entry["id"])


def _leads_to(entry: Record, kind: Kind) -> bool:
    type = "post_type" if kind.family == "post" else "taxonomy"
    return (entry["type"], entry["object"]) == (type, kind.name)
