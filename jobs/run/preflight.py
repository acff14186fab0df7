"""Look at both ends before any work, and refuse what cannot go well. Writes to neither."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from audit.errors import did_you_mean
from connectors.adapter import Target
from connectors.description import Capabilities, Description, Store
from connectors.errors import Away, Refused, Retry, Stop
from connectors.last_success import FIRST_RUN
from connectors.models import Catalog
from connectors.models.connector import is_deleted_tag
from connectors.operations import require_tag
from connectors.scanning import check_store
from jobs.models import Execution, Job, Pair
from jobs.run import binding
from jobs.run.context import encode_source, open_target, require_writable, rulebook_of, transfer_for

CLAUSES = ("roots", "filter_while", "filter_after")


@dataclass
class Survey:
    source_store: Store
    # As far as they exist yet.
    catalog: Catalog | None
    pair: Pair | None = None
    target_store: Store | None = None
    # The tag that the links belong to.
    target_tag: str = ""
    notes: list[str] = field(default_factory=list)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Start a refusal's message with what it is about."""
    try:
        yield
    except (Refused, Retry) as fault:
        message = str(fault)
        if not message.startswith(subject):
            message = f"{subject}: {message}"
        kind = next((each for each in (Retry, Away) if isinstance(fault, each)), Stop)
        raise kind(message) from None


def survey(execution: Execution, *, check_links: bool = True) -> Survey:
    """Also sets the execution's pins, traits and source's description, without saving them."""
    job = execution.spec
    for end, connector in (("source", execution.source), ("target", execution.target)):
        if connector:
            with about(f"Connector {connector.name!r}"):
                execution.learn_traits(end)
    if execution.type == Execution.Type.SCRIPT:
        # Imported here, since a plain copy runs no script.
        from jobs.scripts.program import Program
        from jobs.scripts.relaying import require_allowed

        require_allowed(Program(**execution.frozen["script"]), execution.source)
    source_tag = execution.source.live_tag(job.source_tag)
    check_deleted_tag(job)
    if "handed_on" not in execution.frozen:
        check_roots(job)
    catalog = Catalog.objects.filter(connector=execution.source.pk, tag=source_tag).first()
    if not execution.scans and not (catalog and catalog.scanned_at):
        raise Refused(
            f"Connector {execution.source.name!r} has no catalog yet. Let the run scan it."
        )

    with about(f"Connector {execution.source.name!r}"):
        with execution.source.open(job.source_tag, job.source_options) as source:
            source.check()
            require_tag(source)
            execution.source_pin = source.pin()
        if catalog and not execution.scans:
            execution.source_pin = catalog.pin
        with execution.source.open(execution.source_pin, job.source_options) as source:
            description, found = source.describe(), Survey(source.store(), catalog)
    execution.encoded_source = encode_source(description, found.source_store)
    with about("references"):
        check_references(job.references, description)
    for name in CLAUSES:
        replaced = name == "roots" and "handed_on" in execution.frozen
        if (text := getattr(job, name)) and not replaced:
            with about(name):
                check_clause(text, description, job)

    if execution.target:
        sensitive = execution.source.sensitive_in(description)
        if job.rules_id:
            # Imported here, since a plain copy needs no rule language.
            from jobs.authoring.checking import require_sound

            require_sound(rulebook_of(execution), description, sensitive)
        if execution.type in Execution.CHANGING:
            require_writable(execution.target, job.target_tag)
            if execution.target.traits.read_only:
                raise Refused(
                    f"Connector {execution.target.name!r} is served read-only, so it cannot be a "
                    "target. Only its operator can change that."
                )
        with about(f"Connector {execution.target.name!r}"), pinned_target(execution) as target:
            found.target_store = target.store()
            # A comparison only reads its target, and what that has lost is among its findings.
            compares = execution.type == Execution.Type.COMPARISON
            if not (execution.is_in_place or compares):
                _refuse_overlap(found.source_store, found.target_store)
            check_capabilities(job, target.capabilities)
            # What rules make of the items is known only after the computation.
            if not job.rules_id and job.type != Job.Type.DELETION and not compares:
                found.notes = target.review()
            named = execution.target.tag_or_default(job.target_tag)
            found.target_tag = target.tag if target.capabilities.snapshots else named
            pairs = Pair.objects.filter(catalog=catalog, target=execution.target.pk)
            found.pair = pairs.filter(target_tag=found.target_tag).first()
            if check_links and (pair := found.pair):
                if not compares:
                    binding.check(
                        pair, _to_reset(job, pair), found.source_store, found.target_store, target
                    )
                elif pair.all_links().exists() and not target.capabilities.snapshots:
                    binding.check_target(pair, job, found.target_store)
    # After the links' own check, which can name the job.
    if catalog and check_links:
        check_store(catalog, found.source_store)
    return found


