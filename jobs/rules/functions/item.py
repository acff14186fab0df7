from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Annotated

from connectors.item import Item
from connectors.values import Value
from jobs.rules.casting import brief, one_or_several, text_of
from jobs.rules.context import Pointer, Rendition, Subject
from jobs.rules.declaring import Takes, function

about_item = partial(function, group="The item")


def _held(item: Item, type: str) -> list[str]:
    return [to for kind, to in item.references if kind.casefold() == type.casefold()]


def _content_hash(item: Item) -> str | None:
    if item.attachments:
        return item.attachments[0].checksum()
    return item.body and sha256(item.body.text.encode(errors="surrogatepass")).hexdigest()


def _previous(item: Item) -> str | None:
    return next(iter(_held(item, "previous_version")), None)


_INTERNAL: dict[str, Callable[[Subject], Value]] = {
    "Id": lambda subject: subject.number,
    "Is_update": lambda subject: subject.is_update,
    "Content_location": lambda subject: subject.item.path,
    "Content_hash": lambda subject: _content_hash(subject.item),
    "Id_in_source_system": lambda subject: subject.item.id,
    "Parent_version_object_id": lambda subject: _previous(subject.item),
    "Level_in_version_tree": lambda subject: None if _previous(subject.item) else 1,
    "Scanned_date": lambda subject: subject.scanned_at,
}


def _internal(name: Value) -> Callable[[Subject], Value]:
    for known, get in _INTERNAL.items():
        if known.casefold() == text_of(name).strip().casefold():
            return get
    raise ValueError(f"Unknown internal attribute {brief(name)}. Use {', '.join(_INTERNAL)}.")


@about_item(
    "GetInternalAttributeValue",
    {"GetInternalAttributeValue('Id_in_source_system')": '"2020/report.pdf"'},
)
def get_internal_attribute_value(
    name: Annotated[Callable[[Subject], Value], Takes(_internal, names="internal")],
    *,
    subject: Subject,
) -> Value:
    """Gives what Motion knows of the item: `Id` (its number in the catalog), `Is_update` (whether
    it was migrated before), `Id_in_source_system`, `Content_location` (its path), `Content_hash`
    (the SHA-256 of its first attachment, or else its body), `Scanned_date`,
    `Parent_version_object_id` (the id in its reference `previous_version`) or
    `Level_in_version_tree` (1 without such a reference, and else null)."""
    return name(subject)


@about_item("Reference", {"Reference('parent')": '{"reference": "2020"}'})
def reference(
    type: Annotated[str, Takes(names="reference")], *, subject: Subject
) -> Pointer | list[Pointer] | None:
    """Gives the item's references of this type, or null. The target attribute then points at what
    those items have become on the target."""
    return one_or_several(list(map(Pointer, _held(subject.item, type))))


@about_item(
    "ReferenceTo", {"ReferenceTo(Concatenate('Customer:', 7))": '{"reference": "Customer:7"}'}
)
def reference_to(id: str) -> Pointer | None:
    """Like Reference, for the item with this id at the source."""
    return Pointer(id) if id else None


@about_item("Rendition", {"Rendition('content')": '{"rendition": "content"}'})
def rendition(name: str) -> Rendition | None:
    """Gives the item's attachment of this name, which then goes to the target under the attribute's
    name. A file's is `content`."""
    return Rendition(name) if name else None
