"""How an item, as the target would get it, differs from what the target holds.

The target's `compare` says what differs, since only it knows what it rounds or converts. This
finds both values of each. `stored` keeps them, and `showing` lays them side by side.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from connectors.enclosed import outer
from connectors.errors import ItemError
from connectors.item import COLUMNS, HIDDEN, Attachment, Body, Item
from connectors.values import Value
from connectors.writing import Change
from jobs.comparing.hiding import Secrets
from jobs.comparing.stored import Difference
from jobs.models import Job
from jobs.run.context import Run
from jobs.run.rows import Row

Aspect = Job.Aspect
# For a value that the target says is another, and keeps in a form of its own.
OTHER = "(different)"
TIMES = ("modified", "lastmodificationtime", "mtime_ns")
_CONTENT = ("content", "attachments")
_LONGEST_BODY = 4 * 1024 * 1024
_ABSENT = object()


class Differ:
    """For rows whose change has the full item and `existing`. Its methods may raise ItemError."""

    def __init__(self, run: Run) -> None:
        self.run, self.target = run, run.target
        self.secrets = Secrets(run)

    def between(self, row: Row, *, replacing: bool = False) -> list[Difference]:
        """With `replacing`, also what a write would change though it counts as no difference."""
        names = other_type(self.run, row.change) or self.target.compare(row.change)
        found = self._in_time(row)
        mode = self._in_mode(row) if replacing else []
        if not names:
            return self._hidden(row, _existing(row), found + mode)
        held = self.held(row)
        told = [each for name in names for each in _named(name, row, held)]
        if found or row.source.type in self.run.containers:
            told = [each for each in told if each.aspect != Aspect.TIME]
        elif any(each.name == "modified" for each in told):
            told = [each for each in told if each.aspect != Aspect.TIME or each.name == "modified"]
        if any(each.name == "mode" for each in told):
            mode = []
        return self._hidden(row, held, told + found + mode)

    def at_a_glance(self, row: Row) -> list[Difference]:
        """What shows without the full item: the type, and the time where both sides have one."""
        held, names = _existing(row), other_type(self.run, row.change)
        found = [each for name in names for each in _named(name, row, held)]
        return self._hidden(row, held, found + self._in_time(row))

    def _in_time(self, row: Row) -> list[Difference]:
        """A container's moves with its contents, so does not count."""
        ours, theirs = row.item.modified, _existing(row).modified
        if ours is None or theirs is None or row.source.type in self.run.containers:
            return []
        if self.target.capabilities.sets_times:
            return []
        # A target without fractions has cut or rounded them.
        precision = timedelta(microseconds=1) if theirs.microsecond else timedelta(seconds=1)
        if abs(ours - theirs) < precision:
            return []
        return [Difference(Aspect.TIME, "modified", ours, theirs)]

    def held(self, row: Row) -> Item:
        """The target's item in full, with a body where it keeps that as a column or a file."""
        [held] = self.target.read([_existing(row)])
        if isinstance(held, ItemError):
            raise held
        body = row.change.item.body
        if body is None or held.body:
            return held
        text = _attribute(held, "body")
        if _holds_body_as_file(row.item, held) and held.size <= _LONGEST_BODY:
            with suppress(UnicodeDecodeError):
                text = b"".join(held.attachments[0].chunks()).decode()
        return replace(held, body=Body(body.format, text)) if isinstance(text, str) else held

    def _in_mode(self, row: Row) -> list[Difference]:
        if not (self.run.transfer.keep_permissions and "mode" in self.target.keeps_anyway()):
            return []
        difference = _mode(row, _existing(row))
        return [difference] if difference.source != difference.target else []

    def _hidden(self, row: Row, held: Item, found: list[Difference]) -> list[Difference]:
        if not (found and (secret := self.secrets.names(row, held))):
            return found

        def is_safe(difference: Difference) -> bool:
            # A script may put a value anywhere, and a target may gather values in its own column.
            if self.run.script or difference.name.casefold() in secret:
                return False
            if difference.aspect == Aspect.ATTRIBUTES:
                return _value(row.item, difference.name) is not _ABSENT
            return difference.aspect != Aspect.BODY

        return [d if is_safe(d) else replace(d, source=HIDDEN, target=HIDDEN) for d in found]


def foresee_comparing(run: Run, changes: Sequence[Change]) -> None:
    run.target.foresee("could_place", ((c, c.existing.id) for c in changes if c.existing))
    run.target.foresee("compare", zip(changes))


