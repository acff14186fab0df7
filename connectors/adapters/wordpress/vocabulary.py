"""WordPress's content as items: the same from a live site and from an export.

Attributes carry the names of the REST API. Their values are raw: as an editor typed them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from connectors.description import Attribute, Description, ItemType, ReferenceType
from connectors.item import Item, Reference
from connectors.values import Value, fingerprint

# Each family has a table of its own in WordPress, and so numbers its items by itself.
Family = Literal["post", "term", "user", "comment"]

USER, COMMENT, MEDIUM = "user", "comment", "attachment"
MENU, MENU_ITEM = "nav_menu", "nav_menu_item"
# Before the key of a custom field.
META = "meta."
# The attachment that holds a medium's original.
CONTENT = "content"

_POST = [
    Attribute("title", "text"),
    Attribute("slug", "text"),
    Attribute("status", "text"),
    Attribute("date", "datetime"),
    Attribute("template", "text"),
    Attribute("comment_status", "text"),
    Attribute("ping_status", "text"),
]
_WRITING = [
    *_POST,
    Attribute("content", "text", format="wordpress"),
    Attribute("excerpt", "text", format="wordpress"),
    # Only a post that has a password has the attribute. Clauses and rules can ask `protected`.
    Attribute("password", "text", sensitive=True),
    Attribute("protected", "boolean"),
    Attribute("sticky", "boolean"),
    Attribute("format", "text"),
    Attribute("menu_order", "integer"),
]
_TERM = [
    Attribute("name", "text"),
    Attribute("slug", "text"),
    Attribute("description", "text", format="html"),
]
_SPECIAL = {
    MEDIUM: [
        *_POST,
        Attribute("caption", "text", format="wordpress"),
        Attribute("description", "text", format="wordpress"),
        Attribute("alt_text", "text"),
        Attribute("mime_type", "text"),
        Attribute("filename", "text"),
    ],
    MENU_ITEM: [
        # Empty where the menu shows the title of its object.
        Attribute("title", "text"),
        Attribute("status", "text"),
        # `custom`, `post_type`, `taxonomy` or `post_type_archive`.
        Attribute("type", "text"),
        # The post type or taxonomy that it leads to.
        Attribute("object", "text"),
        # Only a `custom` one has a URL of its own.
        Attribute("url", "text", format="json"),
        Attribute("description", "text"),
        Attribute("attr_title", "text"),
        Attribute("target", "text"),
        Attribute("classes", "text", multiple=True),
        Attribute("xfn", "text", multiple=True),
        Attribute("menu_order", "integer"),
    ],
    MENU: [
        *_TERM,
        Attribute("locations", "text", multiple=True),
        Attribute("auto_add", "boolean"),
    ],
    USER: [
        *(Attribute(name, "text") for name in ("login", "email", "name", "slug", "nickname")),
        *(Attribute(name, "text") for name in ("first_name", "last_name", "url")),
        Attribute("description", "text", format="html"),
        Attribute("roles", "text", multiple=True),
    ],
    COMMENT: [
        Attribute("content", "text", format="html"),
        # `approved` or `hold`.
        Attribute("status", "text"),
        # `comment`, `pingback`, `trackback`, or a plugin's own.
        Attribute("type", "text"),
        Attribute("date", "datetime"),
        *(Attribute(f"author_{name}", "text") for name in ("name", "email", "url", "ip")),
        Attribute("author_user_agent", "text"),
    ],
}
_REFERENCES = [
    ReferenceType("parent", strong=True, weak_on_cycle=True),
    ReferenceType("author", strong=True, weak_on_cycle=True, dispensable=True),
    ReferenceType("featured_media", strong=True, weak_on_cycle=True, dispensable=True),
    ReferenceType("post", strong=True),
    ReferenceType("attached_to"),
    ReferenceType("menu", strong=True),
    ReferenceType("object", strong=True),
    ReferenceType("children", reverse_of="parent"),
    ReferenceType("comments", reverse_of="post"),
    ReferenceType("attachments", reverse_of="attached_to"),
    ReferenceType("menu_items", reverse_of="menu"),
]
_TAKEN = {USER, COMMENT, "embeds", "links", *(kind.name for kind in _REFERENCES)}
_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#039;": "'", "&#038;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))


# Ids and types.


def item_id(type: str, number: int | str) -> str:
    return f"{type}:{number}"


def split_id(id: str) -> tuple[str, int]:
    """Raises ValueError for an id that no live site gives."""
    type, _, number = id.rpartition(":")
    return type, int(number)


def term_type(taxonomy: str, post_types: Iterable[str] = ()) -> str:
    """The item type of a taxonomy's terms, and the reference type that leads to them.

    It is the taxonomy's name unless that means something else, as a plugin's `author` does.
    """
    return f"{taxonomy}_term" if taxonomy in _TAKEN or taxonomy in post_types else taxonomy


def item_type(family: Family, name: str, meta: Iterable[str] = (), *, own: str = "") -> ItemType:
    """`meta` has the keys of its custom fields. `own` is WordPress's name, where it differs."""
    attributes = _SPECIAL.get(name) or (_WRITING if family == "post" else _TERM)
    fields = [Attribute(META + key, format="json") for key in sorted(meta)]
    details = {"wordpress": family} | ({"name": own} if own not in ("", name) else {})
    return ItemType(name, [*attributes, *fields], details=details)


