"""What a job has brought to its target."""

from django.db.models import Exists, OuterRef, QuerySet

from audit.errors import Refused
from connectors.models import CatalogAddress
from jobs.models import Execution, Hold, Job, Link, Pair


def pair_of(job: Job) -> Pair:
    if job.type not in Execution.MOVING or not job.target:
        raise Refused(f"Job {job.name!r} is a {job.type}. Name a migration or a sync.")
    pair = Pair.objects.filter(
        catalog__connector=job.source,
        catalog__tag=job.source.live_tag(job.source_tag),
        target=job.target,
        target_tag=job.target.tag_or_default(job.target_tag),
    ).first()
    if not pair:
        raise Refused(f"Job {job.name!r} has brought nothing to its target yet. Run it.")
    return pair


def held_by(job: Job, links: QuerySet[Link]) -> QuerySet[Link]:
    return links.filter(Exists(Hold.objects.filter(link=OuterRef("pk"), job=job)))


def moves_a_website(subject: Job | Execution) -> bool:
    addresses = CatalogAddress.objects.filter(catalog__connector=subject.source_id)
    return subject.type in Execution.MOVING and addresses.exists()
