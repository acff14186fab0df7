"""From the REST API's records to items."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from connectors.adapters.wordpress import files, vocabulary
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.neighbours import Neighbours
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.adapters.wordpress.vocabulary import (
    COMMENT,
    MEDIUM,
    MENU,
    MENU_ITEM,
    META,
    USER,
    build,
    plain,
    references,
)
from connectors.item import Item, Reference
from connectors.values import Value, fingerprint

# Asked for beside the attributes, where a type has them.
_FURTHER = (
    *("username", "link", "guid", "date_gmt", "modified", "modified_gmt", "meta"),
    *("parent", "author", "featured_media", "post", "source_url", "media_details"),
    *("object_id", "invalid", "registered_date"),
)
_HOLDERS = ("parent", "attached_to")
# A post's controller can leave out the rendered form of these.
_RAW = ("title", "content", "excerpt", "guid")
# Stored with HTML's escapes, though they are no HTML.
_ESCAPED = {"name", "nickname", "first_name", "last_name", "url", "author_name", "author_url"}


def fields_of(kind: Kind) -> list[str]:
    """The `_fields` that `Records.items` needs."""
    names = [n for n in ("id", *_attribute_names(kind), *_FURTHER) if n in kind.properties]
    raw = _RAW if kind.family == "post" else ()
    return [f"{name}.raw" if name in raw else name for name in names] + list(kind.taxonomies)


class Records:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._neighbours = Neighbours(site)

    def items(self, kind: Kind, records: Sequence[Record]) -> list[Item]:
        """Records of the `edit` context, as a listing or a write gives them. May ask the site."""
        near, names = self._neighbours, _attribute_names(kind)
        near.remember(kind, records)
        held = [(record, _attributes(kind, names, record)) for record in records]
        if kind.family == "user":
            return [self._user(*each) for each in held]
        if kind.family == "term":
            return [self._term(kind, *each) for each in held]
        if kind.type == MENU_ITEM:
            borrowed = near.borrowed_titles(records)
            return [self._menu_item(kind, r, values, r["id"] in borrowed) for r, values in held]
        on_posts = records if kind.type in (COMMENT, MEDIUM) else ()
        types = near.post_types(record.get("post", 0) for record in on_posts)
        if kind.family == "comment":
            return [self._comment(*each, types) for each in held]
        logins = near.logins(map(_author, records))
        return [self._post(kind, r, values, types, logins.get(_author(r))) for r, values in held]

    def drop_binned_holders(self, items: Sequence[Item]) -> int:
        """Such a parent, or a medium's post, would never arrive. Returns how many items had one."""
        holders = {r.to for item in items for r in item.references if r.type in _HOLDERS}
        binned, count = self._neighbours.binned(holders), 0
        for item in items:
            if dropped := [r for r in item.references if r.type in _HOLDERS and r.to in binned]:
                item.references = [r for r in item.references if r not in dropped]
                item.stamp, count = fingerprint([item.stamp, dropped]), count + 1
                if item.approval_status == "inherit":
                    item.approval_status = "trash"
        return count

    def _user(self, record: Record, values: Record) -> Item:
        number, link = record["id"], record.get("link")
        values |= {"login": record["username"], "roles": sorted(_listed(record.get("roles")))}
        addresses = vocabulary.user_addresses(self._site.home, number, link)
        item = build(USER, number, values, (), addresses, link=link)
        item.created = _instant(record.get("registered_date"))
        return item

    def _term(self, kind: Kind, record: Record, values: Record) -> Item:
        number, link = record["id"], record.get("link")
        if kind.type == MENU:
            values["locations"] = sorted(_listed(record.get("locations")))
        addresses = vocabulary.term_addresses(self._site.home, kind.type, number, link)
        parent = references("parent", kind.type, record.get("parent"))
        return build(kind.type, number, values, parent, addresses, link=link)

    def _menu_item(self, kind: Kind, record: Record, values: Record, borrowed: bool) -> Item:
        refers = references("parent", MENU_ITEM, record["parent"])
        for field, taxonomy in kind.taxonomies.items():
            if taxonomy.type == MENU:
                refers += references("menu", MENU, record.get(field))
        if type := self._neighbours.object_type(record):
            refers += references("object", type, record["object_id"])
        values |= {name: list(filter(None, _listed(values[name]))) for name in ("classes", "xfn")}
        values["url"] = record["url"] if record["type"] == "custom" else None
        if borrowed:
            values["title"] = ""
        return build(MENU_ITEM, record["id"], values, refers)

    def _comment(self, record: Record, values: Record, types: dict[int, str]) -> Item:
        number, post = record["id"], record["post"]
        refers = [
            *references("post", types.get(post, "post"), post),
            *references("parent", COMMENT, record["parent"]),
            *references("author", USER, record["author"]),
        ]
        values["date"] = self._date(record)
        addresses = vocabulary.comment_addresses(number, record.get("link"))
        return build(COMMENT, number, values, refers, addresses, creator=values["author_name"])

    def _post(
        self, kind: Kind, record: Record, values: Record, types: dict[int, str], login: str | None
    ) -> Item:
        number, link, home = record["id"], record.get("link"), self._site.home
        refers = _post_references(kind, record)
        guid = mapping(record.get("guid")).get("raw")
        addresses = vocabulary.post_addresses(home, kind.type, number, link, guid)
        values["date"] = self._date(record)
        details, file = mapping(record.get("media_details")), None
        if kind.type == MEDIUM:
            # Editors attach uploads to posts that are then never saved.
            if (post := record.get("post")) in types:
                refers += references("attached_to", types[post], post)
            values["filename"] = files.name_in(files.original_of(record, home))
            own = files.addresses_of(record, home)
            addresses = {url: role for url, role in addresses.items() if url not in own} | own
            file = [details.get(key) for key in ("filesize", "width", "height")]
        item = build(
            kind.type,
            number,
            values,
            refers,
            addresses,
            link=link,
            modified=_instant(record.get("modified_gmt")),
            creator=login,
            floating=_floats(record),
            file=file,
        )
        if isinstance(size := details.get("filesize"), int):
            item.size += size
        return item

    def _date(self, record: Record) -> datetime | None:
        """Some importers leave the time in UTC empty."""
        if date := _instant(record.get("date_gmt")):
            return date
        local = _instant(record.get("date"))
        return local and local - timedelta(hours=float(self._site.index.get("gmt_offset") or 0))