def family_of(kind: ItemType) -> Family | None:
    """None for a type that is not WordPress's."""
    family: Family | None = kind.details.get("wordpress")
    return family


def describe(types: Sequence[ItemType], sites: Iterable[str], **metadata: Value) -> Description:
    terms = [
        ReferenceType(kind.name, strong=True, weak_on_cycle=True, dispensable=True)
        for kind in types
        if family_of(kind) == "term" and kind.name != MENU
    ]
    return Description(
        list(types),
        [*_REFERENCES, *terms],
        {"system": "wordpress", **metadata},
        sites=list(dict.fromkeys(site.rstrip("/") for site in sites if site)),
    )


# Items.


def plain(stored: str) -> str:
    """A name as it was typed: WordPress stores the term or person `R&D` as `R&amp;D`."""
    return _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], stored)


def references(type: str, to: str, *numbers: int | str | None) -> list[Reference]:
    """References of one type to items of the type `to`. WordPress writes 0 for none."""
    return [Reference(type, item_id(to, n)) for n in numbers if n and n != "0"]


def post_addresses(site: str, type: str, number: int | str, *links: str | None) -> dict[str, str]:
    """`site` is the root that visitors use. `links` are the permalink, then the guid."""
    keys = {"page": ("page_id", "p"), MEDIUM: ("attachment_id", "p")}.get(type, ("p",))
    short = [f"{site.rstrip('/')}/?{key}={number}" for key in keys]
    return _pages(*links[:1], *short, *links[1:]) | {f"post:{number}": "id"}


def file_addresses(original: str, copies: Mapping[str, tuple[int, int]]) -> dict[str, str]:
    """`copies` has each scaled copy's width and height by URL. Join these after `post_addresses`,
    since a medium's guid is its file."""
    sized = {url: f"file {w}x{h}" for url, (w, h) in copies.items() if url != original}
    return {original: "file"} | sized


def term_addresses(site: str, type: str, number: int | str, *links: str | None) -> dict[str, str]:
    short = [f"{site.rstrip('/')}/?cat={number}"] if type == "category" else []
    return _pages(*links, *short) | {f"term:{number}": "id"}


def user_addresses(site: str, number: int | str, *links: str | None) -> dict[str, str]:
    return _pages(*links, f"{site.rstrip('/')}/?author={number}") | {f"user:{number}": "id"}


def comment_addresses(number: int | str, post_link: str | None) -> dict[str, str]:
    return _pages(post_link and f"{post_link.partition('#')[0]}#comment-{number}")


def build(
    type: str,
    number: int | str,
    attributes: Mapping[str, Value],
    refers: Iterable[Reference] = (),
    addresses: dict[str, str] | None = None,
    *,
    link: str | None = None,
    modified: datetime | None = None,
    creator: str | None = None,
    floating: bool = False,
    file: Value = None,
) -> Item:
    """An item with its standard columns and stamp. Attributes that are None are left out.

    `link` is its permalink and `creator` its author's login. `floating` says that the date is a
    draft's, which moves at each save. `file` is whatever tells one version of a medium's file
    from the next. The stamp covers only attributes, references and `file`.
    """
    held = {name: value for name, value in attributes.items() if value is not None}
    if "password" in held:
        held["protected"] = bool(held["password"])
        if not held["protected"]:
            del held["password"]
    edges = sorted(set(refers))
    stamped = held | {"date": None} if floating else held
    names = (held.get(name) for name in ("login", "title", "name", "filename", "slug"))
    return Item(
        id=item_id(type, number),
        type=type,
        name=next(filter(None, names), f"{type} {number}"),
        stamp=fingerprint([type, stamped, edges, file]),
        path=_path(link),
        modified=modified,
        created=held.get("date"),
        creator=creator,
        approval_status=held.get("status"),
        attributes=held,
        references=edges,
        size=sum(len(value) for value in held.values() if isinstance(value, str)),
        whole=type != MEDIUM,
        addresses=addresses or None,
    )


def _pages(*urls: str | None) -> dict[str, str]:
    # A guid need not be a URL.
    return {url: "page" for url in urls if url and url.startswith(("http://", "https://"))}


def _path(link: str | None) -> str | None:
    """A plain permalink, such as `/?p=7`, has none."""
    try:
        parts = urlsplit(link or "")
    except ValueError:
        return None
    return None if parts.query or not parts.path else parts.path.rstrip("/") or "/"
