"""A live WordPress site as a source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from connectors.adapter import Adapter
from connectors.adapters.wordpress import audience, vocabulary
from connectors.adapters.wordpress.client import Client, Record
from connectors.adapters.wordpress.files import Files
from connectors.adapters.wordpress.listing import Listing, Unreadable, is_forbidden
from connectors.adapters.wordpress.records import Records, fields_of
from connectors.adapters.wordpress.settings import WordPressSettings
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU_ITEM, item_id
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry
from connectors.item import Item, Unseen
from connectors.values import fingerprint

# A user's own fields that are no content.
_LEFT_ASIDE = {"password", "locale"}


class WordPressSource(Adapter):
    Settings = WordPressSettings
    _dead_menu_items = _dropped_holders = 0

    @cached_property
    def client(self) -> Client:
        return Client(self.settings)

    @cached_property
    def site(self) -> Site:
        return Site(self.client)

    @cached_property
    def records(self) -> Records:
        return Records(self.site)

    @cached_property
    def files(self) -> Files:
        return Files(self.site, self.settings)

    def check(self) -> str:
        account, name = self.site.account, vocabulary.plain(str(self.site.index.get("name", "")))
        answer = f"WordPress site {name!r} at {self.site.home}, as {account['username']}"
        if self.site.can("manage_options"):
            return answer
        return f"{answer}, who is no administrator and may not see everything"

    def describe(self) -> Description:
        types = [
            vocabulary.item_type(kind.family, kind.type, kind.meta, own=kind.name)
            for kind in self.site.kinds.values()
        ]
        others = [self.site.index.get("url", ""), self.settings["url"]]
        home = self.site.home
        return vocabulary.describe(types, [home, *(u for u in others if not _is_below(u, home))])

    def store(self) -> Store:
        site = self.site
        # Not what the site calls itself: a copy for staging often keeps the original's name.
        location = _bare(self.settings["url"])
        if location == _bare(site.index.get("url", "")):
            location = _bare(site.home)
        # A type whose plugin is switched off has not been deleted.
        scope = [site.account["id"], site.account["roles"], sorted(site.kinds)]
        founded = f"user {site.founder['id']} of {site.founder.get('registered_date')}"
        return Store(location, founded, fingerprint(scope))

    def scan(self) -> Iterator[Item | Unseen]:
        found = self._scan_all()
        # A target's stamps must be those that `find` gives.
        return found if self.transfer else audience.settled(found, self.describe())

    def _scan_all(self) -> Iterator[Item | Unseen]:
        self._dead_menu_items = self._dropped_holders = 0
        for kind in self.site.kinds.values():
            try:
                yield from self._scan(kind)
            except Retry:
                raise
            except ItemError as fault:
                advice = " Use an administrator's account." if is_forbidden(fault) else ""
                reason = f"Not every {kind.type} could be listed. {fault}{advice}"
                yield Unseen(item_id(kind.type, ""), reason, prefix=True)

    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        found = self.find([item.id for item in items])
        self._inherit_statuses([each for each in found.values() if isinstance(each, Item)])
        for item in items:
            full = found.get(item.id) or ItemError("It is no longer on the site.")
            if isinstance(full, Item) and full.type == MEDIUM:
                audience.carry_over(item, full)
                try:
                    full.attachments = [self.files.attachment(full)]
                except ItemError as fault:
                    full = fault
            yield full

    def find(self, ids: Sequence[str], *, trash: bool = False) -> Mapping[str, Item | ItemError]:
        """Those of `ids` that exist, as a scan would give them. With `trash`, those in it too."""
        numbers = defaultdict(list)
        for id in ids:
            if re.fullmatch(r".+:[1-9][0-9]{0,17}", id):
                type, number = vocabulary.split_id(id)
                numbers[type].append(number)
        found: dict[str, Item | ItemError] = {}
        for type, wanted in numbers.items():
            of_type = self._find(type, wanted, trash)
            found |= {item_id(type, number): item for number, item in of_type.items()}
        return found

    def could_see(self, id: str) -> bool:
        return id.rpartition(":")[0] in self.site.kinds

    def remarks(self) -> list[str]:
        remarks = [
            "WordPress's REST API shows only the post types, taxonomies and custom fields that are "
            "registered with `show_in_rest`. An export file, read by the `wxr` adapter, has the "
            "others too. Settings, widgets, templates, revisions, spam and the trash are not read."
        ]
        if unlisted := self.site.unlisted:
            remarks.append(f"The site has no usual route that lists {', '.join(unlisted)}.")
        for kind in self.site.kinds.values():
            if added := _added_fields(kind):
                remarks.append(f"Fields that plugins add to {kind.type} are not read: {added}.")
        if count := self._dead_menu_items:
            remarks.append(f"Menu items whose object is deleted are left out: {count}.")
        if count := self._dropped_holders:
            remarks.append(f"References to a parent or post in the trash are dropped: {count}.")
        return remarks

    def close(self) -> None:
        self.files.close()
        self.client.close()

    def _scan(self, kind: Kind) -> Iterator[Item | Unseen]:
        for page in Listing(self.client, kind, fields_of(kind)).all():
            records: list[Record] = []
            for record in page:
                if isinstance(record, Unreadable):
                    yield Unseen(item_id(kind.type, record.number), str(record.error))
                elif kind.type == MENU_ITEM and record.get("invalid"):
                    # No menu shows it, and it would keep its page from being deleted on a target.
                    self._dead_menu_items += 1
                else:
                    records.append(record)
            yield from self._items(kind, records)

    def _items(self, kind: Kind, records: list[Record]) -> list[Item]:
        items = self.records.items(kind, records)
        # On a target, a parent's way into the trash must not pass for an edit of its child.
        if self.transfer is None:
            self._dropped_holders += self.records.drop_binned_holders(items)
        return items

    def _inherit_statuses(self, items: Sequence[Item]) -> None:
        """A medium is as public as its post, which reaches a target later than it does."""
        media: dict[str, dict[int, list[Item]]] = defaultdict(lambda: defaultdict(list))
        for item in items:
            for reference, to in item.references if item.approval_status == "inherit" else ():
                if reference == "attached_to":
                    type, number = vocabulary.split_id(to)
                    media[type][number].append(item)
        for type, by_post in media.items():
            listing = Listing(self.client, self.site.kinds[type], ["status"], trash=True)
            for number, post in listing.these(by_post).items():
                for item in by_post[number] if isinstance(post, dict) else ():
                    item.approval_status = mapping(post)["status"]

    def _find(self, type: str, numbers: list[int], trash: bool) -> dict[int, Item | ItemError]:
        if not (kind := self.site.kinds.get(type)):
            return dict.fromkeys(numbers, ItemError(f"The site's REST API has no type {type!r}."))
        found = Listing(self.client, kind, fields_of(kind), trash=trash).these(numbers)
        faults = {n: each for n, each in found.items() if isinstance(each, ItemError)}
        records = {n: each for n, each in found.items() if not isinstance(each, ItemError)}
        try:
            items = self._items(kind, list(records.values()))
        except Retry:
            raise
        except ItemError as fault:
            return dict.fromkeys(found, fault)
        return {**faults, **dict(zip(records, items, strict=True))}


def _added_fields(kind: Kind) -> str:
    """Those that can be written. What is read-only follows from something else."""
    read = {field.removesuffix(".raw") for field in fields_of(kind)} | _LEFT_ASIDE
    writable = (name for name, of in kind.properties.items() if not mapping(of).get("readonly"))
    return ", ".join(sorted(set(writable) - read))


def _bare(url: str) -> str:
    return re.sub(r"^https?://(www\.)?|:(80|443)(?=/|$)", "", url).rstrip("/")


def _is_below(url: str, root: str) -> bool:
    return f"{_bare(url)}/".startswith(f"{_bare(root)}/")
