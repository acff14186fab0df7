"""An id of its own for each entry, which the next export of the site gives it again."""

from itertools import groupby

from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU_ITEM, item_id
from connectors.adapters.wxr.entries import Entries, Entry
from connectors.adapters.wxr.outline import Outline
from connectors.findings import Findings

# Where posts share a number, an id in a body most often means a medium, and never a menu item.
# The file's own order counts only among items that nothing else tells apart.
_ORDER = f"family, number, kind <> '{MEDIUM}', kind = '{MENU_ITEM}', kind, age, mark, rowid"


def give_ids(entries: Entries, outline: Outline, findings: Findings) -> None:
    """The oldest of a type and number is `post:7`, a later one `post:7~mark`, and one without a
    number `post:~mark`. A term or an author is `category:~news`, since an export of a part of
    the site names it without its number."""
    # SQLite sorts all rows before it gives the first, so updates do not disturb the reading.
    in_order = entries.where(f"1 ORDER BY {_ORDER}")
    for (family, number), sharing in groupby(in_order, lambda e: (e.family, e.number)):
        kinds: set[str] = set()
        for entry in sharing:
            type = outline.type_of(family, entry.kind)
            id = item_id(type, number)
            if family in ("term", "user") and _is_named(entries, entry):
                id = _spare(entries, item_id(type, f"~{entry.mark}"))
            elif not number or entry.kind in kinds:
                id = _spare(entries, f"{id}~{entry.mark}")
            # Terms and authors often have no number, and old sites share one among taxonomies.
            if not number and family in ("post", "comment"):
                findings.add("Without an id in the export, so given one", id)
            elif number and kinds and (family == "post" or entry.kind in kinds):
                findings.add("Repeated ids, each kept as an item of its own", id)
            entries.database.execute(
                "UPDATE entries SET id = ?, is_first = ? WHERE rowid = ?",
                [id, bool(number) and not kinds, entry.row],
            )
            kinds.add(entry.kind)


def _is_named(entries: Entries, entry: Entry) -> bool:
    """Whether it is the one that posts mean by its slug or login."""
    first = entries.keyed(entry.family, entry.kind, entry.key)
    return first is not None and first.row == entry.row


def _spare(entries: Entries, id: str) -> str:
    if not entries.get(id):
        return id
    # The range holds the ids that start with this one and a tilde.
    query = "SELECT count(*) FROM entries WHERE id > ? AND id < ? AND id <> ''"
    [(others,)] = entries.database.execute(query, [f"{id}~", f"{id}\x7f"])
    return f"{id}~{others + 2}"
