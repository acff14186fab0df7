"""A job's redirect map, from the old site's URLs to the new one's. It only reads the target."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, Self

from django.utils import timezone

from connectors.adapter import Target
from connectors.description import Store
from connectors.errors import ItemError, Refused, refusing
from connectors.item import Unseen
from connectors.mentions.addresses import ID, PAGE, page_of
from connectors.mentions.website import without_mentions
from connectors.spool import open_spool
from connectors.text import escape, unescape
from connectors.writing import Transfer
from jobs.linking.destinations import Destination, Omission, destinations
from jobs.linking.holding import pair_of
from jobs.linking.roots import OldSite, parse_root, roots_of
from jobs.linking.rules import Rule
from jobs.linking.urls import Url
from jobs.models import Job
from jobs.run import binding
from jobs.run.context import open_target

_SCHEMA = """
    CREATE TABLE redirect (key TEXT UNIQUE, place, query, old, new, id, omission, exact DEFAULT 0);
    CREATE TABLE live (key TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE parameter (place, name, PRIMARY KEY (place, name)) WITHOUT ROWID;
"""
_INTO = "INTO redirect VALUES (?, ?, ?, ?, ?, ?, ?, 0)"


class Omitted(NamedTuple):
    url: str
    id: str
    reason: str


class RedirectMap:
    """It is complete once made, and waits on disk until it is closed."""

    def __init__(
        self, job: Job, *, root: str = "", private: bool = False, old_ids: bool = False
    ) -> None:
        """`root` is the new site's final one. With `old_ids`, a query such as `?p=14` on a domain
        that the new site takes over means the old site's item."""
        self.job, self._pair = job, pair_of(job)
        final, description = parse_root(root) if root else None, self._pair.catalog.description
        self._old = OldSite(job.source, description.sites)
        # Of the old URLs that have a redirect, and of the new ones.
        self._old_servers: set[str] = set()
        self._new_servers: set[str] = set()
        self._spool = open_spool(_SCHEMA)
        transfer = Transfer("0", timezone.now(), without_mentions(description), Store(""))
        connector = self._pair.target
        with (
            refusing(ItemError, "Try again later."),
            open_target(connector, job.target_tag, job, transfer) as target,
        ):
            target.check()
            binding.check_target(self._pair, job, store := target.store())
            described = [] if store.path else target.describe().sites
            self._present_root = roots_of(connector, described)[0]
            self.root = final or self._present_root
            for destination in destinations(job, self._pair, target, private=private):
                self._add(destination)
            self.takes_over = bool(self._old_servers & {self.root.server, *self._new_servers})
            if self.takes_over:
                self._note_live_urls(target)
                self._yield_to_live_urls(old_ids)
        # Or else the rule for `/` would pass a `/?p=14` that has no rule on to a stranger's 14.
        self._spool.execute(
            "UPDATE redirect SET exact = 1 WHERE query = '' AND place IN "
            "(SELECT place FROM redirect WHERE query != '' UNION SELECT place FROM parameter)"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    def __len__(self) -> int:
        return self._spool.execute("SELECT COUNT(*) FROM redirect WHERE omission = ''").fetchone()[
            0
        ]

    def __iter__(self) -> Iterator[Rule]:
        """The first that matches counts, so on each path the longest query comes first."""
        rows = self._spool.execute(
            "SELECT old, new, exact FROM redirect WHERE omission = '' "
            "ORDER BY place, length(query) DESC, query"
        )
        return (Rule(Url.parse(old), Url.parse(new), bool(exact)) for old, new, exact in rows)

    def omitted(self) -> Iterator[Omitted]:
        rows = self._spool.execute(
            "SELECT old, id, omission FROM redirect WHERE omission != '' ORDER BY omission, old"
        )
        return (Omitted(*map(unescape, row)) for row in rows)

    def remarks(self) -> list[str]:
        """They hold no text of the user's but URLs as `Url` spells them."""
        hosts = ", ".join(sorted(self._old_servers)) or self._old.root.server
        lines = [f"Redirects from {hosts} to {self.root}: {len(self):,}."]
        if not self.takes_over:
            lines.append(
                "If the new site is to take over the old domain, or to move again, give its "
                "final address (--root)."
            )
        counts = dict(self._spool.execute("SELECT omission, COUNT(*) FROM redirect GROUP BY 1"))
        return lines + [f"Left out, {o}: {counts[o]:,}. {o.label}" for o in Omission if o in counts]

    def _add(self, destination: Destination) -> None:
        id, role, address, to, omission = destination
        try:
            old, new = Url.parse(address), self._final(to) if to else None
        except ValueError:
            self._omit(address, id, Omission.UNUSABLE)
            return
        if old.fragment or not self._old.owns(old, role):
            self._omit(address, id, Omission.FRAGMENT if old.fragment else Omission.FOREIGN)
            return
        self._store("REPLACE", old, new, id, omission)
        for former in self._old.on_former_domains(old) if new else ():
            # An item that has this very URL comes first.
            self._store("IGNORE", former, new, id, omission)

    def _final(self, address: str) -> Url:
        return Url.parse(address).moved(self._present_root, self.root)

    def _omit(self, address: str, id: str, omission: str) -> None:
        row = (None, None, "", escape(address), "", escape(id), str(omission))
        self._spool.execute(f"INSERT {_INTO}", row)

    def _store(self, on_conflict: str, old: Url, new: Url | None, id: str, omission: str) -> None:
        if new and old.key == new.key:
            omission = Omission.SAME
        elif new and not Rule(old, new).fits:
            omission = Omission.UNUSABLE
        if new:
            self._old_servers.add(old.server)
            self._new_servers.add(new.server)
        row = (old.key, old.place, old.query, str(old), str(new or ""), escape(id), str(omission))
        self._spool.execute(f"INSERT OR {on_conflict} {_INTO}", row)

    def _note_live_urls(self, target: Target) -> None:
        """Of all that the new site holds, whoever put it there."""
        website, note = self._pair.target.site, self._spool.execute
        note("INSERT INTO live VALUES (?)", [self.root.key])
        for item in target.scan():
            if isinstance(item, Unseen):
                raise Refused(f"A rule could hide a page that Motion cannot see. {item.reason}")
            addresses = website.addresses_of(item)
            for address in (address for address, role in addresses.items() if role != ID):
                with suppress(ValueError):
                    url = self._final(address)
                    for name, *_ in url.parameters:
                        note("INSERT OR IGNORE INTO parameter VALUES (?, ?)", (url.place, name))
                    if not url.query or address == page_of(addresses) or addresses[address] != PAGE:
                        note("INSERT OR IGNORE INTO live VALUES (?)", [url.key])

    def _yield_to_live_urls(self, old_ids: bool) -> None:
        """Each new URL is live and so has no rule. There is thus no loop, and no chain either."""
        execute = self._spool.execute
        execute(
            "UPDATE redirect SET omission = ? WHERE omission = '' AND key IN live",
            [Omission.TAKEN.value],
        )
        # An id that is free today is given out tomorrow.
        change = "exact = 1" if old_ids else f"omission = '{Omission.NUMBERED}'"
        for key, old in execute(
            "SELECT key, old FROM redirect WHERE omission = '' AND query != ''"
        ):
            url = Url.parse(old)
            used = execute("SELECT name FROM parameter WHERE place = ?", [url.place])
            if {name for name, *_ in url.parameters}.intersection(chain.from_iterable(used)):
                execute(f"UPDATE redirect SET {change} WHERE key = ?", [key])
