"""A redirect map as a file."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from audit import exports
from jobs.linking import rules
from jobs.linking.redirects import Omitted, RedirectMap

FORMATS = {
    "csv": "CSV",
    "nginx": "nginx rules",
    "apache": "Apache rules",
    "left-out": "CSV of the URLs that are left out",
}
FOR_SERVERS = ("nginx", "apache")


def lines(redirects: RedirectMap, format: str) -> Iterator[str]:
    if format == "csv":
        pairs = ((str(rule.old), str(rule.new)) for rule in redirects)
        yield from exports.csv_lines(("old_url", "new_url"), pairs)
    elif format == "left-out":
        yield from exports.csv_lines(Omitted._fields, redirects.omitted())
    else:
        yield from (f"# {remark}\n" for remark in redirects.remarks())
        if format == "nginx":
            yield from rules.nginx(redirects, redirects.job.pk)
        else:
            yield from rules.apache(redirects, len(redirects))


def download(redirects: RedirectMap, format: str) -> StreamingHttpResponse:
    """It closes the map."""

    def content() -> Iterator[str]:
        with redirects:
            yield from lines(redirects, format)

    ending, kind = ("conf", "plain") if format in FOR_SERVERS else ("csv", "csv")
    name = f"redirects-{slugify(redirects.job.name)[:80]}-{format}".removesuffix("-csv")
    return StreamingHttpResponse(
        content(),
        content_type=f"text/{kind}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.{ending}")},
    )
