"""Which of the site's items may be the same as a source's. `compare` has the last word."""

from collections.abc import Callable, Iterator

from connectors.adapters.wagtail import access, media
from connectors.adapters.wagtail.items import PRIVATE, is_locked
from connectors.adapters.wagtail.placing import Placing, wanted_slug
from connectors.adapters.wagtail.recognising import mark_of
from connectors.adapters.wagtail.schema import PAGE, Model
from connectors.item import Item, Reference, Unseen
from connectors.spool import open_spool
from connectors.values import dumps, fingerprint, loads
from connectors.writing import Change, Transfer

_TEXTS = ("text", "rich")
_TABLE = "CREATE TABLE twins (mark, position, id, facts, taker, PRIMARY KEY (mark, position))"


def page_like(change: Change, placing: Placing, *, is_home: bool) -> str | None:
    """The one that has its parent and its slug."""
    item = change.item
    unresolved: list[Reference] = []
    parent = placing.top if is_home else placing.parent(change, unresolved)
    if unresolved:
        return None
    slug, title = item.attributes.get("slug") or "", item.attributes.get("title", item.name) or ""
    page = placing.site.child(parent, wanted_slug(str(slug), str(title), item))
    return f"{PAGE}:{page['id']}" if page else None


class Twins:
    """Snippets and media by their texts. The API cannot search those, so each type is listed."""

    def __init__(self, scan: Callable[[str], Iterator[Item | Unseen]]) -> None:
        self._scan, self._spool = scan, open_spool(_TABLE)
        self._listed: set[tuple[str, ...]] = set()

    def offer(self, change: Change, model: Model, transfer: Transfer | None) -> str | None:
        """Each is offered to one item only, so that equal items find one each."""
        item = change.item
        if model.is_medium:
            title = item.attributes.get("title") or media.filename_of(change)
            names, values = ["title"], {"title": title}
        else:
            texts = (n for n, shape in model.fields.items() if shape.key and shape.kind in _TEXTS)
            names, values = [name for name in texts if name in item.attributes], item.attributes
        self._list(model, names)
        mark = fingerprint([model.kind, names, mark_of(values, names)])
        query = "SELECT rowid, id, facts FROM twins WHERE mark = ? AND coalesce(taker, ?2) = ?2"
        for row, id, facts in self._spool.execute(f"{query} ORDER BY position", [mark, item.id]):
            if _fits(change, model, Item.from_record(loads(facts)), transfer):
                self._spool.execute("UPDATE twins SET taker = ? WHERE rowid = ?", [item.id, row])
                return str(id)
        return None

    def close(self) -> None:
        self._spool.close()

    def _list(self, model: Model, names: list[str]) -> None:
        if (model.kind, *names) in self._listed:
            return
        for position, held in enumerate(self._scan(model.kind)):
            if isinstance(held, Item):
                mark = fingerprint([model.kind, names, mark_of(held.attributes, names)])
                row = mark, position, held.id, dumps(held.record())
                self._spool.execute("REPLACE INTO twins VALUES (?, ?, ?, ?, NULL)", row)
        self._listed.add((model.kind, *names))


def _fits(change: Change, model: Model, held: Item, transfer: Transfer | None) -> bool:
    if not model.is_medium:
        keys = ((name, to) for name, to in change.item.references if name in model.keys)
        return all((name, change.links.get(to)) in held.references for name, to in keys)
    if held.approval_status == PRIVATE and not access.is_private_medium(change, transfer):
        return False
    # A locked file cannot be compared.
    return not is_locked(held) and media.has_name(held, change)
