"""Put what a write left out into words, for the job item, the link and the link report."""

from collections.abc import Iterable

from connectors.text import escape
from connectors.writing import Written
from jobs.run import rows as job_rows
from jobs.run import unresolved
from jobs.run.context import Run
from jobs.run.links import LinkState
from jobs.run.rows import Row
from jobs.run.unresolved import Reason, Unresolved

_MOST_NAMED = 3


def describe(run: Run, row: Row, written: Written, link: LinkState) -> None:
    remarks = [row.note, written.note]
    if written.unresolved or written.altered or row.unresolved:
        lacking: list[str] = []
        left_out = []
        for kind, to in written.unresolved:
            needed = kind in run.strong_references
            left_out.append(Unresolved(kind, to, Reason.WAITING, to, needed))
            sentence = f"Its reference {kind} to {to} is left out until that item arrives."
            (lacking if needed else remarks).append(sentence)
        missing = [each for each in row.unresolved if each.needed and each.reason == Reason.WAITING]
        lacking += _listing("It shows what has not arrived", (each.to for each in missing))
        others = (each.text for each in row.unresolved if each not in missing)
        remarks += _listing("Links that are not resolved", others)
        link.incomplete = bool(lacking)
        shortfall = " ".join([*written.altered, *lacking])
        link.shortfall = escape(job_rows.scrubbed(run, row, shortfall))
        link.unresolved = unresolved.dumps([*left_out, *row.unresolved])
    row.note = " ".join(filter(None, remarks))


def awaited(link: LinkState) -> list[str]:
    """The source's ids of the items that it is written again for, once they arrive."""
    return [each.to for each in unresolved.loads(link.unresolved) if each.reason == Reason.WAITING]


def _listing(start: str, texts: Iterable[str]) -> list[str]:
    listed = list(dict.fromkeys(texts))
    more = f" and {len(listed) - _MOST_NAMED} more" * (len(listed) > _MOST_NAMED)
    return [f"{start}: {', '.join(listed[:_MOST_NAMED])}{more}."] if listed else []
