"""What a record does not say about the items that it names, looked up for many at once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.listing import Listing, is_forbidden
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import MENU_ITEM, USER, item_id, split_id
from connectors.errors import ItemError

_MOST_REMEMBERED = 20_000
_STATE = ["status", "invalid"]


class Neighbours:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._types: dict[int, str] = {}
        self._logins: dict[int, str | None] = {}

    def remember(self, kind: Kind, records: Sequence[Record]) -> None:
        for known in (self._types, self._logins):
            if len(known) > _MOST_REMEMBERED:
                known.clear()
        if kind.family == "post":
            self._types |= {record["id"]: kind.type for record in records}
        elif kind.family == "user":
            self._logins |= {record["id"]: record.get("username") for record in records}

    def post_types(self, numbers: Iterable[int]) -> dict[int, str]:
        """The type of each post that the site shows, in the trash too."""
        wanted = set(filter(None, numbers))
        for kind in self._site.kinds.values():
            if kind.family == "post" and kind.type != MENU_ITEM:
                found = self._fetch(kind, [], wanted - self._types.keys(), context="view")
                self._types |= dict.fromkeys(found, kind.type)
        return {number: self._types[number] for number in wanted if number in self._types}

    def logins(self, numbers: Iterable[int]) -> dict[int, str | None]:
        wanted = set(filter(None, numbers))
        self._logins[self._site.account["id"]] = self._site.account["username"]
        if self._site.can("list_users") and (users := self._site.kinds.get(USER)):
            missing = wanted - self._logins.keys()
            found = self._fetch(users, ["username"], missing)
            self._logins |= {number: found.get(number, {}).get("username") for number in missing}
        return {number: self._logins.get(number) for number in wanted}

    def borrowed_titles(self, entries: Sequence[Record]) -> set[int]:
        """The menu items that have no title of their own. WordPress gives their object's."""
        by_type = defaultdict(list)
        borrowed = set()
        for entry in entries:
            if entry["type"] == "post_type_archive":
                if entry["title"]["raw"] == self._site.archive_titles.get(entry["object"]):
                    borrowed.add(entry["id"])
            elif (type := self.object_type(entry)) in self._site.kinds:
                by_type[type].append(entry)
        for type, entries in by_type.items():
            kind = self._site.kinds[type]
            fields = ["title.rendered", "status"] if kind.family == "post" else ["name"]
            found = self._fetch(kind, fields, {e["object_id"] for e in entries}, context="view")
            borrowed |= {e["id"] for e in entries if _borrows(e, found.get(e["object_id"]))}
        return borrowed

    def binned(self, ids: Iterable[str]) -> set[str]:
        """Those in the trash or among the spam, and menu items that lead there."""
        by_type = defaultdict(set)
        for type, number in map(split_id, ids):
            by_type[type].add(number)
        return {
            item_id(type, number)
            for type, numbers in by_type.items()
            if self._site.kinds[type].family != "term"
            for number, r in self._fetch(self._site.kinds[type], _STATE, numbers).items()
            if r.get("status") in ("trash", "spam") or r.get("invalid")
        }

    def object_type(self, entry: Record) -> str:
        """The item type that a menu item leads to. Empty for a URL or an archive."""
        if entry["type"] == "taxonomy":
            return self._site.term_type(entry["object"])
        return str(entry["object"]) if entry["type"] == "post_type" else ""

    def _fetch(
        self, kind: Kind, fields: list[str], numbers: set[int], context: str = "edit"
    ) -> dict[int, Record]:
        listing = Listing(self._site.client, kind, fields, trash=True, context=context)
        found = {}
        for number, record in listing.these(numbers).items():
            if not isinstance(record, ItemError):
                found[number] = record
            elif not is_forbidden(record):
                # To go on without it would pass for a change of the item that names it.
                raise record
        return found


def _borrows(entry: Record, object: Record | None) -> bool:
    if object is None:
        return False
    title = str(entry["title"]["raw"])
    shown = str(object["name"] if "name" in object else object.get("title", {}).get("rendered", ""))
    if not shown:
        return f"#{object['id']} " in title
    # The object's own has "Private: " before it, in the site's language.
    return title == shown or (object.get("status") == "private" and shown.endswith(f" {title}"))
