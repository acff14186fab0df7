"""What the phases of an execution work with."""

from dataclasses import asdict
from functools import cached_property

from django.utils.crypto import salted_hmac

from connectors import values
from connectors.adapter import Adapter, Target
from connectors.description import Description, Store
from connectors.errors import Refused
from connectors.models import Connector
from connectors.text import escape, index_key
from connectors.writing import Transfer
from jobs.models import Execution, Job, JobItem, Pair
from jobs.run.log import Log

_SELECTING = ("roots", "root_ids", "references", "expand_strong", "filter_while", "filter_after")


def encode_source(description: Description, store: Store) -> str:
    return values.dumps([description.record(), asdict(store)])


def transfer_for(execution: Execution) -> Transfer:
    written = execution.verifies or execution
    job = written.spec
    description, store = values.loads(written.encoded_source)
    ends = f"{job.source_id}:{job.source_tag}:{job.target_id}:{job.target_tag}"
    selection = [getattr(job, name) for name in _SELECTING]
    if written.counts.get(JobItem.Status.EXCLUDED):
        # No other execution has these exclusions, so what they leave out is not taken for deleted.
        selection.append(written.uid.hex)
    return Transfer(
        id=written.uid.hex,
        started=written.created_at,
        source=Description.from_record(description),
        source_store=Store(**store),
        selection=values.fingerprint(selection),
        mark=salted_hmac("motion.mark", ends).hexdigest()[:8],
        keep_permissions=job.permissions == Job.Permissions.SOURCE,
    )


def open_target(connector: Connector, tag: str, job: Job, transfer: Transfer) -> Target:
    target = connector.open(tag, job.target_options, transfer)
    if not isinstance(target, Target):
        raise Refused(f"Connector {connector.name!r} can only be a source.")
    return target


def require_writable(connector: Connector, tag: str) -> None:
    tag = connector.tag_or_default(tag)
    if connector.read_only:
        raise Refused(f"Connector {connector.name!r} is read-only, so it cannot be a target.")
    if tag in connector.read_only_tags:
        raise Refused(f"Tag {tag!r} of connector {connector.name!r} is read-only. Choose another.")


class Run:
    """One runner's view of an execution, with its adapters opened on first use."""

    def __init__(self, execution_id: int) -> None:
        executions = Execution.objects.select_related("source", "target", "catalog", "pair")
        self.execution = executions.get(pk=execution_id)
        self.job = self.execution.spec
        self.log = Log(self.execution)

    @cached_property
    def source(self) -> Adapter:
        execution = self.execution
        return execution.source.open(execution.source_pin, self.job.source_options)

    @cached_property
    def transfer(self) -> Transfer:
        return transfer_for(self.execution)

    @cached_property
    def target(self) -> Target:
        execution = self.execution
        assert execution.target is not None
        return open_target(execution.target, execution.target_pin, self.job, self.transfer)

    @property
    def pair(self) -> Pair:
        assert self.execution.pair is not None
        return self.execution.pair

    @cached_property
    def containers(self) -> set[str]:
        return {kind.name for kind in self.transfer.source.item_types if kind.container}

    @cached_property
    def strong_references(self) -> set[str]:
        return {kind.name for kind in self.transfer.source.reference_types if kind.strong}

    @cached_property
    def rate_limit(self) -> float | None:
        ends = (self.execution.source, self.execution.target)
        return min((end.rate_limit for end in ends if end and end.rate_limit), default=None)

    def place_of(self, target_id: str) -> str:
        """What links and job items are indexed by: the same for all ids that name one place."""
        return index_key(self.target.fold(target_id))

    def update(self, **fields: object) -> None:
        """Store fields of the execution that need no history row."""
        Execution.objects.filter(pk=self.execution.pk).update(**fields)
        for name, value in fields.items():
            setattr(self.execution, name, value)

    def note(self, *remarks: str) -> None:
        self.update(notes=list(dict.fromkeys([*self.execution.notes, *map(escape, remarks)])))

    def close(self) -> None:
        for name in ("target", "source"):
            if adapter := self.__dict__.pop(name, None):
                adapter.close()
