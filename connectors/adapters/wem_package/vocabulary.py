"""WEM's names for types and references."""

from connectors.description import ReferenceType

PROJECT, SITE, CHANNEL, STATIC_FILE = "Project", "Site", "Channel", "StaticFile"
CONTENT_TYPE, SITE_TYPES, CATEGORY = "ContentType", "SiteContentType", "vgnTaxonomyCategory"
# An instance has its content type's name, and this one while that is unknown.
INSTANCE = "ContentInstance"
# By element.
TYPES = {
    "project": PROJECT,
    "site": SITE,
    "channel": CHANNEL,
    "staticFile": STATIC_FILE,
    "objectType": "ObjectType",
    "contentType": CONTENT_TYPE,
    "siteContentType": SITE_TYPES,
    "contentInstance": INSTANCE,
    "workflow": "VgnWfDefinition",
    "programTask": "VgnProgramTask",
    "asLocale": "AsLocale",
}
SYSTEM_TYPES = ("ObjectType", "AsLocale")

PARENT_CHANNEL, CHANNEL_ORDER, CONTENT_CHANNEL = "parentChannel", "channelOrder", "contentChannel"
STRONG_ATTRIBUTE, WEAK_ATTRIBUTE = "strongAttributeReference", "weakAttributeReference"
PARENT_PROJECT, CONTENT_PROJECT = "parentProject", "contentProject"
PARENT_CATEGORY, CONTENT_CATEGORY = "parentCategory", "contentCategory"
PAGE_ITEM, SITE_CONTENT_TYPE, OBJECT_TYPE = "pageItem", "siteContentType", "itemObjectType"
TRANSLATION = "translation"

# Each strong type with the weak one that leads back.
_PAIRS = {
    PARENT_CHANNEL: "subChannel",
    CONTENT_CHANNEL: "channelContent",
    PAGE_ITEM: "itemPage",
    PARENT_PROJECT: "subProject",
    # WEM has no name for it. With one of its own, `subProject` leads to projects only.
    CONTENT_PROJECT: "projectContent",
    PARENT_CATEGORY: "subCategory",
    "parentLabel": "subLabel",
}
_STRONG = (CONTENT_CATEGORY, "contentLabel", SITE_CONTENT_TYPE, OBJECT_TYPE, "workflowAssociation")
# Packages hold no labels or workflow associations, but a job that names them stays valid.
REFERENCE_TYPES = [
    *(ReferenceType(name, strong=True) for name in (*_PAIRS, *_STRONG)),
    # A channel that fails does not hold back those after it.
    ReferenceType(CHANNEL_ORDER, strong=True, dispensable=True),
    *(ReferenceType(weak, reverse_of=strong) for strong, weak in _PAIRS.items()),
    ReferenceType(STRONG_ATTRIBUTE, strong=True, weak_on_cycle=True),
    ReferenceType(WEAK_ATTRIBUTE),
    ReferenceType(TRANSLATION),
]
