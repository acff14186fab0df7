"""Objects as JSON, and forms as values."""

import json
import re
from decimal import Decimal
from hashlib import md5

from tests.doubles.cmis.model import NAME, RELATIONSHIP, TYPE
from tests.doubles.cmis.repository import Fault

CONSUMER = "{http://www.alfresco.org/model/content/1.0}cmobject.Consumer"
_NUXEO = {
    "cmis:read": ["cmis:read", "Read"],
    "cmis:write": ["cmis:read", "cmis:write", "ReadWrite"],
    "cmis:all": ["cmis:read", "cmis:write", "cmis:all", "Everything"],
}
_PARSERS = {"integer": int, "datetime": int, "decimal": Decimal, "boolean": "true".__eq__}


def dumps(data):
    """A decimal is a number, with all its digits."""
    return re.sub(r'"\\u0000([-\d.]+)"', r"\1", json.dumps(data, default=lambda d: f"\0{d:f}"))


def properties_of(repository, node, state):
    product, working = repository.product, node.working
    kind = repository.types[state.properties[TYPE]]
    found = dict.fromkeys(repository.definitions(state.properties)) | state.properties
    live = product == "nuxeo" and state is repository.shown(node)
    found |= {
        "cmis:objectId": node.id if live else state.id,
        "cmis:baseTypeId": kind["baseId"],
        "cmis:createdBy": node.states[0].modifier,
        "cmis:creationDate": 1_600_000_000_000 + int(node.id[1:]),
        "cmis:lastModifiedBy": state.modifier,
        "cmis:lastModificationDate": state.modified,
        "cmis:changeToken": None if product == "alfresco" else str(state.modified),
    }
    if node.is_folder:
        parent = node.parents[0].id if node.parents else None
        return found | {"cmis:path": repository.path(node), "cmis:parentId": parent}
    if product == "alfresco" and state is working:
        found[NAME] += " (Working Copy)"
    found |= {
        "cmis:versionSeriesId": node.id,
        "cmis:versionLabel": state.label,
        "cmis:checkinComment": state.comment,
        "cmis:isLatestVersion": state is node.states[-1],
        "cmis:isMajorVersion": bool(state.label and state.label.endswith(".0")),
        "cmis:isPrivateWorkingCopy": state is working,
        "cmis:isVersionSeriesCheckedOut": bool(working),
        "cmis:versionSeriesCheckedOutId": working and working.id,
        "cmis:versionSeriesCheckedOutBy": working and working.modifier,
    }
    if state.content is not None:
        found |= {
            "cmis:contentStreamLength": len(state.content),
            "cmis:contentStreamMimeType": state.mime_type,
            "cmis:contentStreamFileName": found[NAME] if product == "alfresco" else state.file_name,
        }
        if product == "nuxeo":
            found["cmis:contentStreamHash"] = [f"{{md5}}{md5(state.content).hexdigest()}"]
        else:
            found["cmis:contentStreamId"] = state.stream
    return found


def relationship_of(repository, id):
    type, *ends = repository.relationships[id]
    source, target = (properties_of(repository, n, repository.shown(n)) for n in ends)
    found = {"cmis:objectId": id, TYPE: type, "cmis:baseTypeId": RELATIONSHIP, NAME: id}
    ids = {"cmis:sourceId": source["cmis:objectId"], "cmis:targetId": target["cmis:objectId"]}
    return found | ids


def wrapped(repository, properties, succinct):
    if succinct:
        return {"succinctProperties": properties}
    known = repository.definitions(properties) if TYPE in properties else {}
    return {
        "properties": {
            id: {"id": id, "type": known[id]["propertyType"] if known else "id", "value": value}
            for id, value in properties.items()
        }
    }


def acl_of(repository, node, basic):
    product, aces = repository.product, []

    def spelt(permission):
        if product == "nuxeo":
            return [p for p in _NUXEO[permission] if not basic or p.startswith("cmis:")]
        return ["cmis:read" if basic and permission == CONSUMER else permission]

    for direct, entries in ((True, node.aces), (False, repository.inherited(node))):
        for who, held in entries.items():
            # Alfresco hides an inherited permission that is also set directly.
            held = (
                held - node.aces.get(who, set()) if product == "alfresco" and not direct else held
            )
            if listed := sorted({name for each in held for name in spelt(each)}):
                aces.append((who, listed, direct))
    if product == "nuxeo" and not node.inherits:
        aces.append((repository.anyone, ["Nothing"], True))
    return {
        "aces": [
            {"principal": {"principalId": who}, "permissions": listed, "isDirect": direct}
            for who, listed, direct in aces
        ],
        "isExact": not basic if product == "alfresco" else not node.denied,
    }


def indexed(form, keys, values):
    """Pairs such as `propertyId[0]` and `propertyValue[0]`, or `propertyValue[0][0]` and on."""
    pairs = {}
    while (key := form.get(f"{keys}[{len(pairs)}]")) is not None:
        at, several = f"{values}[{len(pairs)}]", []
        while f"{at}[{len(several)}]" in form:
            several.append(form[f"{at}[{len(several)}]"])
        if key in pairs:
            raise Fault("invalidArgument", f"{key} is given twice.")
        pairs[key] = [form[at]] if at in form else several
    return pairs


def typed(repository, form):
    known = {n: p for t in repository.types.values() for n, p in t["propertyDefinitions"].items()}
    properties = {}
    for name, texts in indexed(form, "propertyId", "propertyValue").items():
        if name not in known:
            raise Fault("invalidArgument", f"{name} is unknown!")
        try:
            parsed = list(map(_PARSERS.get(known[name]["propertyType"], str), texts))
        except (ValueError, ArithmeticError):
            raise Fault("invalidArgument", f"{name} has a value of another type!") from None
        multi = known[name]["cardinality"] == "multi"
        properties[name] = (parsed if multi else parsed[0]) if parsed else None
    return properties
