"""Type definitions, spelt as the Browser binding gives them."""

DOCUMENT, FOLDER = "cmis:document", "cmis:folder"
RELATIONSHIP, SECONDARY = "cmis:relationship", "cmis:secondary"
NAME, TYPE, ASPECTS = "cmis:name", "cmis:objectTypeId", "cmis:secondaryObjectTypeIds"


def _properties(names, kind="string", updatability="readwrite", **more):
    facts = {"propertyType": kind, "cardinality": "single", "updatability": updatability}
    facts |= {"required": False, "inherited": False} | more
    return {id: {"id": id, "queryName": id} | facts for id in names.split()}


def _fixed(names, kind="string"):
    return _properties(names, kind, "readonly")


_OBJECT = {
    **_properties(NAME, required=True),
    **_properties("cmis:description"),
    **_properties(TYPE, "id", "oncreate", required=True),
    **_properties(ASPECTS, "id", cardinality="multi"),
    **_fixed("cmis:objectId cmis:baseTypeId", "id"),
    **_fixed("cmis:createdBy cmis:lastModifiedBy cmis:changeToken"),
    **_fixed("cmis:creationDate cmis:lastModificationDate", "datetime"),
}
_DOCUMENT = {
    **_fixed("cmis:versionSeriesId cmis:versionSeriesCheckedOutId cmis:contentStreamId", "id"),
    **_fixed("cmis:versionLabel cmis:checkinComment cmis:versionSeriesCheckedOutBy"),
    **_fixed("cmis:contentStreamMimeType cmis:contentStreamFileName"),
    **_fixed("cmis:contentStreamLength", "integer"),
    **_fixed("cmis:isLatestVersion cmis:isMajorVersion cmis:isPrivateWorkingCopy", "boolean"),
    **_fixed("cmis:isVersionSeriesCheckedOut", "boolean"),
    **_properties("cmis:contentStreamHash", updatability="readonly", cardinality="multi"),
}
_INVOICE = {
    **_properties("acme:number", "integer", required=True),
    **_properties("acme:total", "decimal"),
    **_properties("acme:due", "datetime"),
    **_properties("acme:paid", "boolean"),
    **_properties("acme:tags", cardinality="multi"),
    **_properties("acme:code", maxLength=4),
    **_properties("acme:state", openChoice=False, choice=[{"value": "new"}, {"value": "sent"}]),
    **_properties("acme:origin", updatability="oncreate"),
}
_DUBLIN_CORE = "cm:publisher cm:contributor cm:type cm:identifier cm:dcsource cm:coverage cm:rights"
_ASPECTS = {
    "P:cm:titled": _properties("cm:title cm:description"),
    "P:cm:author": _properties("cm:author"),
    "P:cm:dublincore": _properties(f"{_DUBLIN_CORE} cm:subject"),
    "P:cm:taggable": _properties("cm:taggable", "id", cardinality="multi"),
    "P:app:inlineeditable": _properties("app:editInline", "boolean"),
    "P:sys:localized": _fixed("sys:locale"),
}


def types_of(product):
    types = {}

    def add(id, parent, properties, **more):
        above = types.get(parent, {"baseId": id, "propertyDefinitions": {}})
        inherited = {n: p | {"inherited": True} for n, p in above["propertyDefinitions"].items()}
        types[id] = above | {"id": id, "parentId": parent, "creatable": True} | more
        types[id]["propertyDefinitions"] = inherited | properties

    add(DOCUMENT, None, _OBJECT | _DOCUMENT, versionable=True, contentStreamAllowed="allowed")
    add(FOLDER, None, _OBJECT | _fixed("cmis:path") | _fixed("cmis:parentId", "id"))
    ends = _properties("cmis:sourceId cmis:targetId", "id", "oncreate")
    add(RELATIONSHIP, None, _OBJECT | ends, creatable=False)
    add("R:cm:references", RELATIONSHIP, {})
    add("D:acme:invoice", DOCUMENT, _INVOICE)
    add("D:acme:scan", DOCUMENT, {}, versionable=False)
    add("F:acme:case", FOLDER, _properties("acme:court"))
    if product != "nuxeo":
        add(SECONDARY, None, {}, creatable=False)
        for id, properties in _ASPECTS.items():
            add(id, SECONDARY, properties, creatable=False)
    return types
