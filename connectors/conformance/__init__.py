"""Checks an adapter against the contract in `connectors.adapter`, without pytest or the ORM."""

from collections.abc import Iterator

from connectors.conformance import documents, failures, sources, syncing, targets, versions
from connectors.conformance.checks import Check, Result, Status
from connectors.conformance.samples import Samples, document_samples, file_samples
from connectors.conformance.trial import Subject

__all__ = [
    "CHECKS",
    "Check",
    "Result",
    "Samples",
    "Status",
    "Subject",
    "document_samples",
    "file_samples",
    "run",
]

CHECKS: list[Check] = [
    *sources.checks,
    *targets.checks,
    *failures.checks,
    *syncing.checks,
    *versions.checks,
    *documents.checks,
]


def run(subject: Subject) -> Iterator[Result]:
    """Run every check, each on a scratch store of its own."""
    return (check.run(subject) for check in CHECKS)
