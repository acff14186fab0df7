"""Attributes and references as the fields of a request."""

from collections.abc import Collection

from connectors.adapters.wordpress import fitting
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.drafts import Draft, numbers_of
from connectors.adapters.wordpress.site import Kind
from connectors.adapters.wordpress.vocabulary import COMMENT, MEDIUM, MENU, MENU_ITEM, META
from connectors.item import Item


def creation(draft: Draft, names: Collection[str]) -> Record:
    # WordPress spends queries even on an empty field.
    body = {
        field: value
        for field, value in _fields(draft, names).items()
        if value and (field, value) != ("format", "standard")
    }
    # A taxonomy can have a default term. Tags have none.
    return {field: [] for field in terms_of(draft.kind, None) if field != "tags"} | body


def update(draft: Draft, names: Collection[str], held: Item) -> Record:
    kept = terms_of(draft.kind, held)
    # These would become Motion's own, or be taken from what the menu shows.
    if draft.kind.type == COMMENT:
        kept = {n: v for n in ("author_ip", "author_user_agent") if (v := held.attributes.get(n))}
    elif draft.kind.type == MENU_ITEM:
        kept = {name: held.attributes[name] for name in ("title", "description")}
        kept |= _fields(draft, draft.values.keys() & kept.keys())
    return kept | _fields(draft, names)


def terms_of(kind: Kind, held: Item | None) -> Record:
    """Each save gives a post without categories the default one, unless it says it has none."""
    return {
        field: numbers_of(held, taxonomy.type) if held else []
        for field, taxonomy in kind.taxonomies.items()
        if taxonomy.type != MENU
    }


def _fields(draft: Draft, names: Collection[str]) -> Record:
    kind = draft.kind
    body: Record = {}
    for name in filter(draft.values.__contains__, names):
        value = draft.values[name]
        if name.startswith(META):
            body.setdefault("meta", {})[name.removeprefix(META)] = value
        elif name == "date":
            body["date_gmt"] = value.replace(tzinfo=None).isoformat()
        elif (kind.type, name, value) == (MEDIUM, "status", "inherit"):
            # The API does not take the word, and WordPress makes any other status that.
            body[name] = "publish"
        else:
            body[fitting.FIELDS.get(name, name)] = value
    for name, field in fitting.reference_fields(kind).items():
        if name in names and name in draft.numbers:
            numbers = draft.numbers[name]
            if field in kind.taxonomies and name != "menu":
                body[field] = sorted(set(numbers))
            else:
                body[field] = numbers[0] if numbers else 0
    return body
