"""Delete items, unless that would take another along or alter it.

The API does not say what uses an item, so all pages and snippets are read to find out.
"""

from collections.abc import Iterable, Iterator, Sequence

from connectors.adapters.wagtail import fields
from connectors.adapters.wagtail.items import Items, is_locked
from connectors.adapters.wagtail.schema import DRAFT, PAGE, path_of, split
from connectors.adapters.wagtail.shapes import ID, STRUCT
from connectors.errors import Conflict, ItemError, Orphaned, Retry
from connectors.item import Item, Unseen


def delete(
    items: Items, leaving: Sequence[Item], everything: Iterable[Item | Unseen]
) -> list[ItemError | None]:
    users: dict[str, set[str]] = {item.id: set() for item in leaving}
    errors: dict[str, ItemError] = {}
    for other in everything:
        if isinstance(other, Unseen):
            fault = Retry(f"{other.id} may use it, and cannot be read. {other.reason}")
            return [fault] * len(leaving)
        for id in _used_by(items, other):
            if id in users and id != other.id:
                users[id].add(other.id)
    for item in leaving:
        if error := _obstacle(items, item):
            errors[item.id] = error
    going = [item.id for item in leaving if item.id not in errors]
    while going:
        while held := [id for id in going if not users[id].issubset(going)]:
            for id in held:
                errors[id] = _orphaned(sorted(users[id].difference(going)))
            going = [id for id in going if id not in errors]
        # Those that use each other go in the order given.
        for id in [id for id in going if not users[id]] or going[:1]:
            going.remove(id)
            try:
                _delete(items, id)
            except ItemError as error:
                errors[id] = error
        gone = users.keys() - errors.keys() - set(going)
        for id in going:
            users[id] -= gone
    return [errors.get(item.id) for item in leaving]


def _obstacle(items: Items, item: Item) -> ItemError | None:
    kind, number = split(item.id)
    if kind == PAGE and number in (items.site.root, *items.site.homes):
        return Orphaned("It is the root of a site, which would go with it.")
    if is_locked(item):
        return Orphaned("No token can fetch its file to keep it for an undo. Delete it in Wagtail.")
    try:
        now = items.fetch(item.id)
    except ItemError as error:
        return error
    if now and (now.attributes.get("filename"), items.digest(now)) != (
        item.attributes.get("filename"),
        items.digest(item),
    ):
        return Conflict("It was changed on the target just now.")
    return None


def _delete(items: Items, id: str) -> None:
    kind, number = split(id)
    if kind == PAGE and (children := items.api.get("pages/", child_of=number)["items"]):
        raise _orphaned([f"{PAGE}:{child['id']}" for child in children])
    items.api.delete(path_of(kind, number))


def _orphaned(users: Sequence[str]) -> Orphaned:
    more = ", …" * (len(users) > 3)
    return Orphaned(f"It stays, since others need it: {', '.join(users[:3])}{more}.", users)


def _used_by(items: Items, item: Item) -> Iterator[str]:
    """A mere link to a page does not count, or no page that is linked to could ever go."""
    yield from (to for _, to in item.references)
    yield item.attributes.get("alias_of", "")
    shapes = items.schema.models[item.type].fields
    others = [kind for kind in items.schema.kinds if kind != PAGE]
    for values in (item.attributes, item.attributes.get(DRAFT, {})):
        for name in values.keys() & shapes.keys():
            holds_keys = shapes[name].each.kind in (ID, STRUCT)
            for kind, number in fields.ids_in(shapes[name], values[name]):
                if kind != PAGE or holds_keys:
                    yield from (f"{each}:{number}" for each in ([kind] if kind else others))
