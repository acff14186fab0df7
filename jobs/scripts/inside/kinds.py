"""Each kind of script: the variables that it is given, and what comes of it."""

from typing import TYPE_CHECKING, Any

from jobs.scripts.inside import items
from jobs.scripts.inside.items import Offered
from jobs.scripts.inside.output import logger
from jobs.scripts.inside.records import Record, Status, StatusInfo
from jobs.scripts.inside.scope import Misuse, Scope

if TYPE_CHECKING:
    from jobs.scripts.ends import End

Offer = tuple[Any, ...]


def _run(scope: Scope, item: Offered, lazy: dict[str, Any], **variables: Any) -> dict[str, Any]:
    """Returns what the script changed of the item."""
    lazy["data"] = lambda: item._document.data
    scope.run(lazy, item=item, attachments=item._attachments, **variables)
    return items.changes(item, scope.variables)


def migration(scope: Scope, offer: Offer) -> dict[str, Any]:
    return _run(scope, Offered(offer, items.EDITABLE), {})


def error_handling(
    scope: Scope,
    offer: Offer,
    job: dict[str, Any],
    facts: dict[str, Any],
    source: "End",
    target: "End",
) -> dict[str, Any] | None:
    from jobs.scripts.inside.connecting import connected

    item = Offered(offer, ["attributes"])
    info = StatusInfo(Status.FAILED, facts["error"], [Status.FAILED, Status.FAILED_RETRYABLE])
    with connected(source_connector=source, target_connector=target) as connectors:
        changes = _run(
            scope,
            item,
            {"datasource": lambda: connectors["target_connector"].datasource},
            job=Record("job", **job),
            job_item=Record("job_item", item=item, **facts),
            status_info=info,
            Status=Status,
            **connectors,
        )
    if info.error_message != facts["error"]:
        logger.warning("%s", info.error_message)
    return changes if info.status is Status.FAILED_RETRYABLE else None


def trace(scope: Scope, offer: Offer, status: str) -> bool:
    item = Offered(offer)
    job_item = Record("job_item", item=item, status=status)
    scope.run({}, item=item, job_item=job_item, trace=False)
    _require_unchanged(item)
    return bool(scope.variables.get("trace"))


def comparison(scope: Scope, source: Offer, target: Offer | None) -> tuple[str, str]:
    """The script may edit its copies, to drop what should not count."""
    ours = Offered(source, ["attributes"], "source_item")
    theirs = Offered(target, ["attributes"], "target_item") if target else None
    allowed = [Status.EQUAL, Status.DIFFERENT, Status.MISSING]
    info = StatusInfo(Status.EQUAL if theirs else Status.MISSING, "", allowed)
    scope.run(
        {
            "source_data": lambda: ours._document.data,
            "target_data": lambda: theirs and theirs._document.data,
        },
        source_item=ours,
        target_item=theirs,
        source_attachments=ours._attachments,
        target_attachments=theirs._attachments if theirs else {},
        job_item=Record("job_item", item=ours),
        status_info=info,
        Status=Status,
    )
    return info.status.value, info.error_message


def job(scope: Scope, offer: Offer | None, end: "End") -> None:
    from jobs.scripts.inside.connecting import connected

    item = Offered(offer) if offer else None
    with connected(connector=end) as connectors:
        lazy = {
            "datasource": lambda: connectors["connector"].datasource,
            "data": lambda: item and item._document.data,
        }
        scope.run(lazy, item=item, attachments=item._attachments if item else {}, **connectors)
        if item:
            _require_unchanged(item)


def _require_unchanged(item: Offered) -> None:
    if items.attribute_changes(item):
        raise Misuse("This kind of script cannot change item.attributes. Use a migration script.")
