"""Physical items, containers and boxes. The server takes their details, and never shows them."""

from dataclasses import dataclass
from datetime import date

from audit.errors import did_you_mean
from connectors.adapters.opentext import times, tree
from connectors.adapters.opentext.given import Given
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
from connectors.adapters.opentext.vocabulary import LOCATOR, PHYSICAL_DETAILS, PROPERTY
from connectors.errors import ItemError
from connectors.values import Value

_FIXED = [name for name, (_, updated) in PHYSICAL_DETAILS.items() if not updated]


@dataclass
class Physical:
    subtype: int
    media_type: int
    # By attribute.
    details: Json
    properties: Json
    locator: Json
    box: list[str]

    def creation(self) -> Json:
        body = {PHYSICAL_DETAILS[name][0]: value for name, value in self.details.items()}
        if self.properties:
            body["physical_properties"] = list(self.properties)
            body |= {f"physical_properties_{name}": v for name, v in self.properties.items()}
        return body | {"media_type_id": self.media_type}

    def update(self, server: Server, id: int) -> str:
        """Gives a remark on what an update cannot reach."""
        details = {PHYSICAL_DETAILS[n][1]: v for n, v in self.details.items() if n not in _FIXED}
        for path, body in (("pometadata", details), ("poproperties", self.properties)):
            if body:
                url = f"v1/pocirculation/{path}"
                server.session.send("POST", url, body | {"ids": [id]}, repeatable=True)
        fixed = ["PhysicalItemType", *(name for name in _FIXED if name in self.details)]
        return f"REST cannot change {', '.join(fixed)}, so any new value is left out."

    def shelve(self, server: Server, id: int) -> None:
        if self.box:
            if not (box := server.tree.at(self.box)):
                raise ItemError(f"PhysicalBoxPath: There is no box {tree.spell(self.box)!r}.")
            body = {"node_id": box, "ids": str(id)}
            server.session.send("POST", "v1/pocirculation/assignbox", body, repeatable=True)
        if self.locator:
            path = f"v1/nodes/{id}/assign_locator"
            server.session.send("POST", path, self.locator, repeatable=True)


def described(server: Server, given: Given, type: str) -> Physical:
    for name in ("PhysicalItemType", "HomeLocation"):
        if not given.one(name):
            raise ItemError(f"{name}: A physical item needs it. Give it a rule.")
    listed = server.session.get("v1/pomediatypes", parentID=server.tree.root)["data"]
    kinds, name = {each["name"]: each for each in listed}, given.one("PhysicalItemType")
    if not (kind := kinds.get(name)):
        raise ItemError(f"PhysicalItemType: There is no {name!r}. {did_you_mean(name, kinds)}")
    form = "box" if kind["box"] else "container" if kind["container"] else "item"
    if not type.startswith(f"opentext_physical_{form}"):
        raise ItemError(f"PhysicalItemType: {name!r} needs the type opentext_physical_{form}.")
    texts = {name: ", ".join(filter(None, given.many(name))) for name in PHYSICAL_DETAILS}
    details: Json = {name: text for name, text in texts.items() if text}
    if "Client" in details:
        details["Client"] = server.members.id_of(details["Client"], "user")
    properties = {
        name[len(PROPERTY) :]: _sent(server, given[name])
        for name in given.attributes
        if name.casefold().startswith(PROPERTY) and given[name] is not None
    }
    locator = {key: given.one(name) for name, key in LOCATOR.items() if given.one(name)}
    if 0 < len(locator) < len(LOCATOR):
        raise ItemError("Facility, Area and Locator go together. Give all three, or none.")
    box = tree.split(given.one("PhysicalBoxPath"))
    return Physical(kind["subtype"], kind["po_mediatype_id"], details, properties, locator, box)


def _sent(server: Server, value: Value) -> Value:
    if isinstance(value, date):
        return times.sent(value, server.zone)
    return value if isinstance(value, int) else str(value)
