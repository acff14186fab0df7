"""Delete items: to the trash where there is one, and only once nothing refers to them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from connectors.adapters.wordpress.names import number_in, own_id
from connectors.adapters.wordpress.referrers import referrers
from connectors.adapters.wordpress.sending import Refusal, Reply, Request, Sender
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU_ITEM, USER
from connectors.errors import ItemError, Orphaned, Retry
from connectors.item import Item

# The answers to a delete that is repeated after its reply was lost.
_GONE = ("rest_already_trashed", "rest_term_invalid", "_invalid_id")


def delete(
    site: Site, sender: Sender, items: Sequence[Item], started: datetime
) -> dict[str, ItemError | None]:
    waiting = {own_id(item.id): item for item in items}
    try:
        needed_by = referrers(site, items, started) if items else {}
    except Retry:
        raise
    except ItemError as fault:
        return {item.id: ItemError(f"What uses it cannot be listed. {fault}") for item in items}
    outcomes: dict[str, ItemError | None] = {}
    for id, post in _with_staying_posts(waiting, needed_by).items():
        outcomes[id] = Orphaned(f"It stays as long as {post} does.", [post])
        del waiting[id]
    gone: set[str] = set()
    while free := [id for id in waiting if gone.issuperset(needed_by.get(id, ()))]:
        wave = [waiting.pop(id) for id in free]
        outcomes |= zip(free, _remove(site, sender, wave), strict=True)
        gone.update(id for id in free if outcomes[id] is None)
    for id, item in waiting.items():
        others = [each for each in dict.fromkeys(needed_by[id]) if each not in gone]
        # Those that only stay with it are not the cause.
        others.sort(key=lambda each: each in outcomes)
        message = f"It stays, since it is used by {', '.join(others[: Orphaned.MOST])}."
        if item.type == MEDIUM or site.kinds[item.type].family in ("term", "user"):
            message += " Posts in the trash count too."
        elif item.approval_status == "publish":
            message += " It is still public. To withdraw it anyway, trash it in WordPress."
        outcomes[id] = Orphaned(message, others)
    return {item.id: outcomes[own_id(item.id)] for item in items}


def _with_staying_posts(
    items: Mapping[str, Item], needed_by: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """By comment, its post, where that is among `items` too and cannot go."""
    staying = set(items)
    while free := [
        id for id in staying if all(r in items and r not in staying for r in needed_by.get(id, ()))
    ]:
        staying.difference_update(free)
    return {
        id: to
        for id, item in items.items()
        for type, to in item.references
        if (item.type, type) == (COMMENT, "post") and to in staying
    }


def _remove(site: Site, sender: Sender, items: Sequence[Item]) -> list[ItemError | None]:
    requests = []
    for item in items:
        kind = site.kinds[item.type]
        # Without an heir, WordPress destroys the user's posts, those that the API hides too.
        query = {"reassign": str(site.account["id"])} if kind.type == USER else {}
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
