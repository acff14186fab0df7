"""What is asked of the site: each page and list, and each indexed filter of those that have one."""

import re
from urllib.parse import urlencode

from connectors.browsing import LATER
from jobs.models import Execution
from jobs.sync.batches import batches
from tests.console.test_every_url import ALIKE_FOR_ALL_TYPES, addresses, query_for
from tests.scale.site import COMMON, RARE, SCARCE

_DOWNLOADS = r"/(redirects|workbook|report|schema)/$"
_STATUSES = {f"status={each}": {"status": each} for each in (COMMON, SCARCE, RARE, "extra")}
_STATUSES["common or rare"] = {"status": [COMMON, RARE]}
_STATUSES["rare or absent"] = {"status": [RARE, "extra"]}
# As many as 1,000 items have, so that both sizes give the same number of rows.
_FEW, _SHORT = f"{SCARCE}|batches|exceptions|duplicates", {"page_size": 10}
_OBJECT = {"object": "0/1.txt"}


def walk():
    """By a name that is the same at each size, a URL with its query."""
    found = {}
    executions = {"plan" if e.status == "planned" else e.type: e for e in Execution.objects.all()}
    batch = batches().values_list("pk", flat=True).first()
    for address, methods in addresses():
        if "get" not in methods or re.search(_DOWNLOADS, address):
            continue
        differs = re.search(r"(executions?|jobitem)/\d", address)
        differs = differs and not re.search(ALIKE_FOR_ALL_TYPES, address)
        for kind in executions if differs else ["sync"]:
            execution = executions[kind]
            # The last item, since a search from the start takes longest to find that.
            last = execution.base + execution.total - 1
            url = re.sub(r"(executions?)/\d+", rf"\1/{execution.pk}", address)
            url = re.sub(r"(jobitem|executions/\d+/items)/\d+", rf"\1/{last}", url)
            url = re.sub(r"batches/\d+", f"batches/{batch}", url)
            route = re.sub(r"/\d+", "/N", url)
            for label, query in _queries(route, kind, execution.pk, last).items():
                name = " ".join(filter(None, [route, label, f"of a {kind}"]))
                is_short = route.startswith("/api") and re.search(_FEW, name)
                query = query_for(url) | query | (_SHORT if is_short else {})
                found[name] = f"{url}?{urlencode(query, doseq=True)}"
    return found


def _queries(route, kind, execution, last):
    items, far = r"executions?/N/items/$", {"page": 9, "after": last - 60}
    whole = {"in full": {"all": 1}}
    filters = [
        ("sync", r"executions?/N/(items|source)/$", _STATUSES),
        ("sync", items, {"last page": far, "last page by status": far | {"status": COMMON}}),
        ("sync", items, {"back from the end": {"page": 8, "before": last}}),
        ("sync", r"(itemrecord|audit/items)/$", {"by execution": {"execution_id": execution}}),
        ("sync", r"connector/N/catalog/$", {"summary": {"summary": 1}}),
        ("sync", r"/object/$", {"": _OBJECT, "in full": _OBJECT | {"all": 1}}),
        ("sync", r"v1/.*/(catalog|values)/$|/undo/$|job/N/(reset|forget)/$", whole),
        ("sync", r"v1/.*/tree/$", {"in full": {"offset": LATER}}),
        ("plan", items, {each: {"plan": each} for each in ("creates", "conflicts", "updates")}),
        ("reconciliation", r"/findings/$", {k: {"kind": k} for k in ("verified", "missing")}),
        ("reconciliation", r"v1/.*/findings/$", {"exceptions": {"is_exception": "true"}}),
    ]
    queries = {"": {}}
    for wanted, pattern, more in filters:
        if wanted == kind and re.search(pattern, route):
            queries |= more
    return queries