def _to_reset(job: Job, pair: Pair) -> Job:
    """The job that a refusal names. A deletion may have these ends only from its trigger."""
    if job.type != Job.Type.DELETION:
        return job
    latest = pair.executions.filter(type__in=Execution.MOVING).first()
    return latest.job if latest else job


def pinned_target(execution: Execution) -> Target:
    assert execution.target is not None
    job, transfer = execution.spec, transfer_for(execution)
    with open_target(execution.target, job.target_tag, job, transfer) as target:
        compares = execution.type == Execution.Type.COMPARISON
        if compares and (target.capabilities.snapshots or target.store().instance):
            # It is only read, so is checked and pinned as a source is.
            with execution.target.open(job.target_tag, job.target_options) as read:
                read.check()
                require_tag(read)
                execution.target_pin = read.pin()
        else:
            target.check()
            require_tag(target, writing=True)
            execution.target_pin = target.pin()
    return open_target(execution.target, execution.target_pin, job, transfer)


def check_capabilities(job: Job, target: Capabilities) -> None:
    if target.snapshots and job.type in (Job.Type.SYNC, Job.Type.DELETION):
        raise Refused("It keeps snapshots, in which nothing is changed later. Use a migration.")
    if job.transactional and not target.atomic:
        raise Refused(
            "It cannot take a whole sync in one transaction. Leave `transactional` out, or "
            "choose a database."
        )


def check_roots(job: Job) -> None:
    """For a run that is handed none."""
    if job.type == Job.Type.DELETION and not (job.has_roots or is_deleted_tag(job.source_tag)):
        raise Refused(
            f"Deletion {job.name!r} does not say what to delete. Give it roots or root_ids, or "
            "start it from a job that hands on its items, by a trigger with statuses."
        )


def check_deleted_tag(job: Job) -> None:
    fits = job.type == Job.Type.COMPUTATION or (job.type == Job.Type.DELETION and job.target_id)
    if is_deleted_tag(job.source_tag) and not fits:
        raise Refused(
            f"Tag {job.source_tag!r} lists what was deleted, and has no content. Use it in a "
            "computation, or in a deletion with a source and a target."
        )


def check_references(names: list[str], description: Description) -> None:
    known = [kind.name for kind in description.reference_types]
    for name in names:
        if name not in known:
            raise Refused(f"Unknown reference type {name!r}. {did_you_mean(name, known)}")


def check_clause(text: str, description: Description | None, job: Job | None = None) -> None:
    # Imported here, since loading the SQL parser would slow every job without a clause.
    from connectors.clauses import Clause

    clause = Clause(text, FIRST_RUN)
    if job and job.type == Job.Type.SYNC and clause.names_last_success:
        raise Refused(
            "A sync knows what has changed by its token, and would remove what stops matching "
            ":last_success. Leave that condition out."
        )
    if description:
        clause.check(description)


def _refuse_overlap(source: Store, target: Store) -> None:
    one, other = source.seen_here(), target.seen_here()
    if one.path and other.path:
        overlap = _within(Path(one.path), Path(other.path)) or _within(
            Path(other.path), Path(one.path)
        )
    else:
        outer, inner = sorted((one.location, other.location), key=len)
        overlap = inner == outer or (outer.endswith("/") and inner.startswith(outer))
    if overlap:
        raise Refused(
            f"The target, {target.path or target.location}, overlaps the source, "
            f"{source.path or source.location}. Choose a target outside it."
        )


def _within(inner: Path, outer: Path) -> bool:
    """By identity too, since a bind mount or another spelling can name the same folder."""
    return inner.is_relative_to(outer) or (
        outer.exists() and any(p.exists() and p.samefile(outer) for p in (inner, *inner.parents))
    )
