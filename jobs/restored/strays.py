"""The target's items that no link accounts for, and that may be newer than the backup."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from connectors import sql, values
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.spool import open_spool
from connectors.text import escape, unescape
from jobs.models import Remnant, SideCreation
from jobs.run.context import Run
from jobs.run.extras import Places, pairs_on_target
from jobs.run.links import Links, LinkState

_SCHEMA = """
    CREATE TABLE stray (number INTEGER PRIMARY KEY, id TEXT, type TEXT, claimed, serial);
    CREATE INDEX stray_by_id ON stray (id);
    CREATE INDEX stray_by_type ON stray (claimed, type);
    CREATE TABLE trait (hash INTEGER, stray INTEGER, PRIMARY KEY (hash, stray)) WITHOUT ROWID;
    CREATE INDEX trait_by_stray ON trait (stray);
"""
_MOST_SHARING, _MOST_LIKELY = 20, 5


class Stray(NamedTuple):
    id: str
    type: str
    # Another item's link names it, but it has changed, and its id may have been given out again.
    claimed: bool


class Strays:
    def __init__(self, run: Run) -> None:
        self.run, self.spool = run, open_spool(_SCHEMA)
        # Part of the target could not be listed.
        self.unseen = False
        # By type, the serial of the newest item that the backup knows.
        self._known: dict[str, int] = {}
        self._pairs = list(pairs_on_target(run))
        self._made = Places(
            *(m.objects.filter(pair__in=self._pairs) for m in (SideCreation, Remnant))
        )
        for chunk in sql.chunked(run.target.scan()):
            items = [each for each in chunk if isinstance(each, Item)]
            self.unseen |= len(items) < len(chunk)
            self._add(items)
            run.scanned(len(items))
        for type, serial in self._known.items():
            self._drop("type = ? AND serial < ? AND NOT claimed", escape(type), serial)
        kinds = self.spool.execute("SELECT DISTINCT type FROM stray WHERE NOT claimed")
        self._types = [type for (type,) in kinds]

    def _add(self, items: Sequence[Item]) -> None:
        target = self.run.target
        target.foresee("fold", ((item.id,) for item in items))
        by_place = {self.run.place_of(item.id): item for item in items}
        intact, claimed = self._linked(by_place)
        for method in ("could_write", "serial"):
            target.foresee(method, ((item,) for p, item in by_place.items() if p not in intact))
        for place, item in by_place.items():
            if place in intact or place in self._made or not target.could_write(item):
                continue
            row = (escape(item.id), escape(item.type), place in claimed, target.serial(item))
            added = self.spool.execute("INSERT INTO stray VALUES (NULL, ?, ?, ?, ?)", row)
            traits = _traits(item, [to for _, to in item.references])
            rows = ((trait, added.lastrowid) for trait in traits)
            self.spool.executemany("INSERT INTO trait VALUES (?, ?)", rows)

    def _linked(self, items: Mapping[str, Item]) -> tuple[set[str], set[str]]:
        """The places that are as their links have them, and those that have changed under the
        link of an item which the source still has."""
        intact, claimed = set(), set()
        for pair in self._pairs:
            changed = {}
            for place, link in Links(pair).at(items).items():
                if link.target_stamp == items[place].stamp:
                    intact.add(place)
                    self._know(items[place], link)
                elif link.target_stamp:
                    changed[link.id - pair.link_offset] = place
            states = sql.fetch(CatalogItem, ("id", "state"), "id", changed)
            claimed |= {changed[pk] for pk, state in states if state != CatalogItem.State.DELETED}
        return intact, claimed

    def _know(self, item: Item, link: LinkState) -> None:
        older = link.created and 0 < link.execution_id <= self.run.pair.trusted_until
        if older and (serial := self.run.target.serial(item)) is not None:
            self._known[item.type] = max(serial, self._known.get(item.type, serial))

    def likely(self, item: Item, links: Mapping[str, str]) -> dict[Stray, float]:
        """Those that share most of a source item's rare values, the highest score first."""
        scores: dict[int, float] = defaultdict(float)
        for trait in _traits(item, [links[to] for _, to in item.references if to in links]):
            query = "SELECT stray FROM trait WHERE hash = ? LIMIT ?"
            sharing = self.spool.execute(query, (trait, _MOST_SHARING)).fetchall()
            for (number,) in sharing:
                scores[number] += 1 / len(sharing)
        best = sorted(scores, key=lambda number: (-scores[number], number))[:_MOST_LIKELY]
        return {stray: scores[n] for n in best for stray in self._select("number = ?", n)}

    def oldest(self) -> list[Stray]:
        """One of each type."""
        where = "claimed = 0 AND type = ? LIMIT 1"
        return [stray for type in self._types for stray in self._select(where, type)]

    def unclaimed(self) -> Iterator[Stray]:
        return self._select("claimed = 0")

    def take(self, id: str) -> None:
        self._drop("id = ?", escape(id))

    def close(self) -> None:
        self.spool.close()

    def _select(self, where: str, *parameters: object) -> Iterator[Stray]:
        rows = self.spool.execute(f"SELECT id, type, claimed FROM stray WHERE {where}", parameters)
        return (Stray(unescape(id), unescape(type), claimed) for id, type, claimed in rows)

    def _drop(self, where: str, *parameters: object) -> None:
        numbers = f"SELECT number FROM stray WHERE {where}"
        self.spool.execute(f"DELETE FROM trait WHERE stray IN ({numbers})", parameters)
        self.spool.execute(f"DELETE FROM stray WHERE {where}", parameters)


def _traits(item: Item, referred: Iterable[str]) -> set[int]:
    """Without the attributes' names, which the two sides may spell differently."""
    ids = sorted(set(referred))
    held = [item.name, *(value for value in item.attributes.values() if value is not None), *ids]
    return {hash(values.dumps(value)) for value in (*held, *([ids] if ids else ()))}
