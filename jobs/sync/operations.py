"""What can be asked of a sync job, besides running it. See also `tokens.roll_back`."""

from collections.abc import Iterable
from dataclasses import asdict

from connectors import scanning
from connectors.errors import Refused, Retry, refusing
from connectors.operations import scan
from jobs import drafting, operations
from jobs.models import Execution, Job
from jobs.run.selecting import expand_job
from jobs.sync.state_files import StateFile


@refusing(Retry, "Try again later.")
def download_state(job: Job) -> str:
    """Scan the source, and give the file to upload once the target is a copy of it."""
    require_sync(job)
    job.source.learn_traits()
    catalog = scanning.catalog_of(job.source, job.source_tag)
    with job.source.open(job.source_tag, job.source_options) as source:
        source.check()
        if scanning.scan(catalog, source).unseen:
            raise Refused(f"The scan could not see all of {job.source}. Put that right first.")
        with catalog.locked():
            selected = expand_job(job, catalog, source).expansion.selected
            return StateFile.of(catalog, selected).dumps()


def adopt(job: Job, state: bytes | None = None, *, background: bool = False) -> Execution:
    """Link what the target already has, by a full comparison, or as of an uploaded `state`."""
    require_sync(job)
    execution = drafting.draft(job, type=Execution.Type.ADOPTION, background=background)
    if state is not None:
        job.source.learn_traits()
        catalog = scanning.catalog_of(job.source, job.source_tag)
        execution.frozen["state"] = asdict(StateFile.loads(state, catalog))
    operations.check(execution)
    return operations.start_drafted(execution)


def scan_sources(jobs: Iterable[Job]) -> list[str]:
    """Bring what their status rests on up to date. Returns why some could not be scanned."""
    refusals = []
    for connector, tag in {(job.source, job.source.tag_or_default(job.source_tag)) for job in jobs}:
        try:
            scan(connector, tag)
        except Refused as refusal:
            refusals.append(f"Connector {connector.name!r}: {refusal}")
    return refusals


def require_sync(job: Job) -> None:
    if job.type != Job.Type.SYNC:
        raise Refused(f"Job {job.name!r} is a {job.type}, not a sync.")
