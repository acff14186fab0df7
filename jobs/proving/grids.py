from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from audit.grids import Column, Grid
from audit.paging import Listing
from jobs.models import Finding


class FindingGrid(Grid):
    columns = [
        Column("kind", "Class", "status", choices=Finding.Kind.values),
        Column("source_id", "System ID"),
        Column("target_id", "Target ID"),
        Column("type", "Type"),
        Column("size", "Size", "size"),
        Column("source_checksum", "Source checksum", shown=False),
        Column("target_checksum", "Target checksum", shown=False),
        Column("last_execution", "Execution", "number"),
        Column("remark", "Remark"),
    ]


def by_kind(findings: QuerySet[Any], execution: int, kinds: Collection[str]) -> Listing:
    """For an execution's findings, filtered to those kinds if there are any."""
    known = [kind for kind in Finding.Kind.values if kind in kinds]
    return Listing(findings, [findings.filter(execution=execution, kind=kind) for kind in known])
