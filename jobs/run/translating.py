"""Spell the mentions in a batch's bodies as the target does, and tell of those that cannot be."""

from collections.abc import Collection, Mapping, Sequence

from connectors import addressing
from connectors.addressing import Named
from connectors.errors import ItemError
from connectors.item import HIDDEN, Item
from connectors.mentioning import is_embedding
from connectors.mentions import addresses
from connectors.mentions.addresses import Site
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import NO_ID, URL, Mention
from connectors.mentions.translation import Referent, Translation
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row
from jobs.run.unresolved import Reason, Unresolved


class Translator:
    def __init__(self, run: Run) -> None:
        self.run, self.target = run, run.target
        self.bodies, self.website = Bodies(run.transfer.source), run.execution.source.site
        self.old, self.new = Site(run.description.sites), Site(run.target_sites)

    def translate(self, rows: Sequence[Row]) -> list[Row]:
        """Give each full item's change its translation. Returns the rows that have not failed."""
        found = {row.pk: self._mentions(row.item) for row in rows}
        bases = {row.pk: addresses.page_of(self.website.addresses_of(row.source)) for row in rows}
        candidates = {
            (pk, mention): self.old.candidates(mention, bases[pk])
            for pk, mentions in found.items()
            for mention in mentions
        }
        named = addressing.resolve(self.run.execution.catalog_id, candidates)
        links = Links(self.run.pair, self.run.staged or ())
        living = links.look_up({each.id for each in named.values()})
        # The batch knows of more than is stored yet.
        known = rows[0].change.links
        ids = {id: to for id in living if (to := known.get(id) or links.arrived.get(id))}
        there = self.target.find(list(set(ids.values()))) if ids else {}
        arrived = {id: there[to] for id, to in ids.items() if to in there}
        done = []
        for row in rows:
            own = {m: n for m in found[row.pk] if (n := named.get((row.pk, m))) and n.id in living}
            try:
                self._translate(row, found[row.pk], own, arrived, bases[row.pk])
            except ItemError as error:
                row.fail("translate", error)
            else:
                done.append(row)
        return done

    def _mentions(self, item: Item) -> dict[Mention, str]:
        """Each with an attribute that holds it. On a target that is no website, URLs stay."""
        found = self.bodies.find(item)
        return {mention: name for name, mention in found if self.new.root or mention.kind != URL}

    def _translate(
        self,
        row: Row,
        mentions: Mapping[Mention, str],
        named: Mapping[Mention, Named],
        arrived: Mapping[str, Item | ItemError],
        base: str,
    ) -> None:
        referents, spellings, unresolved = {}, {}, []
        for mention, attribute in mentions.items():
            name = named.get(mention)
            if name is None:
                spelling, reason = self._without_item(mention, base)
            elif isinstance(item := arrived.get(name.id), ItemError):
                raise ItemError(f"It mentions {name.id}, which cannot be read. {item}")
            elif item is None:
                spelling, reason = None if mention.kind == URL else NO_ID, Reason.WAITING
            else:
                item.addresses = self.run.target_addresses(item)
                referents[mention] = Referent(item, name.role, name.rest)
                spelling = referents[mention].spell(mention, self.new)
                reason = None if spelling else Reason.NO_URL
            if spelling and spelling != mention.value:
                spellings[mention] = spelling
            if reason:
                text = mention.value if mention.kind == URL else f"{mention.kind} {mention.value}"
                text = HIDDEN if attribute.casefold() in self._hidden(row) else text
                needed = bool(name and is_embedding(mention, name.role))
                to = name.id if name else ""
                unresolved.append(Unresolved(attribute, text, reason, to, needed))
        row.unresolved = list(dict.fromkeys(unresolved))
        row.change.translation = Translation(self.bodies, referents, spellings)
        if not self.target.capabilities.converts_bodies:
            row.change.item = row.change.translation.rewrite(row.item)

    def _hidden(self, row: Row) -> Collection[str]:
        return {*self.run.sensitive.names(row.source.type), *map(str.casefold, row.hidden)}

    def _without_item(self, mention: Mention, base: str) -> tuple[str | None, Reason | None]:
        if mention.kind != URL:
            return NO_ID, Reason.UNKNOWN
        path = self.old.below_root(mention.value, base)
        if path is None or mention.value.startswith("?"):
            return None, None
        if not mention.value.lower().startswith(("/", "http:", "https:")):
            # It goes by the page that holds it, and may be no link at all.
            return None, Reason.UNKNOWN
        moved = addresses.in_style_of(mention.value, self.new.root + path, self.new)
        if not path.partition("#")[0]:
            return moved, None
        return (moved, Reason.REBASED) if self.target.serves(path) else (None, Reason.UNKNOWN)
