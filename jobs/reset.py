"""Bind a job's links to the stores that its connectors now name, or forget them."""

from array import array
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Max

from audit import revisions
from audit.models import Revision
from connectors import sql
from connectors.adapter import Target
from connectors.errors import ItemError, Refused, Retry, refusing
from connectors.models import Catalog
from connectors.text import escape, unescape
from jobs import drafting
from jobs.models import Execution, Job, Link, Pair, Runner
from jobs.run import leases, links
from jobs.run.preflight import Survey, pinned_target, survey
from jobs.run.runner import set_status


@dataclass
class Reset:
    """What a reset would do. Making one changes nothing; `apply` does."""

    job: Job
    survey: Survey
    catalog: Catalog | None
    pair: Pair | None
    kept: int = 0
    # Links to items that are there, but not as Motion left them.
    changed: "array[int]" = field(default_factory=lambda: array("q"))
    forgotten: "array[int]" = field(default_factory=lambda: array("q"))

    def consequences(self) -> list[str]:
        lines = []
        source, target = self.survey.source_store, self.survey.target_store
        before = self.pair.source_location if self.pair else self.catalog and self.catalog.location
        if before and before != escape(source.location):
            lines.append(
                f"The source was {before} and is now {source.location}. "
                "Items with the same ids will count as the same items."
            )
        elif self.pair and self.pair.source_instance != source.instance:
            lines.append(
                f"The source, {source.location}, has been replaced. "
                "Items with the same ids will count as the same items, and be updated."
            )
        if self.pair and target and self.pair.target_location != escape(target.location):
            lines.append(
                f"The target was {self.pair.target_location} and is now {target.location}."
            )
        if self.kept:
            lines.append(f"{_links_are(self.kept)} kept for items that are there as written.")
        if self.changed:
            lines.append(f"{_links_are(len(self.changed))} kept for items that have changed there.")
        if self.forgotten:
            lines.append(
                f"{_links_are(len(self.forgotten))} forgotten. The next run creates those items, "
                "or adopts identical ones at their place. A target that assigns ids gets new items."
            )
        if self.pair:
            sharing = Job.objects.filter(executions__pair=self.pair).exclude(pk=self.job.pk)
            if names := ", ".join(sharing.distinct().values_list("name", flat=True)):
                lines.append(f"These jobs share the links: {names}.")
        return [*(lines or ["There are no links."]), "Nothing is written to the target."]

    @transaction.atomic
    def apply(self) -> None:
        _require_idle(self.job)
        changes = {"links": [None, " ".join(self.consequences())]}
        revisions.record(self.job, self.job.name, Revision.Type.CHANGED, changes, entity="link")
        source, target = self.survey.source_store, self.survey.target_store
        if catalog := self.catalog:
            catalog.location, catalog.instance = escape(source.location), source.instance
            catalog.save(update_fields=["location", "instance"])
        if (pair := self.pair) and target:
            for chunk in sql.chunked(self.forgotten):
                links.forget(Link.objects.filter(pk__in=chunk))
            if not (self.kept or self.changed):
                pair.side_creations.all().delete()
                pair.clues.all().delete()
            pair.bind(source, target)
            pair.reset_after = Execution.objects.aggregate(last=Max("pk"))["last"] or 0
            pair.save()
            # A mirror has to be told again that what else the target holds may go.
            pair.sync_states.update(computed_at=None, writer=0)
            # What these have done rests on the links as they were, so `run` must start afresh.
            for execution in pair.executions.filter(status=Execution.Status.RUNNING):
                set_status(execution.pk, Execution.Status.ABORTED)


@refusing(Retry, "Try again later.")
def prepare_reset(job: Job, *, forget: bool = False) -> Reset:
    _require_idle(job)
    execution = drafting.draft(job)
    found = survey(execution, check_links=False)
    reset = Reset(job, found, found.catalog, found.pair)
    if reset.pair and forget:
        reset.forgotten.extend(reset.pair.all_links().values_list("pk", flat=True).iterator())
    elif reset.pair:
        with pinned_target(execution) as target:
            _reconcile(reset, reset.pair, target)
    return reset


def _reconcile(reset: Reset, pair: Pair, target: Target) -> None:
    stored = pair.all_links().values_list("pk", "target_id", "target_stamp", "digest")
    for chunk in sql.chunked(stored.iterator()):
        found = target.find([unescape(id) for _, id, _, _ in chunk])
        doubtful = {}
        for pk, id, stamp, digest in chunk:
            item = found.get(unescape(id))
            if item is None:
                reset.forgotten.append(pk)
            elif isinstance(item, ItemError):
                raise Refused(f"{item} Put that right, or forget the links with --forget.")
            elif item.stamp == stamp:
                reset.kept += 1
            else:
                doubtful[item.id] = (pk, digest)
        digests = target.digest(list(doubtful))
        for id, (pk, digest) in doubtful.items():
            if digests.get(id) == digest:
                reset.kept += 1
            else:
                reset.changed.append(pk)
    # Where most items under the linked ids are not Motion's, this is another store that uses the
    # same ids, and a kept link would point at a stranger.
    if len(reset.changed) > reset.kept:
        reset.forgotten.extend(reset.changed)
        del reset.changed[:]


def _require_idle(job: Job) -> None:
    leases.reap()
    busy = Runner.objects.filter(execution__source=job.source).first()
    if busy:
        raise Refused(f"Execution {busy.execution_id} is running. Wait for it, or abort it.")


def _links_are(number: int) -> str:
    return "1 link is" if number == 1 else f"{number:,} links are"
