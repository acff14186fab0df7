"""The links in a job's items that could not be put in the target's terms, as they now stand."""

import shlex
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from audit import exports
from audit.errors import Refused, did_you_mean
from connectors import sql
from connectors.mentions.website import LINKS
from connectors.models import CatalogItem
from connectors.text import unescape
from jobs.linking.holding import held_by, pair_of
from jobs.models import Execution, Job, JobItem, Link, Pair
from jobs.run import unresolved
from jobs.run.unresolved import Reason

EXPORTS = ("csv", "xlsx")
REMEDIES = {
    Reason.WAITING: "If that item has failed, put it right and retry. If the job leaves it out, "
    f"add it to the roots, or follow `{LINKS}`.",
    Reason.UNKNOWN: "Correct or remove the link at the source, and run the job again.",
    Reason.REBASED: "Check that the new site has a page there.",
    Reason.NO_URL: "Link to something else at the source, or give the target's connector "
    "`website: addresses`.",
}


class Line(NamedTuple):
    # Of the item that holds the link.
    id: str
    name: str
    type: str
    target_id: str
    where: str
    link: str
    # The source's id of the item that the link names, if it names one.
    to: str
    reason: str
    why: str
    remedy: str


class Total(NamedTuple):
    reason: str
    links: int
    why: str
    remedy: str


class Report:
    """Its lines are read afresh each time, in flat memory."""

    def __init__(self, pair: Pair, links: QuerySet[Link], reasons: Collection[str] = ()) -> None:
        for name in set(reasons) - set(Reason.values):
            raise Refused(f"Unknown reason {name!r}. {did_you_mean(name, Reason.values)}")
        self.pair, self.reasons = pair, reasons or Reason.values
        self._unfiltered = links.exclude(unresolved="").order_by("pk")
        quoted = (Q(unresolved__contains=f'"{reason}"') for reason in reasons)
        self.links = self._unfiltered.filter(Q(*quoted, _connector=Q.OR))

    @classmethod
    def of_job(cls, job: Job, reasons: Collection[str] = ()) -> Self:
        pair = pair_of(job)
        return cls(pair, held_by(job, Link.objects.filter(pair=pair)), reasons)

    @classmethod
    def of_execution(cls, execution: Execution, reasons: Collection[str] = ()) -> Self:
        """Only for its own items, so that it costs nothing after a sync that found no change."""
        if not (execution.type in Execution.MOVING and (pair := execution.pair)):
            raise Refused(f"{execution} has brought nothing to a target.")
        arrived = execution.items.filter(status__in=JobItem.ARRIVED)
        own = arrived.filter(catalog_item=OuterRef("pk") - pair.link_offset)
        links = Link.objects.filter(Exists(own), pair=pair)
        # By the counts, since PostgreSQL would read all items to find that none has arrived.
        counts = Execution.objects.values_list("counts", flat=True).get(pk=execution.pk)
        return cls(pair, links if counts.keys() & JobItem.ARRIVED else links.none(), reasons)

    @cached_property
    def totals(self) -> list[Total]:
        """For each reason that occurs, chosen or not."""
        texts = self._unfiltered.values_list("unresolved", flat=True).iterator()
        counts = Counter(each.reason for text in texts for each in unresolved.loads(text))
        return [Total(r.value, counts[r], r.label, REMEDIES[r]) for r in Reason if counts[r]]

    def __len__(self) -> int:
        return sum(total.links for total in self.totals if total.reason in self.reasons)

    def __iter__(self) -> Iterator[Line]:
        return self.lines_of(self.links.only("target_id", "unresolved").iterator())

    def lines_of(self, links: Iterable[Link]) -> Iterator[Line]:
        offset, fields = self.pair.link_offset, ("id", "systemid", "name", "objecttypename")
        for chunk in sql.chunked(links):
            rows = sql.fetch(CatalogItem, fields, "id", [link.pk - offset for link in chunk])
            items = {pk + offset: texts for pk, *texts in rows}
            for link in chunk:
                id, name, type, target_id = map(unescape, (*items[link.pk], link.target_id))
                for where, text, reason, to, _ in unresolved.loads(link.unresolved):
                    if reason in self.reasons:
                        why, remedy = Reason(reason).label, REMEDIES[Reason(reason)]
                        yield Line(id, name, type, target_id, where, text, to, reason, why, remedy)

    def download(self, name: str, format: str) -> StreamingHttpResponse:
        if format not in EXPORTS:
            raise Refused(f"Unknown export {format!r}. {did_you_mean(format, EXPORTS)}")
        name = f"links-{slugify(name)[:80]}.{format}"
        if format == "xlsx":
            file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
            exports.write_workbook(file, Line._fields, self)
            file.seek(0)
            return FileResponse(file, as_attachment=True, filename=name)
        return StreamingHttpResponse(
            exports.with_byte_order_mark(exports.csv_lines(Line._fields, self)),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": content_disposition_header(True, name)},
        )


def remarks(execution: Execution) -> list[str]:
    """For the end of a run."""
    if not (number := len(Report.of_execution(execution))):
        return []
    command = f"motion links {shlex.quote(execution.name)}"
    return [f"Links in its items that are not resolved: {number:,}. List them with: {command}"]
