"""Who may see a medium: those who see its post, and everybody if a public post shows it too."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from connectors import values
from connectors.adapters.wordpress.vocabulary import MEDIUM
from connectors.description import Description
from connectors.item import Item, Unseen
from connectors.mentions.addresses import FILE, Site, key_of, page_of
from connectors.mentions.formats import FORMATS
from connectors.spool import open_spool

INHERIT, PUBLISH = "inherit", "publish"
# Of a medium whose post is out of the source's sight.
UNKNOWN = "unknown"
_BLOCK = "wp_block"
_TABLES = """
CREATE TABLE posts (id PRIMARY KEY, status) WITHOUT ROWID;
CREATE TABLE media (id, holder, status, record);
CREATE TABLE bodies (id, is_block, url, text);
CREATE TABLE addresses (key PRIMARY KEY, id, role) WITHOUT ROWID;
CREATE TABLE shows (id, shown, is_block, PRIMARY KEY (id, shown)) WITHOUT ROWID;
"""
# A reusable block is public only through a post that shows it.
_SHOWN = """
CREATE TABLE public AS WITH RECURSIVE found (id) AS (
    SELECT shown FROM shows WHERE NOT is_block UNION SELECT shown FROM shows JOIN found USING (id)
) SELECT id FROM found
"""


def settled(scan: Iterable[Item | Unseen], description: Description) -> Iterator[Item | Unseen]:
    """The scan, with the status that each attached medium inherits. Those wait for its end."""
    with closing(_Audience(Site(description.sites))) as audience:
        for found in scan:
            if not audience.keeps(found):
                yield found
        yield from audience.media()


def carry_over(scanned: Item, full: Item) -> None:
    """Give an item that was read again the status that only a whole scan can tell."""
    if _inherits(full) and _inherits(scanned) and scanned.approval_status != INHERIT:
        _give(full, scanned.approval_status)


class _Audience:
    def __init__(self, site: Site) -> None:
        self._site, self._spool = site, open_spool(_TABLES)
        # The status of a post that the scan does not give.
        self._absent = "trash"

    def keeps(self, item: Item | Unseen) -> bool:
        if isinstance(item, Unseen):
            self._absent = UNKNOWN
        elif _inherits(item):
            holder = next((to for type, to in item.references if type == "attached_to"), None)
            if holder or item.approval_status != INHERIT:
                row = item.id, holder, item.approval_status, values.dumps(item.record())
                self._spool.execute("INSERT INTO media VALUES (?, ?, ?, ?)", row)
                return True
        elif item.approval_status:
            self._note(item)
        return False

    def media(self) -> Iterator[Item]:
        spool = self._spool
        spool.execute(
            "UPDATE media SET status = coalesce((SELECT status FROM posts WHERE id = holder), ?) "
            "WHERE status = ?",
            [self._absent, INHERIT],
        )
        closed = 0
        for (record,) in spool.execute("SELECT record FROM media WHERE status <> ?", [PUBLISH]):
            self._note_addresses(Item.from_record(values.loads(record)))
            closed += 1
        if closed:
            self._read_bodies()
        spool.execute(_SHOWN)
        query = "SELECT record, status, id IN public FROM media ORDER BY rowid"
        for record, status, is_shown in spool.execute(query):
            medium = Item.from_record(values.loads(record))
            _give(medium, PUBLISH if is_shown else status)
            yield medium

    def close(self) -> None:
        self._spool.close()

    def _note(self, post: Item) -> None:
        spool, is_block = self._spool, post.type == _BLOCK
        spool.execute("INSERT OR IGNORE INTO posts VALUES (?, ?)", [post.id, post.approval_status])
        if post.approval_status != PUBLISH or post.attributes.get("protected"):
            return
        for to in (to for type, to in post.references if type == "featured_media"):
            self._shows(post.id, to, is_block)
        texts = values.dumps([post.attributes.get(name) or "" for name in ("content", "excerpt")])
        row = post.id, is_block, page_of(post.addresses), texts
        spool.execute("INSERT INTO bodies VALUES (?, ?, ?, ?)", row)
        if is_block:
            self._note_addresses(post)

    def _note_addresses(self, item: Item) -> None:
        rows = ((key_of(each), item.id, role) for each, role in (item.addresses or {}).items())
        self._spool.executemany("INSERT OR IGNORE INTO addresses VALUES (?, ?, ?)", rows)

    def _read_bodies(self) -> None:
        format, query = FORMATS["wordpress"]({}), "SELECT id, role FROM addresses WHERE key = ?"
        for id, is_block, url, texts in self._spool.execute("SELECT * FROM bodies"):
            for mention in set(format.find(values.loads(texts))):
                for candidate in self._site.candidates(mention, url):
                    for to, role in self._spool.execute(query, [candidate.key]):
                        if mention.embedded or role.startswith(FILE):
                            self._shows(id, to, is_block)

    def _shows(self, id: str, shown: str, is_block: bool) -> None:
        self._spool.execute("INSERT OR IGNORE INTO shows VALUES (?, ?, ?)", [id, shown, is_block])


def _inherits(item: Item) -> bool:
    return item.type == MEDIUM and item.attributes.get("status") == INHERIT


def _give(medium: Item, status: str | None) -> None:
    """The stamp changes when the post is published or withdrawn, so that a sync follows."""
    medium.approval_status = status
    if status != PUBLISH:
        medium.stamp = values.fingerprint([medium.stamp, status])
