"""The findings as both reports show them, and the digest that ties the two together."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from audit.commands import printable
from connectors.models.catalog import BLOCK
from connectors.text import unescape
from jobs.models import Execution, Finding

_LABELS = dict(Finding.Kind.choices)
_PAGE = 2000


class Line(NamedTuple):
    kind: str
    source_id: str
    target_id: str
    type: str
    size: int
    source_checksum: str
    target_checksum: str
    last_execution: int | None
    remark: str


def shown(stored: str) -> str:
    """With tabs, line ends and invisible characters spelt out, so that no id passes for another."""
    return printable(unescape(stored))


def lines(execution: Execution, kind: str = "") -> Iterator[Line]:
    """A page at a time, so that a slow download keeps no cursor open."""
    findings = execution.findings.filter(kind=kind) if kind else Finding.objects.all()
    stored = findings.filter(pk__lt=execution.base + BLOCK).values_list("pk", *Line._fields)
    last = execution.base - 1
    while rows := list(stored.filter(pk__gt=last)[:_PAGE]):
        for _, found, source_id, target_id, type, *facts, remark in rows:
            texts = map(shown, (source_id, target_id, type))
            yield Line._make((_LABELS[found], *texts, *facts, shown(remark)))
        last = rows[-1][0]


def digest_of(execution: Execution) -> str:
    """Remarks are left out, since marking an attribute as sensitive later withholds them."""
    digest = hashlib.sha256()
    for line in lines(execution):
        digest.update(("\t".join(map(str, line[:7])) + "\n").encode())
    return digest.hexdigest()