def _attribute_names(kind: Kind) -> list[str]:
    return [each.name for each in vocabulary.item_type(kind.family, kind.type).attributes]


def _attributes(kind: Kind, names: list[str], record: Record) -> dict[str, Value]:
    values = {}
    for name in names:
        value = record.get(name) if name in kind.properties else None
        if isinstance(value, dict) and "raw" in value:
            value = value["raw"]
        values[name] = plain(value) if name in _ESCAPED and isinstance(value, str) else value
    for key, value in mapping(record.get("meta")).items():
        # WordPress gives a field that was never set as an empty value.
        if key in kind.meta and (value or kind.meta[key].get("default")):
            values[META + key] = value
    return values


def _post_references(kind: Kind, record: Record) -> list[Reference]:
    refers = [
        *references("parent", kind.type, record.get("parent")),
        *references("author", USER, _author(record)),
        *references("featured_media", MEDIUM, record.get("featured_media")),
    ]
    for field, taxonomy in kind.taxonomies.items():
        refers += references(taxonomy.type, taxonomy.type, *_listed(record.get(field)))
    return refers


def _author(record: Record) -> int:
    # A taxonomy called `author` takes the field over.
    return author if isinstance(author := record.get("author"), int) else 0


def _listed(value: Any) -> list[Any]:
    """PHP gives a list with gaps as an object."""
    return value if isinstance(value, list) else list(mapping(value).values())


def _instant(text: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _floats(record: Record) -> bool:
    """A draft that was given no date shows the time of its last save."""
    if record.get("status") not in ("draft", "pending"):
        return False
    date, saved = _instant(record.get("date")), _instant(record.get("modified"))
    return bool(date and saved and abs(date - saved) <= timedelta(seconds=2))
