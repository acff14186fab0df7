"""Drive the adapter as the engine does, and look at databases without it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

import networkx as nx

from connectors import values
from connectors.adapters.database import DatabaseAdapter
from connectors.description import Description, Store
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Change, Transfer, Written


@dataclass
class Db:
    url: str

    @property
    def is_sqlite(self):
        return self.url.startswith("sqlite")

    def connect(self):
        if self.is_sqlite:
            return sqlite3.connect(self.url.removeprefix("sqlite:///"), isolation_level=None)
        import psycopg

        return psycopg.connect(self.url, autocommit=True)

    def run(self, script):
        with closing(self.connect()) as connection:
            (connection.executescript if self.is_sqlite else connection.execute)(script)
        return self

    def rows(self, sql):
        with closing(self.connect()) as connection:
            return connection.execute(sql).fetchall()

    def source(self, tag="", **settings):
        return DatabaseAdapter(DatabaseAdapter.Settings.read({"url": self.url, **settings}), tag)

    def target(self, description, tag="", **settings):
        # Through the codec, as an archive passes it on.
        description = Description.from_record(values.loads(values.dumps(description.record())))
        transfer = Transfer("1", datetime.now(UTC), description, Store("source"))
        cleaned = DatabaseAdapter.Settings.read({"url": self.url, **settings})
        return DatabaseAdapter(cleaned, tag, transfer=transfer)


def scan(source):
    """All items in full, by id."""
    items = [Item.from_record(values.loads(values.dumps(i.record()))) for i in source.scan()]
    rest = [item for item in items if not item.whole]
    full = dict(zip([item.id for item in rest], source.read(rest) if rest else [], strict=True))
    assert len({item.id for item in items}) == len(items)
    return {item.id: full.get(item.id, item) for item in items}


def changes(target, items, links=None):
    made = [Change(item, links=links or {}) for item in items]
    for change in made:
        change.target_id = change.links.get(change.item.id) or target.place(change)
    found = target.find([change.target_id for change in made if change.target_id])
    for change in made:
        change.existing = found.get(change.target_id)
    return made


def copy(source, database, tag="", **settings):
    """Write all that `source` holds in dependency order. Gives each item's last outcome."""
    with source:
        description, items = source.describe(), scan(source)
    strong = {kind.name for kind in description.reference_types if kind.strong}
    optional = {kind.name for kind in description.reference_types if kind.weak_on_cycle}
    cycles = _units(items, lambda item, kind, to: kind in strong).graph["mapping"]
    units = _units(
        items,
        lambda item, kind, to: (
            kind in strong - optional or (kind in strong and cycles[item.id] != cycles[to])
        ),
    )
    outcomes, links = {}, {}

    def send(write, ids):
        for id, outcome in zip(
            ids, write(changes(target, map(items.get, ids), links)), strict=True
        ):
            outcomes[id] = outcome
            if isinstance(outcome, Written):
                links[id] = outcome.id

    with database.target(description, tag, **settings) as target:
        target.check()
        target.review()
        target.begin()
        for level in nx.topological_generations(units):
            groups = [list(units.nodes[unit]["members"]) for unit in level]
            singles = {group[0] for group in groups if len(group) == 1}
            send(target.write, [id for id in items if id in singles])
            for group in groups:
                if len(group) > 1:
                    send(target.write_cycle, group)
        late = [id for id in links if any(r.to in links for r in outcomes[id].unresolved)]
        send(target.write, late)
        assert target.commit() == {}
    written = {o.id: o.digest for o in outcomes.values() if isinstance(o, Written)}
    with database.target(description, tag, **settings) as target:
        assert target.digest(list(written)) == written
    return outcomes


def _units(items, needs):
    graph = nx.DiGraph()
    graph.add_nodes_from(items)
    graph.add_edges_from(
        (to, item.id)
        for item in items.values()
        for kind, to in item.references
        if to in items and needs(item, kind, to)
    )
    return nx.condensation(graph)


def troubles(outcomes):
    """The message for each item that failed or was altered."""
    return {
        id: str(outcome) if isinstance(outcome, ItemError) else " ".join(outcome.altered)
        for id, outcome in outcomes.items()
        if isinstance(outcome, ItemError) or outcome.altered
    }
