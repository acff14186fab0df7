"""The report as one HTML page that needs nothing else."""

from collections.abc import Iterator
from itertools import islice

from django.template.loader import render_to_string

from connectors import sql
from jobs.models import Finding
from jobs.proving.history import executions_before
from jobs.proving.listing import lines
from jobs.proving.summary import EXECUTION_HEADINGS, METHOD, SIGNATORIES, Summary, cells_of

# Of what is no exception, and of the executions. The workbook has them all.
MOST_OTHERS, MOST_EXECUTIONS = 25, 200
_UNLISTED = (Finding.Kind.VERIFIED, Finding.Kind.OUTSIDE)


def stream(summary: Summary) -> Iterator[str]:
    totals = [total for total in summary.totals.all if total.items]
    exceptions = [total for total in totals if total.is_exception]
    others = [t for t in totals if not t.is_exception and t.kind not in _UNLISTED]
    yield render_to_string("proof/opening.html", {"summary": summary})
    parts = (("Exceptions", exceptions, None), ("Not exceptions", others, MOST_OTHERS))
    for title, group, most in parts:
        for total in group:
            context = {"total": total, "title": title if total is group[0] else ""}
            yield render_to_string("proof/list_start.html", context)
            for chunk in sql.chunked(islice(lines(summary.execution, total.kind), most), 500):
                yield render_to_string("proof/lines.html", {"lines": chunk})
            more = max(total.items - most, 0) if most else 0
            yield render_to_string("proof/list_end.html", {"more": more})
    past = list(islice(executions_before(summary.proof), MOST_EXECUTIONS + 1))
    yield render_to_string(
        "proof/closing.html",
        {
            "summary": summary,
            "headings": EXECUTION_HEADINGS,
            "executions": list(map(cells_of, past[:MOST_EXECUTIONS])),
            "has_earlier": len(past) > MOST_EXECUTIONS,
            "method": METHOD,
            "signatories": SIGNATORIES,
        },
    )
