"""An item's type, values and references, in the terms of a WordPress site."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.site import Kind, Site, mapping
from connectors.adapters.wordpress.vocabulary import MEDIUM, MENU, MENU_ITEM, Family
from connectors.description import Attribute
from connectors.errors import ItemError, Unsupported
from connectors.settings import FlagField
from connectors.values import Value

# The REST API's names, where they are not those of the attributes.
FIELDS = {"login": "username", "date": "date_gmt"}
# What a file system holds beside files.
NO_CONTENT = ("folder", "symlink", "special")


def kind_for(site: Site, type: str) -> Kind | None:
    return site.kinds.get(type) or (site.kinds.get(MEDIUM) if type == "file" else None)


def require_kind(site: Site, type: str) -> Kind:
    if kind := kind_for(site, type):
        return kind
    if type in NO_CONTENT:
        raise Unsupported(f"WordPress has no place for a {type}.")
    raise ItemError(
        f"The site's REST API has no type {type!r}. Register it there with `show_in_rest`, or give "
        "the item another type with a rule."
    )


def attributes_of(kind: Kind) -> dict[str, Attribute]:
    """All of its family's, though the type may have no field for some."""
    return _attributes(kind.family, kind.type)


@cache
def _attributes(family: Family, type: str) -> dict[str, Attribute]:
    return {each.name: each for each in vocabulary.item_type(family, type).attributes}


def has_field(kind: Kind, name: str) -> bool:
    return name == "filename" or FIELDS.get(name, name) in kind.properties


def allowed(kind: Kind, name: str) -> list[str] | None:
    return mapping(kind.properties.get(name)).get("enum")


def reference_fields(kind: Kind) -> dict[str, str]:
    """By reference type, the field that holds it."""
    fields = {name: name for name in ("parent", "author", "featured_media", "post")}
    if kind.type == MEDIUM:
        fields["attached_to"] = fields.pop("post")
    if kind.type == MENU_ITEM:
        fields["object"] = "object_id"
    held = {
        name: field
        for name, field in fields.items()
        if field in kind.properties and field not in kind.taxonomies
    }
    for field, taxonomy in kind.taxonomies.items():
        held["menu" if taxonomy.type == MENU else taxonomy.type] = field
    return held


def reference_called(kind: Kind, name: str) -> str:
    """Rules may call a reference after its field, as in `categories`. Empty if there is none."""
    fields = reference_fields(kind).items()
    return next((each for each, field in fields if name.lower() in (each, field)), "")


def named_reference(kind: Kind, attribute: str) -> str:
    """The reference that an attribute gives by names: of terms, or an author's login."""
    reference = reference_called(kind, attribute)
    by_name = reference == "author" or any(t.type == reference for t in kind.taxonomies.values())
    return reference if by_name else ""


def leads_to(kind: Kind, reference: str, other: Kind) -> bool:
    """Whether such a reference can name such an item. Each family counts its own numbers."""
    if reference in ("post", "attached_to"):
        return other.family == "post"
    if reference == "object":
        return other.family in ("post", "term")
    types = {"parent": kind.type, "author": "user", "featured_media": MEDIUM, "menu": MENU}
    return other.type == types.get(reference, reference)


def fit(attribute: Attribute, value: Value) -> Value:
    """None stands for the empty value. Raises ItemError for one of another kind."""
    if attribute.multiple:
        return list(filter(None, (text(attribute.name, each) for each in listed(value))))
    if attribute.kind == "text":
        return text(attribute.name, value)
    try:
        if attribute.kind == "boolean":
            return FlagField.WORDS[str(value or False).lower()]
        if attribute.kind == "integer":
            return int(str(value or 0))
        return instant(value) if value else None
    except (KeyError, ValueError, OverflowError):
        expected = {"boolean": "true or false", "integer": "a whole number"}
        what = expected.get(attribute.kind, "a time, such as 2024-03-31T09:00:00Z")
        raise ItemError(f"{attribute.name}: WordPress needs {what}.") from None


def text(name: str, value: Value) -> str:
    if isinstance(value, list | dict | bytes):
        raise ItemError(f"{name}: WordPress needs a single text.")
    spelt = "" if value is None else str(value)
    try:
        spelt.encode()
    except UnicodeEncodeError:
        raise ItemError(f"{name}: It has bytes that are not UTF-8.") from None
    return spelt


def listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [] if value is None else [value]


def fit_meta(name: str, schema: Record, value: Value) -> Value:
    """As JSON. WordPress itself turns a text into the number or flag that a field is."""
    if schema.get("type") == "array" and value is not None:
        value = listed(value)
    elif schema.get("type") == "string" and isinstance(value, int | float):
        value = str(value)
    try:
        spelt = json.dumps(value, default=_as_text, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise ItemError(f"{name}: WordPress takes only what JSON can hold.") from None
    return json.loads(text(name, spelt))


def _as_text(value: Value) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    raise TypeError


def instant(value: Value) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).astimezone(UTC)
