"""What a transformation did to a body."""

from difflib import unified_diff

from audit.models import Trace


def body_difference(trace: Trace) -> list[str]:
    """The lines of a unified diff. Tags get lines of their own, since XML often has only one."""
    before, after = (
        (body.replace("><", ">\n<") if trace.body_format == "xml" else body).splitlines()
        for body in (trace.fetched_body, trace.transformed_body)
    )
    return list(unified_diff(before, after, "fetched", "transformed", lineterm=""))
