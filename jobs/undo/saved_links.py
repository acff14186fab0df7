"""Links with all that hangs on them, taken out of the database and put back."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from django.db.models import Model

from connectors import sql
from connectors.models.catalog import BLOCK
from jobs.models import AwaitedReference, Hold, Job, Link, Pair
from jobs.run.links import Links, LinkState

_FIELDS = [field.name for field in fields(LinkState)]


@dataclass(slots=True)
class SavedLink:
    link: LinkState
    # The jobs that hold it, and the keys of the items that it waits for.
    holders: list[int]
    awaited: list[str]

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, text: str) -> Self:
        record = json.loads(text)
        return cls(**record | {"link": LinkState(**record["link"])})

    def but(self, **changes: Any) -> Self:
        return replace(self, link=replace(self.link, **changes))


def by_id(ids: Iterable[int]) -> list[LinkState]:
    return [LinkState(*row) for row in sql.fetch(Link, _FIELDS, "id", ids)]


def at(places: Collection[str], pairs: Iterable[Pair]) -> list[LinkState]:
    rows = (sql.fetch(Link, _FIELDS, "place", places, pair=pair.pk) for pair in pairs)
    return [LinkState(*row) for each in rows for row in each]


def take(links: Collection[LinkState]) -> list[SavedLink]:
    holders, awaited = _by_link(Hold, "job", links), _by_link(AwaitedReference, "to_key", links)
    return [SavedLink(link, holders[link.id], awaited[link.id]) for link in links]


def put_back(saved: Collection[SavedLink], job_id: int) -> None:
    """Each takes its place over. Holds of other jobs than this one are only ever added."""
    by_pair = defaultdict(list)
    for each in saved:
        by_pair[each.link.id // BLOCK].append(each)
    jobs = set(Job.objects.values_list("pk", flat=True)) if saved else set()
    for pair in Pair.objects.filter(pk__in=by_pair):
        for chunk in sql.chunked(by_pair[pair.pk]):
            ids = [each.link.id for each in chunk]
            Links(pair).store([each.link for each in chunk])
            Hold.objects.filter(link__in=ids, job=job_id).delete()
            held = {(e.link.id, job) for e in chunk for job in e.holders if job in jobs}
            held.difference_update(sql.fetch(Hold, ("link", "job"), "link", ids))
            sql.insert(Hold, ("link", "job"), list(held))
            AwaitedReference.objects.filter(link__in=ids).delete()
            awaited = [(each.link.id, key) for each in chunk for key in each.awaited]
            sql.insert(AwaitedReference, ("link", "to_key"), awaited)


def _by_link(model: type[Model], field: str, links: Iterable[LinkState]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for link, value in sql.fetch(model, ("link", field), "link", (link.id for link in links)):
        found[link].append(value)
    return found
