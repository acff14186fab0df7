"""Delete items: to the trash where there is one, and only once nothing refers to them."""

from collections.abc import Sequence

from connectors.adapters.wordpress.names import number_in, own_id
from connectors.adapters.wordpress.referrers import referrers
from connectors.adapters.wordpress.sending import Refusal, Reply, Request, Sender
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.vocabulary import MENU_ITEM, USER
from connectors.errors import ItemError, Orphaned, Retry
from connectors.item import Item

# The answers to a delete that is repeated after its reply was lost.
_GONE = ("rest_already_trashed", "rest_term_invalid", "_invalid_id")


def delete(site: Site, sender: Sender, items: Sequence[Item]) -> dict[str, ItemError | None]:
    waiting = {own_id(item.id): item for item in items}
    try:
        needed_by = referrers(site, list(waiting)) if items else {}
    except Retry:
        raise
    except ItemError as fault:
        return {item.id: ItemError(f"What uses it cannot be listed. {fault}") for item in items}
    outcomes: dict[str, ItemError | None] = {}
    gone: set[str] = set()
    while free := [id for id in waiting if gone.issuperset(needed_by.get(id, ()))]:
        wave = [waiting.pop(id) for id in free]
        outcomes |= zip(free, _remove(site, sender, wave), strict=True)
        gone.update(id for id in free if outcomes[id] is None)
    for id, item in waiting.items():
        others = [each for each in dict.fromkeys(needed_by[id]) if each not in gone]
        message = f"It stays, since it is used by {', '.join(others[: Orphaned.MOST])}."
        if item.type == USER:
            message += " Posts in the trash count too: empty it, and retry."
        outcomes[id] = Orphaned(message, others)
    return {item.id: outcomes[own_id(item.id)] for item in items}


def _remove(site: Site, sender: Sender, items: Sequence[Item]) -> list[ItemError | None]:
    requests = []
    for item in items:
        kind = site.kinds[item.type]
        query = {"reassign": "false"} if kind.type == USER else {}
        if kind.family in ("term", "user") or kind.type == MENU_ITEM:
            query["force"] = "true"
        requests.append(Request(kind, number_in(item.id), {}, method="DELETE", query=query))
    replies = sender.send(requests)
    # Media have a trash only where the site says so, and a site can have none at all.
    again = [at for at, reply in enumerate(replies) if _code(reply) == "rest_trash_not_supported"]
    for at in again:
        requests[at].query["force"] = "true"
    for at, reply in zip(again, sender.send([requests[at] for at in again]), strict=True):
        replies[at] = reply
    return [
        r if isinstance(r, ItemError) and not _code(r).endswith(_GONE) else None for r in replies
    ]


def _code(reply: Reply) -> str:
    return reply.code if isinstance(reply, Refusal) else ""
