"""The types and the system attributes, under the names that migration-center's users know."""

from dataclasses import replace

from connectors.adapters.opentext.categories import Category
from connectors.adapters.opentext.tree import LONGEST_NAME
from connectors.description import Attribute, ItemType, ReferenceType
from connectors.documents import permissions, vocabulary
from connectors.documents.vocabulary import DOCUMENT, FOLDER

SYSTEM = "opentext"
# What a scan gives, besides folders and documents.
SHORTCUT, URL, OTHER = "shortcut", "url", "other"
ORIGINAL = "original"
# What rules can make. Each type whose name starts with PHYSICAL is a physical item.
AS_FOLDER, AS_DOCUMENT = "opentext_folder", "opentext_document"
COMPOUND, EMAIL, PHYSICAL = "opentext_compound", "opentext_email", "opentext_physical_"
RECORD = "opentext_rm_classification"
# The references of a compound document, and how a physical item's own properties start.
CHILDREN, PROPERTY = "children", "property#"
VERSION_CONTROLS = LINEAR, MINOR, MAJOR = ("0", "1", "2")
# By attribute, the server's name for it.
RECORD_DETAILS = {
    "RMClassification": "class_id",
    "RecordDate": "record_date",
    "Status": "status",
    "StatusDate": "status_date",
    "ReceivedDate": "received_date",
    "LastReviewDate": "last_review_date",
    "NextReviewDate": "next_review_date",
    "RSI": "rsi",
    "Essential": "essential",
    "Storage": "storage",
    "Official": "official",
    "Accession": "accession",
    "Subject": "subject",
    "Originator": "originator",
    "Establishment": "establishment",
    "Addressee": "addressee",
    "SentTo": "sent_to",
}
# By attribute, the server's name for it in a creation, and in an update.
PHYSICAL_DETAILS = {
    "HomeLocation": ("default_location", "homeLocation"),
    "Client": ("client_id", "client_ID"),
    "LocatorType": ("locator_type", "LocatorType"),
    "ReferenceRate": ("ref_rate", "RefRate"),
    "OffsiteStorageID": ("offsite_stor_id", "OffsiteStorID"),
    "TemporaryID": ("temporary_id", "TemporaryID"),
    "UniqueId": ("unique_id", ""),
    "Keywords": ("keywords", ""),
}
LOCATOR = {"Facility": "facility", "Area": "area", "Locator": "box_locator"}


def _texts(*names: str, multiple: bool = False) -> list[Attribute]:
    return [Attribute(name, "text", multiple) for name in names]


_ANY = [
    Attribute("Name", "text", max_length=LONGEST_NAME),
    *_texts("ParentFolder", "Description", "ImpersonateUser"),
    *_texts("ACLs", "Classifications", "Shortcuts", multiple=True),
]
_CONTENT = [
    *_ANY,
    *_texts("ContentName", "ContentHash", "mc_content_location"),
    *_texts("RenditionTypes", "RenditionPaths", multiple=True),
    Attribute("VersionControl", "text", allowed=list(VERSION_CONTROLS)),
]
_PHYSICAL = [
    *_ANY,
    *(
        Attribute(name, "text", name == "Keywords", required=name == "HomeLocation")
        for name in PHYSICAL_DETAILS
    ),
    Attribute("PhysicalItemType", "text", required=True),
    *_texts("PhysicalBoxPath", *LOCATOR),
]
_RECORD = [
    Attribute(
        name, "date" if name.endswith("Date") else "boolean" if name == "Official" else "text"
    )
    for name in RECORD_DETAILS
]
_SCANNED = [
    Attribute("subtype", "integer"),
    Attribute(vocabulary.DESCRIPTION, "text"),
    *_texts("Classifications", multiple=True),
    permissions.ATTRIBUTE,
]
# Casefolded. A category's attribute of such a name goes by its qualified name alone.
RESERVED = {each.name.casefold() for each in (*_CONTENT, *_SCANNED)} | {"path", "creator", "locale"}
REFERENCE_TYPES = [*vocabulary.REFERENCE_TYPES, ReferenceType(ORIGINAL, strong=True)]


def item_types(categories: list[Category]) -> list[ItemType]:
    held = [replace(each, name=f"{RECORD}#{each.name}") for each in _RECORD]
    held += [
        replace(field.attribute, name=category.qualified(field), required=False)
        for category in categories
        for field in category.fields
    ]
    scanned = [*_SCANNED, *held]
    own = [
        each for each in vocabulary.DOCUMENT_ATTRIBUTES if each not in vocabulary.FOLDER_ATTRIBUTES
    ]
    return [
        ItemType(FOLDER, scanned, container=True),
        ItemType(DOCUMENT, [*own, *scanned]),
        ItemType(SHORTCUT, scanned),
        ItemType(URL, [Attribute(URL, "text"), *scanned]),
        ItemType(OTHER, scanned),
        ItemType(AS_FOLDER, _ANY),
        *(ItemType(name, _CONTENT) for name in (AS_DOCUMENT, EMAIL, COMPOUND)),
        *(ItemType(PHYSICAL + name, _PHYSICAL) for name in ("item", "container", "box")),
        ItemType(RECORD, _RECORD),
        *map(_as_type, categories),
    ]


def placed_names(categories: list[Category]) -> set[str]:
    """Casefolded: the attributes that have a place on some node."""
    names = {each.name for kind in item_types(categories) for each in kind.attributes}
    return {name.casefold() for name in names} | RESERVED


def _as_type(category: Category) -> ItemType:
    return ItemType(
        category.label,
        [
            replace(field.attribute, name=category.qualified(field))
            if field.attribute.name.casefold() in RESERVED
            else field.attribute
            for field in category.fields
        ],
    )
