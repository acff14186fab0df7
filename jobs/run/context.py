"""What the phases of an execution work with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from audit import prepared
from connectors import values
from connectors.adapter import Adapter, Target
from connectors.description import Description, Store
from connectors.documents.vocabulary import PREVIOUS_VERSION
from connectors.errors import Refused
from connectors.fencing import fenced
from connectors.item import Item
from connectors.mentions.website import Website, without_mentions
from connectors.models import Connector
from connectors.sensitive import Sensitive
from connectors.text import escape, index_key
from connectors.writing import Transfer
from jobs.models import Correction, Execution, Job, JobItem, Pair, Resolution
from jobs.rules.definitions import Rulebook
from jobs.run.log import Log
from jobs.undo.packs import open_packs

if TYPE_CHECKING:
    from jobs.rules.reshaping import Reshaper
    from jobs.run.translating import Translator
    from jobs.scripts.host import Host

_SELECTING = ("roots", "root_ids", "references", "expand_strong", "filter_while", "filter_after")


class Held(Exception):
    """The execution writes nothing until somebody allows its deletes."""


def encode_source(description: Description, store: Store) -> str:
    return values.dumps([description.record(), asdict(store)])


def rulebook_of(execution: Execution) -> Rulebook:
    frozen = execution.frozen.get("rules")
    return Rulebook.from_record(frozen) if frozen else Rulebook()


def transfer_for(execution: Execution) -> Transfer:
    written = execution.verifies or execution
    job = written.spec
    description, store = values.loads(written.encoded_source)
    ends = f"{job.source_id}:{job.source_tag}:{job.target_id}:{job.target_tag}"
    selection = [getattr(job, name) for name in _SELECTING]
    partial = written.sample or "handed_on" in written.frozen or job.names_last_success
    if partial or written.counts.get(JobItem.Status.EXCLUDED):
        # No other execution selects just these, so what it leaves out is not taken for deleted.
        selection.append(written.uid.hex)
    source, unshaped = Description.from_record(description), None
    if written.encoded_shape:
        source, unshaped = Description.from_record(values.loads(written.encoded_shape)), source
    if (book := rulebook_of(written)).unmatched == "skip":
        selection.append([route.when for route in book.routes if route.enabled])
    return Transfer(
        id=written.uid.hex,
        started=written.created_at,
        source=without_mentions(source),
        unshaped=unshaped and without_mentions(unshaped),
        source_store=Store(**store),
        selection=values.fingerprint(selection),
        mark=salted_hmac("motion.mark", ends).hexdigest()[:8],
        keep_permissions=job.permissions == Job.Permissions.SOURCE,
        scripted=bool(job.script_id or written.frozen.get("scripted")),
        anonymises=bool(book.routes) and _anonymises(book),
    )


def _anonymises(book: Rulebook) -> bool:
    # Imported here, since a plain copy has no use for it.
    from jobs.rules.rule import Rule

    specs = (spec for route in book.routes if route.enabled for _, spec in route.attributes)
    return any(Rule(spec).conceals for spec in specs)


def open_target(connector: Connector, tag: str, job: Job, transfer: Transfer) -> Target:
    target = connector.open(tag, job.target_options, transfer)
    if not isinstance(target, Target) or connector.traits.capabilities is None:
        raise Refused(f"Connector {connector.name!r} can only be a source.")
    return target


def require_writable(connector: Connector, tag: str) -> None:
    tag = connector.tag_or_default(tag)
    if connector.read_only:
        raise Refused(f"Connector {connector.name!r} is read-only, so it cannot be a target.")
    if tag in connector.read_only_tags:
        raise Refused(f"Tag {tag!r} of connector {connector.name!r} is read-only. Choose another.")


@prepared.rows
def _in_full(pk: int) -> QuerySet[Execution]:
    return Execution.objects.select_related("source", "target", "catalog", "pair").filter(pk=pk)


class Run:
    """One runner's view of an execution, with its adapters opened on first use."""

    def __init__(self, execution_id: int, scanned: Callable[[int], None] = lambda _: None) -> None:
        self.scanned = scanned
        self.source_checked = False
        # The fence of the task that a runner is doing with it.
        self.holding: Callable[[], AbstractContextManager[None]] = nullcontext
        # In a transactional sync, the catalog items whose writes the open transaction holds.
        self.staged: set[int] | None = None
        # By place, the target ids of what has kept an item from being deleted.
        self.referrers: dict[str, Sequence[str]] = {}
        # The job items that it last set out to create under ids of the target's, with their clues.
        self.creating: Sequence[tuple[int, str]] = ()
        self.execution: Execution = _in_full(execution_id)[0]
        self.execution.recall_traits()
        self.job = self.execution.spec
        self.log = Log(self.execution)
        self._opened = ExitStack()
        self._in_script: Item | None = None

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
        return fenced(open_target(execution.target, execution.target_pin, self.job, self.transfer))

    @property
    def pair(self) -> Pair:
        assert self.execution.pair is not None
        return self.execution.pair

    @cached_property
    def containers(self) -> set[str]:
        """Among the source's types."""
        return {kind.name for kind in self.description.item_types if kind.container}

    @cached_property
    def description(self) -> Description:
        """The source's."""
        written = self.execution.verifies or self.execution
        return Description.from_record(values.loads(written.encoded_source)[0])

    @cached_property
    def sensitive(self) -> Sensitive:
        return self.execution.source.sensitive_in(self.description)

    @cached_property
    def book(self) -> Rulebook:
        return rulebook_of(self.execution)

    @cached_property
    def reshapes(self) -> bool:
        """Whether rules or a script change its items."""
        return bool(self.job.rules_id or self._script_migrates)

    @property
    def _script_migrates(self) -> bool:
        others = (Job.Type.COMPARISON, Job.Type.SCRIPT)
        return bool(self.job.script_id) and self.job.type not in others

    @cached_property
    def reshaper(self) -> "Reshaper":
        # Imported here, since most of the rule language is of no use to a plain copy.
        from jobs.rulebooks import environment
        from jobs.rules.reshaping import Reshaper

        execution = self.execution
        opening = environment(self.book, execution.source, execution.created_at)
        validates = execution.target and execution.target.traits.validates
        faults = (lambda attributes: self.target.faults(attributes)) if validates else Target.faults
        return Reshaper(self.book, self._opened.enter_context(opening), self.sensitive, faults)

    @property
    def edits(self) -> QuerySet[Correction]:
        return Correction.objects.filter(job=self.execution.job_id, edited_at__isnull=False)

    @cached_property
    def has_edits(self) -> bool:
        return self.edits.exists()

    @property
    def resolutions(self) -> QuerySet[Resolution]:
        return Resolution.objects.filter(job=self.execution.job_id)

    @cached_property
    def has_resolutions(self) -> bool:
        return self.resolutions.exists()

    @cached_property
    def script(self) -> "Host | None":
        return self._host("script") if self._script_migrates else None

    @cached_property
    def own_script(self) -> "Host | None":
        """A comparison's, or a script job's."""
        return None if self._script_migrates else self._host("script")

    @cached_property
    def error_handler(self) -> "Host | None":
        return self._host("error_script")

    @cached_property
    def tracer(self) -> "Host | None":
        return self._host("trace_script")

    @cached_property
    def script_mark(self) -> str:
        frozen = self.execution.frozen.get("script")
        return values.fingerprint(frozen["code"]) if frozen else ""

    def _host(self, key: str) -> "Host | None":
        if not (frozen := self.execution.frozen.get(key)):
            return None
        from jobs.scripts.host import Host
        from jobs.scripts.program import Program

        def log(level: int, line: str) -> None:
            if item := self._in_script:
                line = f"{item.id}: {self.sensitive.scrub(line, item)}"
            self.log.write(level, line)

        return self._opened.enter_context(Host(Program(**frozen), log))

    @contextmanager
    def scripting(self, item: Item) -> Iterator[None]:
        """What a script logs meanwhile names the item, and holds none of its sensitive values."""
        self._in_script = item
        try:
            yield
        finally:
            self._in_script = None

    @cached_property
    def strong_references(self) -> set[str]:
        return {kind.name for kind in self.transfer.source.reference_types if kind.strong}

    @cached_property
    def binding_references(self) -> set[str]:
        """The strong ones that an item cannot arrive without."""
        return self.strong_references - self.dispensable_references

    @cached_property
    def dispensable_references(self) -> set[str]:
        kinds, can = self.description.reference_types, self.target.capabilities
        names = {kind.name for kind in kinds if kind.dispensable}
        if not (can.versions or can.references or can.snapshots):
            names |= self.strong_references & {PREVIOUS_VERSION}
        return names

    @cached_property
    def translator(self) -> "Translator | None":
        """Bodies stay as they are on the way to an archive, a table or the like, unless the
        source's connector names them."""
        execution = self.execution
        if not (execution.pair and self.description.has_bodies):
            return None
        references = self.target.capabilities.references
        if not (references and (execution.source.site.bodies or self.target_sites)):
            return None
        from jobs.run.translating import Translator

        return Translator(self)

    @cached_property
    def target_sites(self) -> list[str]:
        target = self.target
        # A local store is no website, and may not exist yet.
        return self._target_site.roots([] if target.store().path else target.describe().sites)

    def target_addresses(self, item: Item) -> dict[str, str]:
        return self._target_site.addresses_of(item)

    @cached_property
    def _target_site(self) -> Website:
        assert self.execution.target is not None
        return self.execution.target.site

    @cached_property
    def rate_limit(self) -> float | None:
        ends = (self.execution.source, self.execution.target)
        return min((end.rate_limit for end in ends if end and end.rate_limit), default=None)

    def place_of(self, target_id: str) -> str:
        """What links and job items are indexed by: the same for all ids that name one place."""
        return index_key(self.target.fold(target_id))

    def update(self, **fields: object) -> None:
        """Store fields of the execution that need no history row."""
        with self.holding():
            Execution.objects.filter(pk=self.execution.pk).update(**fields)
        for name, value in fields.items():
            setattr(self.execution, name, value)

    def note(self, *remarks: str) -> None:
        self.update(notes=list(dict.fromkeys([*self.execution.notes, *map(escape, remarks)])))

    def forget_target(self) -> None:
        """It is opened again on its next use, with the transfer as that then is."""
        self.__dict__.pop("transfer", None)
        self.__dict__.pop("translator", None)
        if target := self.__dict__.pop("target", None):
            target.close()

    def close(self) -> None:
        for name in ("reshaper", "script", "own_script", "error_handler", "tracer"):
            self.__dict__.pop(name, None)
        with self._opened:
            open_packs.close()
            self.forget_target()
            if source := self.__dict__.pop("source", None):
                source.close()
