"""Find what a creation made when its reply was lost, with no marker on the site.

A clue has the type's highest number before the write, and hashes of what was sent. WordPress may
alter a value, so one of several hashes may fail, and they are made of bare letters.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from connectors.adapters.wordpress.differences import bare_name, letters
from connectors.adapters.wordpress.drafts import Draft, numbers_of
from connectors.adapters.wordpress.gates import Find, Gates, post_of
from connectors.adapters.wordpress.listing import PAGE_SIZE
from connectors.adapters.wordpress.searching import Search, folded
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.vocabulary import item_id
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.values import Value, fingerprint

# WordPress stores these with the item itself, and as they are sent.
_FIRM = ("date", "post", "menu", "object")
_LOOSE = ("title", "name", "login", "slug", "filename", "content", "url", "author_name")
# Only to choose among items that are alike.
_FINE = ("slug", "content", "filename", "menu_order", "parent", "author_email")
_PAUSE = 0.5

Marks = dict[str, str]


@dataclass
class Clue:
    type: str
    after: int
    firm: Marks
    loose: Marks
    fine: Marks
    # By post, the fields that the write lifts for a moment.
    bars: dict[str, list[str]]
    # How many items of the same write have just these marks.
    alike: int = 1

    def misses(self, marks: Sequence[Marks]) -> int | None:
        """How many marks an item lacks. None if the write cannot have made it."""
        own = self.firm, self.loose, self.fine
        firm, loose, fine = (
            sum(held.get(name) != mark for name, mark in wanted.items())
            for wanted, held in zip(own, marks, strict=True)
        )
        spare = len(self.firm) + len(self.loose) > 2 and len(self.loose) > 1
        return None if firm or loose > spare else loose * len(_FINE) + fine


class Tracker:
    def __init__(self, site: Site, find: Find, gates: Gates, quiet: float) -> None:
        self._site, self._find, self._gates, self._quiet = site, find, gates, quiet

    def clues(self, drafts: Sequence[Draft | ItemError]) -> list[str]:
        """Nothing is sent for an item without a draft, so its clue is empty."""
        sound = [draft for draft in drafts if isinstance(draft, Draft)]
        types = {draft.kind.type for draft in sound}
        highest = {type: self._search(type).highest() for type in types}
        bars = self._gates.bars(map(post_of, sound))
        clues = []
        for draft in sound:
            type, post = draft.kind.type, post_of(draft)
            own = {post: bars[post]} if post in bars else {}
            clues.append(Clue(type, highest[type], *_marks(draft.values | draft.numbers), own))
        counts = Counter(map(repr, clues))
        texts = (json.dumps(asdict(clue) | {"alike": counts[repr(clue)]}) for clue in clues)
        return [next(texts) if isinstance(draft, Draft) else "" for draft in drafts]

    def recognise(self, texts: Sequence[str]) -> list[list[Item]]:
        clues = [Clue(**json.loads(text)) for text in texts if text]
        matches, calm = self._matches(clues), 0.0
        # The request may still be running. Even with all its items there, it may be filling in.
        while clues and calm < (
            min(_PAUSE, self._quiet) if _all_made(clues, matches) else self._quiet
        ):
            time.sleep(_PAUSE)
            before, matches = matches, self._matches(clues)
            calm = calm + _PAUSE if matches == before else 0
        shared_out = iter(_share_out(matches))
        return [next(shared_out) if text else [] for text in texts]

    def mend(self, texts: Sequence[str]) -> None:
        clues = (json.loads(text) for text in texts if text)
        self._gates.close({id: bars for clue in clues for id, bars in clue["bars"].items()})

    def _search(self, type: str) -> Search:
        return Search(self._site, self._site.kinds[type], trash=True)

    def _matches(self, clues: Sequence[Clue]) -> list[list[tuple[int, Item]]]:
        """For each clue the items that it may have made, each after its count of misses."""
        matches: list[list[tuple[int, Item]]] = [[] for _ in clues]
        by_type = defaultdict(list)
        for clue, found in zip(clues, matches, strict=True):
            by_type[clue.type].append((clue, found))
        for type, pairs in by_type.items():
            for number, item in self._newer(type, min(clue.after for clue, _ in pairs)):
                held = {name: numbers_of(item, name) for name, _ in item.references}
                marks = _marks(item.attributes | held)
                for clue, found in pairs:
                    if number > clue.after and (misses := clue.misses(marks)) is not None:
                        found.append((misses, item))
        return matches

    def _newer(self, type: str, after: int) -> Iterator[tuple[int, Item]]:
        numbers = self._search(type).above(after)
        for start in range(0, len(numbers), PAGE_SIZE):
            ids = {item_id(type, number): number for number in numbers[start : start + PAGE_SIZE]}
            for id, item in self._find(list(ids)).items():
                if isinstance(item, ItemError):
                    raise Retry(f"{id} may be what Motion made, and cannot be read. {item}")
                yield ids[id], item


def _marks(values: Mapping[str, Value]) -> tuple[Marks, Marks, Marks]:
    def hashed(names: Sequence[str], loosely: bool = False) -> Marks:
        given = {name: str(values[name]) for name in names if values.get(name)}
        return {n: fingerprint(_reduced(n, text, loosely))[:12] for n, text in given.items()}

    return hashed(_FIRM), hashed(_LOOSE, loosely=True), hashed(_FINE)


def _reduced(name: str, text: str, loosely: bool) -> str:
    if name in ("slug", "filename"):
        return bare_name(text) if loosely else folded(text)
    return letters(text) if loosely else text


def _all_made(clues: Sequence[Clue], matches: Sequence[list[tuple[int, Item]]]) -> bool:
    pairs = zip(clues, matches, strict=True)
    return all(sum(not misses for misses, _ in found) >= clue.alike for clue, found in pairs)


def _share_out(matches: Sequence[list[tuple[int, Item]]]) -> list[list[Item]]:
    """No clue gets an item that fits another clue better."""
    best: dict[str, int] = {}
    for found in matches:
        for misses, item in found:
            best[item.id] = min(misses, best.get(item.id, misses))
    ranked = (sorted(found, key=lambda match: match[0]) for found in matches)
    return [[item for misses, item in found if misses == best[item.id]] for found in ranked]
