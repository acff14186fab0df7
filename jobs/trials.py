"""Try a script on one item of a catalog. Nothing is written, and sensitive values stay hidden."""

import codecs
import logging
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.utils import timezone

from audit.models import Trace
from audit.traces import body_difference
from connectors import browsing, values
from connectors.adapter import Target
from connectors.description import Store
from connectors.errors import ItemError, Refused, refusing
from connectors.item import Attachment, Body, Item
from connectors.models import Catalog, CatalogItem, Connector
from connectors.sensitive import Sensitive
from connectors.text import index_key, unescape
from connectors.values import Value
from connectors.writing import Transfer
from jobs.models import JobItem, Script
from jobs.scripts import relaying
from jobs.scripts.host import End, Host, ScriptError
from jobs.scripts.inside.items import FIELDS
from jobs.scripts.program import Program

OUTCOMES = (
    *("changed", "unchanged", "retry", "no_retry", "traced", "not_traced"),
    *("equal", "different", "missing", "processed", "failed"),
)
SAMPLE_ERROR = "An error for the try-out."
_PREVIEW_BYTES = 1000
_LONGEST_COMPARED_BODY = 200_000


class Line(NamedTuple):
    level: str
    text: str


class Fact(NamedTuple):
    """A `property`, `attribute` or `attachment`, and whether it was `added`, `removed`..."""

    part: str
    name: str
    before: Value
    after: Value
    change: str


@dataclass
class Trial:
    item: str | None = None
    outcome: str = ""
    message: str = ""
    line: int | None = None
    log: list[Line] = field(default_factory=list)
    # For a comparison, before is the source and after is the target.
    facts: list[Fact] = field(default_factory=list)
    body_before: Body | None = None
    body_after: Body | None = None

    @property
    def difference(self) -> list[str]:
        """Of the bodies, unless they are too long to compare quickly."""
        before, after = (body.text if body else "" for body in (self.body_before, self.body_after))
        if not (body := self.body_before or self.body_after):
            return []
        if max(len(before), len(after)) > _LONGEST_COMPARED_BODY:
            return []
        trace = Trace(body_format=body.format, fetched_body=before, transformed_body=after)
        return body_difference(trace)[2:]


def try_out(
    script: Script,
    connector: Connector,
    item: str = "",
    *,
    tag: str = "",
    target: Connector | None = None,
    target_tag: str = "",
    error: str = "",
) -> Trial:
    """`script` need not be saved. Without an `item`, a job script gets none and others any one.

    `error` is what an error handler is told. The script's fault is in the result, not raised.
    """
    if script.kind == Script.Kind.COMPARISON and target is None:
        raise Refused("A comparison script needs a target to compare with. Name one.")
    if script.kind not in (Script.Kind.COMPARISON, Script.Kind.ERROR_HANDLING):
        target = None
    trial = Trial()

    def log(level: int, text: str) -> None:
        trial.log.append(Line(logging.getLevelName(level).lower(), text))

    with ExitStack() as stack, refusing(ItemError):
        host = stack.enter_context(Host(Program(**script.freeze()), log))
        stage = _Stage(stack, browsing.scanned_catalog(connector, tag), target, target_tag)
        row = None if script.kind == Script.Kind.JOB and not item else stage.row(item)
        trial.item = row.item.id if row else None
        try:
            _run(trial, host, stage, row, error or SAMPLE_ERROR)
        except ScriptError as fault:
            trial.outcome, trial.message, trial.line = "failed", fault.reason, fault.line
    return trial


def needs_catalog(target: Connector) -> bool:
    """Others are asked for an item as a job would ask. A new snapshot would hold nothing."""
    return target.traits.capabilities is None or target.traits.snapshots


def _run(trial: Trial, host: Host, stage: "_Stage", row: CatalogItem | None, error: str) -> None:
    before, tag = stage.read(row) if row else None, stage.catalog.tag
    after: Item | None = before
    if before:
        _show(trial, before, before)
    if host.program.kind == Script.Kind.JOB:
        connector = stage.catalog.connector
        relaying.require_allowed(host.program, connector)
        if relaying.runs_there(host.program, connector):
            with connector.open(stage.catalog.pin) as adapter:
                relaying.run_there(host, adapter, before, stage.source_end())
        else:
            host.run_job(before, stage.source_end())
        trial.outcome = "processed"
        return
    assert row is not None
    assert before is not None
    match host.program.kind:
        case Script.Kind.MIGRATION:
            after = host.migrate(before, tag)
        case Script.Kind.TRACE:
            traced = host.traces(before, tag, JobItem.Status.IMPORTED)
            trial.outcome = "traced" if traced else "not_traced"
        case Script.Kind.COMPARISON:
            after = stage.counterpart(row)
            trial.outcome, trial.message = host.compare(before, after, tag, stage.target_tag)
        case Script.Kind.ERROR_HANDLING:
            job = {"id": 0, "name": "Try-out", "type": "migration"}
            repair = host.handle_error(
                before,
                tag,
                job=job | {"source_tag_name": tag, "target_tag_name": stage.target_tag},
                step="write",
                error=error,
                attempt=1,
                source=stage.source_end(),
                target=stage.target_end(),
            )
            trial.outcome = "retry" if repair else "no_retry"
            if repair:
                attributes = before.attributes | repair.attributes
                after = replace(before, attributes=attributes, body=repair.body or before.body)
    _show(trial, before, after)
    changed = trial.body_before != trial.body_after or any(fact.change for fact in trial.facts)
    trial.outcome = trial.outcome or ("changed" if changed else "unchanged")


