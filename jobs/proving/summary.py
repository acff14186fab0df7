"""What both reports say about a reconciliation as a whole."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from audit.commands import printable
from audit.errors import Refused
from connectors import values
from jobs.models import Execution, Finding, Proof
from jobs.proving.history import Past
from jobs.proving.listing import shown

Kind = Finding.Kind
METHOD = (
    "The source was listed in full, and each of its items was given exactly one class.",
    "Each item that the job selects was read from the source, and put through the job's rules, "
    "script and corrections. The result was compared with the item as read from the target. "
    "Nothing was written to either side.",
    "A checksum is the SHA-256 of a file or other attachment, else of the body, else of the values "
    "as text. A folder has none. Where values are sensitive, it is keyed with Motion's secret.",
    "A folder as target is compared by content, and by permissions that are wider than the "
    "source's; times do not count. Of an archive, the job's latest snapshot is read. "
    "The time of a folder or other container counts on no target.",
    "Where the two sides differ, the fingerprint that Motion recorded at the write tells which of "
    "them has changed. Failures come from the executions and the audit trail.",
    "The digest is the SHA-256 of the workbook's Items sheets, without their headings: columns A "
    "to G of each row, joined by tabs and ended by a line feed, in UTF-8.",
)
SIGNATORIES = ("Prepared by", "Reviewed by", "Accepted by")
EXECUTION_HEADINGS = (
    *("Execution", "Type", "Status", "Job revision", "Launched by"),
    *("Started", "Stopped", "Items", "Writes"),
)
_SELECTING = {
    "roots": "Roots",
    "root_ids": "Root ids",
    "references": "References followed",
    "filter_while": "Filter while expanding",
    "filter_after": "Filter after expanding",
}
_MOST_LISTED = 20


class Total(NamedTuple):
    kind: str
    label: str
    is_exception: bool
    items: int
    bytes: int


class Totals:
    def __init__(self, stored: Mapping[str, Sequence[int]]) -> None:
        self.all = [
            Total(kind.value, kind.label, kind in Finding.EXCEPTIONS, *stored.get(kind, (0, 0)))
            for kind in Kind
        ]
        self.source = [total for total in self.all if total.kind not in Finding.BESIDES]
        self.besides = [total for total in self.all if total.kind in Finding.BESIDES]
        self.items = sum(total.items for total in self.source)
        self.bytes = sum(total.bytes for total in self.source)
        self.verified = stored.get(Kind.VERIFIED, (0, 0))[0]
        self.exceptions = sum(total.items for total in self.all if total.is_exception)

    @property
    def headline(self) -> str:
        if self.exceptions:
            return f"Not reconciled: {self.exceptions:,} exception{pluralize(self.exceptions)}"
        return "Reconciled: no exceptions" if self.verified else "Nothing to verify"

    @property
    def account(self) -> str:
        left_out = sum(t.items for t in self.source if not t.is_exception) - self.verified
        text = f"{self.verified:,} of {self.items:,} source item{pluralize(self.items)} verified"
        return text + f", {left_out:,} left out." * bool(left_out) + "." * (not left_out)

    @property
    def verdict(self) -> str:
        return f"{self.headline}. {self.account}"


class Summary:
    """Of a reconciliation that has ended. It reads nothing that can change afterwards."""

    def __init__(self, execution: Execution) -> None:
        if execution.type != Execution.Type.RECONCILIATION:
            raise Refused(
                f"Execution {execution.pk} is a {execution.type}, which has no such report. "
                "Make one with `motion verify --job JOB`."
            )
        if execution.status not in Execution.ENDED:
            raise Refused(
                f"Execution {execution.pk} is {execution.status}, so has no report yet. "
                "Wait for it, or resume it."
            )
        self.execution = execution
        self.proof = Proof.objects.get(execution=execution)
        self.totals = Totals(self.proof.totals)
        self.job = printable(execution.name)
        self.notes = list(map(shown, execution.notes))
        if execution.dropped:
            dropped = printable(", ".join(execution.dropped))
            self.notes.append(f"Source attributes that the rules drop: {dropped}.")

    @property
    def rules_fingerprint(self) -> str:
        """Of the rules, with their lists and types, and the script. Empty without either."""
        parts = [self.execution.frozen.get(name) for name in ("rules", "script")]
        return values.fingerprint(parts) if any(parts) else ""

    @property
    def facts(self) -> list[tuple[str, str]]:
        execution, proof, job = self.execution, self.proof, self.execution.spec
        kind = "mirror" if job.mirror else job.type
        facts = [("Job", f"{job.name} ({kind}, revision {execution.revision})")]
        facts += [("Description", job.description)] * bool(job.description)
        facts += [
            ("Source", self._end("source", execution.source_pin, proof.source_location)),
            ("Target", self._end("target", execution.target_pin, proof.target_location)),
        ]
        selection = [(label, _some(v)) for n, label in _SELECTING.items() if (v := getattr(job, n))]
        facts += selection or [("Selection", "All items")]
        for name in ("rules", "script"):
            if part := execution.frozen.get(name):
                facts.append((name.capitalize(), part["name"]))
        facts += [
            ("Rules' fingerprint", self.rules_fingerprint or "None: items are moved as they are"),
            ("Reconciliation", f"Execution {execution.pk}, with Motion {proof.version}"),
            ("Launched by", f"{execution.launched_by} ({execution.channel})"),
            ("Read from", moment(proof.scanned_at)),
            ("Read until", moment(proof.sealed_at)),
        ]
        return [(label, printable(text)) for label, text in facts]

    def _end(self, side: str, tag: str, location: str) -> str:
        end = self.execution.frozen[side]
        return f"{end['name']} ({end['adapter']}, tag {tag}): {shown(location)}"


def moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if time else ""


def cells_of(past: Past) -> tuple[int | str, ...]:
    """For EXECUTION_HEADINGS."""
    status = _words(past.status) + "; since deleted" * past.deleted
    people = printable(", then ".join(past.people))
    times = map(moment, (past.started_at, past.stopped_at))
    numbers = (
        ", ".join(f"{number:,} {_words(name)}" for name, number in sorted(counted.items()))
        for counted in (past.counts, past.actions)
    )
    return past.execution, past.type, status, past.revision, people, *times, *numbers


def _words(status: str) -> str:
    return status.replace("_", " ")


def _some(value: str | list[str]) -> str:
    if isinstance(value, str):
        return " ".join(value.splitlines())
    more = len(value[_MOST_LISTED:])
    return ", ".join(value[:_MOST_LISTED]) + f" and {more:,} more" * bool(more)
