"""Jobs between the same connectors share links, and may want different values for one item."""

from collections.abc import Sequence

from connectors import sql
from jobs.models import Correction, Hold, Job
from jobs.rules.reshaped import MARKED, mark_of
from jobs.run.context import Run
from jobs.run.rows import Row


def unlike(run: Run) -> list[int]:
    """The other jobs between its connectors that have other rules, or another script."""
    job = run.job
    others = Job.objects.filter(source=job.source_id, target=job.target_id).exclude(pk=job.pk)
    own = (job.rules_id, job.script_id)
    return [pk for pk, *named in others.values_list("pk", "rules", "script") if (*named,) != own]


def contested(run: Run, rows: Sequence[Row]) -> dict[int, str]:
    """By row, the name of another job that holds its link with other values."""
    differing = {
        row.link.id: row
        for row in rows
        if row.link
        and row.link.source_stamp != row.item.stamp
        and mark_of(row.link.source_stamp) != mark_of(row.item.stamp)
    }
    found, job = {}, run.job.pk
    others = unlike(run) if differing else []
    for links in sql.chunked(differing):
        holds = Hold.objects.filter(link__in=links)
        theirs = list(holds.exclude(job=job).values_list("link", "job", "job__name"))
        if not theirs:
            continue
        ours = set(holds.filter(job=job).values_list("link", flat=True))
        items = [differing[link].catalog_item for link in links]
        edits = Correction.objects.filter(catalog_item__in=items, edited_at__isnull=False)
        edited = set(edits.values_list("job", "catalog_item"))
        for link, other, name in theirs:
            row = differing[link]
            assert row.link is not None
            by_hand = not edited.isdisjoint((each, row.catalog_item) for each in (job, other))
            # Where both hold it they have agreed so far, and a changed source explains the rest.
            explained = (
                link in ours and row.link.source_stamp.partition(MARKED)[0] != row.source.stamp
            )
            if (other in others or by_hand) and not explained:
                found[row.pk] = name
    return found