def other_type(run: Run, change: Change) -> list[str]:
    """Named as `compare` would, if the linked item is of another type, however like its values."""
    held = change.existing
    if held is None or run.target.could_place(change, held.id):
        return []
    return [f"type (it is a {held.type})"]


def _existing(row: Row) -> Item:
    assert row.change.existing is not None
    return row.change.existing


def _named(name: str, row: Row, held: Item) -> Iterator[Difference]:
    """`name` is as the target gave it, perhaps with a remark in brackets."""
    item, folded = row.change.item, name.casefold()
    attachment = next((a for a in item.attachments if a.name.casefold() == folded), None)
    if folded in TIMES:
        name = "modified" if COLUMNS.get(folded) else name
        yield Difference(Aspect.TIME, name, *_sides(item, held, name))
    elif _attribute(item, name) is not _ABSENT:
        yield Difference(Aspect.ATTRIBUTES, name, *_sides(item, held, name))
    elif folded == "body" or (name == "content" and _holds_body_as_file(item, held)):
        theirs = held.body.text if held.body else next(map(_summary, held.attachments), None)
        yield Difference(Aspect.BODY, "body", item.body and item.body.text, theirs)
    elif attachment and isinstance(column := _attribute(held, name), bytes | None):
        yield Difference(Aspect.ATTACHMENTS, name, _summary(attachment), _plain(column))
    elif name in _CONTENT:
        yield from _in_content(name, item, held)
    elif name.startswith("type ("):
        yield Difference(Aspect.EXISTENCE, "type", item.type, held.type)
    elif name.startswith("mode ("):
        yield _mode(row, held)
    else:
        yield Difference(Aspect.ATTRIBUTES, name, *_sides(item, held, name))


def _holds_body_as_file(item: Item, held: Item) -> bool:
    return bool(item.body and not item.attachments and len(held.attachments) == 1)


def _in_content(name: str, item: Item, held: Item) -> list[Difference]:
    ours, theirs = ({a.name: _summary(a) for a in outer(side)} for side in (item, held))
    if name == "content" and len(ours) == len(theirs):
        # Such a target keeps the bytes in order, under names of its own.
        theirs = dict(zip(ours, theirs.values(), strict=True))
    lacking = None if theirs else OTHER
    found = [
        Difference(Aspect.ATTACHMENTS, each, ours.get(each), theirs.get(each, lacking))
        for each in ours | theirs
        if ours.get(each) != theirs.get(each)
    ]
    if found:
        return found
    if "link_target" in held.attributes:
        return [Difference(Aspect.ATTACHMENTS, "link_target", *_sides(item, held, "link_target"))]
    return [Difference(Aspect.ATTACHMENTS, name, list(ours), list(theirs) or OTHER)]


def _mode(row: Row, held: Item) -> Difference:
    ours = row.item.attributes.get("mode") or row.source.attributes.get("mode")
    modes = (ours, held.attributes.get("mode"))
    source, target = (f"{m:o}" if isinstance(m, int) else m and m.removeprefix("0") for m in modes)
    return Difference(Aspect.ATTRIBUTES, "mode", source, target)


def _sides(item: Item, held: Item, name: str) -> list[Value]:
    ours, theirs = _value(item, name), _value(held, name)
    if ours is _ABSENT and theirs is _ABSENT:
        return [None, OTHER]
    return [None if value is _ABSENT else _plain(value) for value in (ours, theirs)]


def _value(item: Item, name: str) -> Value:
    """Targets name attributes, standard columns, the fields that hold those, and references."""
    folded = name.casefold()
    if (value := _attribute(item, name)) is not _ABSENT:
        return value
    if folded == "modified" and (value := _attribute(item, "lastmodificationtime")) is not _ABSENT:
        return item.modified or value
    if (field := COLUMNS.get(folded, folded)) in (*COLUMNS.values(), "categories"):
        return getattr(item, field)
    if name == "references":
        return [f"{kind} → {to}" for kind, to in item.references]
    return [to for kind, to in item.references if kind.casefold() == folded] or _ABSENT


def _attribute(item: Item, name: str) -> Value:
    if name in item.attributes:
        return item.attributes[name]
    folded = name.casefold()
    return next((v for n, v in item.attributes.items() if n.casefold() == folded), _ABSENT)


def _plain(value: Value) -> Value:
    if isinstance(value, bytes):
        return {"size": len(value), "sha256": hashlib.sha256(value).hexdigest()}
    return value


def _summary(attachment: Attachment) -> dict[str, Value]:
    checksum = attachment.checksum()
    return {"size": attachment.size, "sha256": checksum}
