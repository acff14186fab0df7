"""The links of an undo's batch: its intents before it writes, and as they were once it has."""

import json
from collections.abc import Iterable, Sequence

from connectors import sql
from connectors.models.catalog import BLOCK
from connectors.writing import Written
from jobs.models import Job, Link, Original, Remnant, Reversal, SideCreation
from jobs.run import links as stored_links
from jobs.run.context import Run
from jobs.undo import saved_links
from jobs.undo.checking import undone_by
from jobs.undo.deciding import Decider, Place
from jobs.undo.saved_links import SavedLink


class Relinker:
    """Its methods need a transaction."""

    def __init__(self, run: Run, decider: Decider) -> None:
        self.undone = undone_by(run.execution)
        places = decider.places.values()
        now = decider.links | {link.id: link for place in places for link in place.links}
        self.now = {each.link.id: each for each in saved_links.take(now.values())}

    def intend(self, places: Sequence[Place], vacated: Sequence[Place]) -> None:
        """Should the job run after a crash, it takes whatever it finds there for its own."""
        stored_links.mark_leaving(self._own([*places, *vacated]))
        self._put_back(
            each.but(
                target_stamp=place.existing.stamp if place.existing else "",
                digest=place.original.digest,
                digest_before=(place.digest or place.left.digest) if place.existing else "",
                intended=True,
            )
            for place in places
            for each in self._earlier(place)
            if place.original and _vouches(each, place.original)
        )
        for chunk in sql.chunked(place.left.pk for place in vacated):
            Reversal.objects.filter(pk__in=chunk).update(expected=False)

    def withdraw(self, places: Sequence[Place]) -> None:
        """Their intents came to nothing."""
        ids = {each.link.id for place in places for each in self._earlier(place)}
        self._forget(ids)
        ids.update(link.id for place in places for link in place.links)
        self._put_back(self.now[pk] for pk in ids if pk in self.now)

    def settle(self, outcomes: Sequence[tuple[Place, Written | None]]) -> None:
        """These places are as they were. Each comes with what it holds now, if anything."""
        places = [place for place, _ in outcomes]
        names = {place.left.place for place in places}
        # A link of these may have gone back to another place meanwhile.
        own = saved_links.by_id(self._own(places))
        self._forget(e.id for e in own if e.execution_id == self.undone.pk and e.place in names)
        self._put_back(
            _refreshed(each, place.original, held) if place.original else each
            for place, held in outcomes
            if held
            for each in self._earlier(place)
        )
        if pair := self.undone.pair:
            for chunk in sql.chunked(names):
                pair.remnants.filter(place__in=chunk, execution_id=self.undone.pk).delete()
                pair.side_creations.filter(place__in=chunk, execution_id=self.undone.pk).delete()
            for place, held in outcomes:
                if held and place.original and place.original.claims:
                    self._reclaim(place.original, held)

    def _own(self, places: Iterable[Place]) -> list[int]:
        return [e.id for place in places for e in place.links if e.execution_id == self.undone.pk]

    def _earlier(self, place: Place) -> list[SavedLink]:
        """Those that it had before, and those of other jobs that it has had all along."""
        kept = (link for link in place.links if link.execution_id != self.undone.pk)
        earlier = {link.id // BLOCK: self.now[link.id] for link in kept}
        return list((earlier | {e.link.id // BLOCK: e for e in place.former_links}).values())

    def _put_back(self, saved: Iterable[SavedLink]) -> None:
        saved_links.put_back(list(saved), self.undone.job_id)

    def _forget(self, ids: Iterable[int]) -> None:
        for chunk in sql.chunked(ids):
            stored_links.forget(Link.objects.filter(pk__in=chunk))

    def _reclaim(self, original: Original, held: Written) -> None:
        remnant, makers = json.loads(original.claims)
        where = {"pair": self.undone.pair, "place": original.place}
        if remnant:
            if remnant["target_stamp"] == original.stamp:
                remnant["target_stamp"] = held.stamp
            Remnant.objects.filter(**where).delete()
            if Job.objects.filter(pk=remnant["job_id"]).exists():
                Remnant.objects.create(**remnant | {"id": None})
        SideCreation.objects.filter(**where, execution_id__in=makers).delete()
        for maker in makers:
            SideCreation.objects.create(**where, target_id=original.target_id, execution_id=maker)


def _vouches(saved: SavedLink, original: Original) -> bool:
    """Whether the original is what the link had written, and no person's edit of that."""
    link = saved.link
    by_stamp = link.target_stamp == original.stamp and not link.intended
    return by_stamp or (bool(link.digest) and link.digest == original.digest)


def _refreshed(saved: SavedLink, original: Original, held: Written) -> SavedLink:
    """With the stamp that the item has now, so that the restore is not taken for an edit."""
    if _vouches(saved, original):
        digest = saved.link.digest if held.stamp == original.stamp else held.digest
        return saved.but(target_stamp=held.stamp, digest=digest, intended=False, digest_before="")
    same = saved.link.target_stamp == original.stamp
    return saved.but(target_stamp=held.stamp) if same else saved
