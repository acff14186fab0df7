"""Create exactly once on a target that chooses ids and shows each write at once.

A clue is stored before the write and dropped with its result. One that is left over leads to the
item, or shows that there is none.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Value

from connectors import sql
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.text import escape, unescape
from jobs.models import Clue, Execution, Hold, JobItem, Link
from jobs.run import readdressing
from jobs.run.context import Run
from jobs.run.extras import pairs_on_target
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row

_FIELDS = ("id", "pair", "text", "revision", "source_stamp", "job", "execution_id", "followed")
Stored = tuple[object, ...]


def make(run: Run, rows: Sequence[Row]) -> list[Stored]:
    texts = run.target.clues([row.change for row in rows]) if rows else []
    if rows:
        run.creating = [(row.pk, escape(text)) for row, text in zip(rows, texts, strict=True)]
    pair, execution = run.pair, run.execution
    return [
        (
            *(row.catalog_item + pair.link_offset, pair.pk, escape(text)),
            *(row.revision, row.item.stamp, execution.job_id, execution.pk, False),
        )
        for row, text in zip(rows, texts, strict=True)
    ]


def store(clues: Sequence[Stored]) -> None:
    sql.insert(Clue, _FIELDS, clues, replace=True)


def drop(ids: Iterable[int]) -> None:
    for chunk in sql.chunked(ids):
        Clue.objects.filter(pk__in=chunk).delete()


def follow(run: Run, lease: Lease) -> None:
    """Link what unrecorded writes have made. Nobody else is writing to the target."""
    if not (clues := list(run.pair.clues.order_by("pk"))):
        return
    if fresh := [clue for clue in clues if not clue.followed]:
        found = zip(fresh, recognised(run, [clue.text for clue in fresh]), strict=True)
        _link(run, lease, [(clue, item) for clue, item in found if item])
    execution = run.execution
    if execution.type in (*Execution.CHANGING, Execution.Type.UNDO) and not execution.until:
        run.target.mend([unescape(clue.text) for clue in clues])
        with lease.holding():
            drop(clue.pk for clue in clues)


def recognised(run: Run, texts: Sequence[str], but: Iterable[str] = ()) -> list[Item | None]:
    """For each stored clue, the item that its write has made, at no place in `but`. No two get
    the same."""
    candidates = run.target.recognise(list(map(unescape, texts)))
    places = {item.id: run.place_of(item.id) for items in candidates for item in items}
    # Another pair's job may have made the like since.
    taken = {place for pair in pairs_on_target(run) for place in Links(pair).at(places.values())}
    taken.update(but)
    found = []
    for items in candidates:
        found.append(item := next((each for each in items if places[each.id] not in taken), None))
        if item:
            taken.add(places[item.id])
    return found


def _link(run: Run, lease: Lease, made: Sequence[tuple[Clue, Item]]) -> None:
    digests = run.target.digest([item.id for _, item in made]) if made else {}
    links, states = Links(run.pair), []
    for clue, item in made:
        if not isinstance(digest := digests.get(item.id, ItemError("It has just gone.")), str):
            raise Retry(f"{item.id}, which Motion has made, cannot be read. {digest}")
        states.append(
            LinkState(
                *(clue.pk, escape(item.id), run.place_of(item.id), True),
                *(clue.revision, clue.source_stamp, item.stamp, digest),
                # Its write may have had further steps, and what it left out is not known.
                stale=True,
                execution_id=clue.execution_id,
                action=JobItem.Action.CREATE.value,
                addresses=readdressing.fingerprint(item.addresses),
            )
        )
    with sql.flushing(always=True), lease.holding():
        links.store(states)
        links.mark_referrers_of(state.id - links.offset for state in states)
        for job in {clue.job_id for clue, _ in made if clue.job_id}:
            held = [clue.pk for clue, _ in made if clue.job_id == job]
            sql.insert_from(Hold, Link.objects.filter(pk__in=held), link="pk", job=Value(job))
        run.pair.clues.update(followed=True)
