"""Find what a creation made, when its reply was lost. Nothing is marked for it in Wagtail."""

import json
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from connectors.adapters.wagtail import media
from connectors.adapters.wagtail.items import Items, parent_of
from connectors.adapters.wagtail.schema import DOCUMENT, IMAGE, PAGE, path_of
from connectors.adapters.wagtail.writer import Write
from connectors.errors import ItemError
from connectors.item import Item
from connectors.values import Value, fingerprint

# For how many seconds nothing new must appear, before a request counts as having made nothing.
QUIET = 5
_MOST_WAITS = 24


def clues(items: Items, writes: Sequence[Write | None]) -> list[str]:
    """A write that is None will fail before it sends anything."""
    highest: dict[str, int] = {}
    made = [_clue(write) if write else {} for write in writes]
    repeated = Counter(clue.get("mark") for clue in made)
    for clue, write in zip(made, writes, strict=True):
        if write is None:
            continue
        kinds = [write.model.kind]
        if write.model.is_medium:
            kinds = [kind for kind in (IMAGE, DOCUMENT) if kind in items.schema.kinds]
            if repeated[clue["mark"]] > 1:
                # No update could swap the files of two that are taken for each other.
                with suppress(ItemError):
                    clue["file"] = media.file_of(write.change.item).checksum()
        for kind in set(kinds) - highest.keys():
            highest[kind] = items.api.highest(path_of(kind))
        clue["after"] = {kind: highest[kind] for kind in kinds}
    return list(map(json.dumps, made))


def recognise(items: Items, texts: Sequence[str]) -> list[list[Item]]:
    clues = list(map(json.loads, texts))
    after: dict[str, int] = {}
    for clue in clues:
        for kind, number in clue.get("after", {}).items():
            after[kind] = min(number, after.get(kind, number))
    new: dict[str, list[tuple[int, Item]]] = {kind: [] for kind in after}
    for waits in range(_MOST_WAITS):
        before = sum(map(len, new.values()))
        for kind in after:
            rows = {row["id"]: row for row in items.api.newer(path_of(kind), after[kind])}
            fetched = ((n, items.fetch(f"{kind}:{n}", rows[n])) for n in sorted(rows))
            new[kind] += [(number, item) for number, item in fetched if item]
            after[kind] = max(rows, default=after[kind])
        found = [_candidates(items, clue, new) for clue in clues]
        alike = Counter(clue.get("mark") for clue in clues)
        pairs = zip(clues, found, strict=True)
        if all(not clue or len(some) >= alike[clue["mark"]] for clue, some in pairs):
            break
        if waits and before == sum(map(len, new.values())):
            break
        time.sleep(QUIET)
    return found


def _clue(write: Write) -> dict[str, Value]:
    model, values = write.model, write.values
    if model.kind == PAGE:
        names = ["title"]
    else:
        kinds = ("text", "rich")
        names = [n for n, shape in model.fields.items() if n in values and shape.kind in kinds]
        names = ["title"] if model.is_medium else names
    # Its newer draft may or may not have been saved over a draft.
    drafted = {} if write.is_live else write.fitted.draft
    clue: dict[str, Value] = {"names": names, "mark": mark_of(values, names)}
    clue["later"] = mark_of(values | drafted, names)
    if model.kind == PAGE:
        # An original's parent may be about to get a new id.
        parent = write.transfer and f"{PAGE}:{write.parent}"
        clue |= {"type": model.name, "parent": parent, "slug": mark_of(values, ["slug"])}
    return clue


def mark_of(values: Mapping[str, Value], names: Sequence[str]) -> str:
    """Of letters and digits outside tags, which no form alters."""
    texts = (re.sub(r"<[^<>]*>|&#?\w+;|\W", "", str(values.get(name) or "")) for name in names)
    return fingerprint(list(texts))


def _candidates(
    items: Items, clue: Mapping[str, Value], new: Mapping[str, Sequence[tuple[int, Item]]]
) -> list[Item]:
    found = [
        item
        for kind, after in clue.get("after", {}).items()
        for number, item in new[kind]
        if number > after
        and mark_of(item.attributes, clue["names"]) in (clue["mark"], clue["later"])
        and clue.get("type") in (None, item.type)
        and clue.get("parent") in (None, parent_of(item))
        and ("file" not in clue or _has_file(items, item, clue["file"]))
    ]
    return sorted(found, key=lambda item: mark_of(item.attributes, ["slug"]) != clue.get("slug"))


def _has_file(items: Items, item: Item, checksum: str) -> bool:
    content = items.content(item)
    return content is None or content.checksum() == checksum