class _Stage:
    """The connectors of a try-out. What either one marks as sensitive is hidden on both."""

    def __init__(
        self, stack: ExitStack, catalog: Catalog, target: Connector | None, target_tag: str
    ) -> None:
        self.stack, self.catalog, self.target = stack, catalog, target
        for connector in filter(None, (catalog.connector, target)):
            connector.learn_traits()
        self.target_tag = target.tag_or_default(target_tag) if target else ""
        self.marks = [catalog.connector.sensitive_in(catalog.description)]
        if target:
            with target.open(self.target_tag, transfer=self._transfer()) as adapter:
                self.marks.append(target.sensitive_in(adapter.describe()))

    def row(self, id: str) -> CatalogItem:
        rows = self.catalog.present_items()
        if id:
            row = rows.filter(catalog=self.catalog, key=index_key(id)).first()
        else:
            row = rows.filter(size__gt=0).first() or rows.first()
        if row is None:
            missing = f"no item {id!r}. Check the id, or scan" if id else "no items. Scan"
            raise Refused(f"The catalog of {self.catalog} has {missing} the connector again.")
        return row

    def read(self, row: CatalogItem) -> Item:
        opened = browsing.in_full(row.item, row.catalog.connector, row.catalog.pin)
        return self._hidden(self.stack.enter_context(opened))

    def counterpart(self, row: CatalogItem) -> Item | None:
        """The target's item that this one is linked to, or else the one with the same id."""
        assert self.target is not None
        pair = self.catalog.pairs.filter(target=self.target, target_tag=self.target_tag).first()
        link = pair and pair.all_links().filter(pk=row.pk + pair.link_offset).first()
        id = unescape(link.target_id) if link else row.item.id
        if not (transfer := self._transfer()):
            catalog = browsing.scanned_catalog(self.target, self.target_tag)
            twin = catalog.present_items().filter(catalog=catalog, key=index_key(id)).first()
            return self.read(twin) if twin else None
        adapter = self.stack.enter_context(self.target.open(self.target_tag, transfer=transfer))
        assert isinstance(adapter, Target)
        found = adapter.find([id]).get(id)
        if isinstance(found, Item) and not found.whole:
            [found] = adapter.read([found])
        if isinstance(found, ItemError):
            raise found
        return self._hidden(found) if found else None

    def source_end(self) -> End:
        return self._for_trial(End.of(self.catalog.connector, self.catalog.pin))

    def target_end(self) -> End:
        if self.target is None:
            return End("", {}, "", {}, read_only=True, trial=True)
        return self._for_trial(End.of(self.target, self.target_tag, transfer=self._transfer()))

    def _for_trial(self, end: End) -> End:
        return end._replace(read_only=True, trial=True, sensitive=self._sensitive())

    def _sensitive(self) -> tuple[Sensitive, ...]:
        return tuple(filter(None, self.marks))

    def _hidden(self, item: Item) -> Item:
        for sensitive in self._sensitive():
            item = sensitive.hide(item)
        return item

    def _transfer(self) -> Transfer | None:
        if self.target is None or needs_catalog(self.target):
            return None
        catalog = self.catalog
        store = Store(unescape(catalog.location), catalog.instance, catalog.scope)
        return Transfer(uuid.uuid4().hex, timezone.now(), catalog.description, store)


def _show(trial: Trial, before: Item, after: Item | None) -> None:
    trial.body_before, trial.body_after = before.body, after.body if after else None
    trial.facts = []
    for part, parts_of in (("property", _properties), ("attribute", lambda item: item.attributes)):
        old, new = parts_of(before), parts_of(after) if after else {}
        for name in old | new:
            same = values.dumps(old.get(name)) == values.dumps(new.get(name))
            change = _change(name in old, name in new, same)
            trial.facts.append(Fact(part, name, old.get(name), new.get(name), change))
    had = {each.name: each for each in before.attachments}
    has = {each.name: each for each in after.attachments} if after else {}
    for name in had | has:
        ours, theirs = had.get(name), has.get(name)
        same = ours is theirs or bool(ours and theirs and _same_bytes(ours, theirs))
        was, is_now = (_preview(each, not same) if each else None for each in (ours, theirs))
        change = _change(name in had, name in has, same)
        trial.facts.append(Fact("attachment", name, was, is_now, change))


def _properties(item: Item) -> dict[str, Value]:
    found = {name: getattr(item, own) for name, own in FIELDS.items()}
    return {name: value for name, value in found.items() if value is not None}


def _change(was: bool, is_now: bool, same: bool) -> str:
    if was != is_now:
        return "removed" if was else "added"
    return "" if same else "changed"


def _same_bytes(one: Attachment, other: Attachment) -> bool:
    if None not in (one.size, other.size) and one.size != other.size:
        return False
    return one.checksum() == other.checksum()


def _preview(attachment: Attachment, with_text: bool) -> str:
    """Its size, and how it starts if it is UTF-8."""
    size = "Size unknown" if attachment.size is None else f"{attachment.size:,} bytes"
    start = next(attachment.chunks(), b"") if with_text else b""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(start[:_PREVIEW_BYTES])
    except UnicodeDecodeError:
        return size
    more = "…" if len(start) > _PREVIEW_BYTES else ""
    return f"{size}: {text}{more}" if text and "\0" not in text else size
