"""The Physical Objects module: items, containers and boxes."""

from tests.doubles.opentext.model import PHYSICAL, Type
from tests.doubles.opentext.protocol import Arguments, api, date, integer, refuse
from tests.doubles.opentext.repository import Repository

# By their names in an update, the names of details at creation.
_UPDATED = {
    "homeLocation": "default_location",
    "curLocation": "current_location",
    "LocatorType": "locator_type",
    "RefRate": "ref_rate",
    "OffsiteStorID": "offsite_stor_id",
    "TemporaryID": "temporary_id",
    "client_ID": "client_id",
    "client_Name": "external_client",
    "poFromDate": "from_date",
    "poToDate": "to_date",
}
_CREATED = {*_UPDATED.values(), "unique_id", "keywords"} - {"current_location"}


class Physical(Repository):
    def __init__(self, **habits):
        super().__init__(**habits)
        # Physical item types by id: name, subtype and the names of their own properties.
        self.media_types = {
            2101: ("Paper", Type.PHYSICAL_ITEM, ["Pages"]),
            2102: ("Binder", Type.PHYSICAL_ITEM_CONTAINER, []),
            2103: ("Box", Type.PHYSICAL_ITEM_BOX, []),
        }
        self.locations = ["Archive", "Office"]
        # Each is facility, area and locator.
        self.locators = [("Depot", "North", "N-1")]

    @api("GET", "/v1/pomediatypes")
    def list_media_types(self, request):
        self.reach(Arguments(request).integer("parentID"), missing=400)
        data = [
            {
                "po_mediatype_id": id,
                "name": name,
                "subtype": type,
                "subtypename": type.label,
                "box": type == Type.PHYSICAL_ITEM_BOX,
                "container": type == Type.PHYSICAL_ITEM_CONTAINER,
            }
            for id, (name, type, _) in self.media_types.items()
        ]
        return {"data": data}

    def physical_details(self, type, arguments):
        id = arguments.integer("media_type_id")
        _, subtype, properties = self.media_types.get(id, (None, None, None))
        if subtype != type:
            refuse(400, "Incorrect Physical Item Type specified.")
        details = {name: arguments[name] for name in _CREATED if name in arguments}
        details["default_location"] = arguments["default_location"]
        unique_id = details.setdefault("unique_id", f"PO-{self.new_id()}")
        if any(each.physical.get("unique_id") == unique_id for each in self.nodes.values()):
            refuse(400, f"The Unique ID '{unique_id}' is in use.")
        # A property is read only if it is listed too.
        for name in (
            arguments.many("physical_properties") if "physical_properties" in arguments else ()
        ):
            if name not in properties:
                refuse(400, f"No physical property '{name}' for this physical item type.")
            details[name] = arguments[f"physical_properties_{name}"]
        return self._checked(details) | {"media_type_id": id}

    @api("POST", "/v1/pocirculation/pometadata")
    def update_physical(self, request):
        arguments = Arguments(request)
        details = self._checked({_UPDATED[n]: v for n, v in arguments.items() if n in _UPDATED})
        for node in [self._physical(id) for id in arguments.integers("ids")]:
            node.physical |= details
        return {}

    @api("POST", "/v1/pocirculation/poproperties")
    def update_physical_properties(self, request):
        arguments = Arguments(request)
        nodes = [self._physical(id) for id in _spaced_ids(arguments)]
        types = {node.physical["media_type_id"] for node in nodes}
        if len(types) > 1:
            refuse(404, "Items selected are different physical item types.")
        *_, names = self.media_types[types.pop()]
        if not (given := {name: arguments[name] for name in names if name in arguments}):
            refuse(404, "No data selected for update")
        for node in nodes:
            node.physical |= given
        return {}

    @api("POST", "/v1/pocirculation/assignbox")
    def assign_box(self, request):
        arguments = Arguments(request)
        box = self._physical(arguments.integer("node_id"), {Type.PHYSICAL_ITEM_BOX})
        for node in self._boxable(arguments):
            node.physical["box"] = box.id
        return {}

    @api("POST", "/v1/pocirculation/removebox")
    def remove_box(self, request):
        arguments = Arguments(request)
        for node in self._boxable(arguments):
            if node.physical.get("box") == arguments.integer("box_id"):
                del node.physical["box"]
        return {}

    @api("POST", "/v1/nodes/<int:id>/assign_locator")
    def assign_locator(self, request, id):
        arguments, node = Arguments(request), self._physical(id)
        locator = arguments["facility"], arguments["area"], arguments["box_locator"]
        if locator not in self.locators:
            refuse(400, "Failed to assign Locator")
        node.physical["locator"] = locator
        return {}

    @api("POST", "/v1/nodes/<int:id>/remove_locator")
    def remove_locator(self, request, id):
        if not self._physical(id).physical.pop("locator", None):
            refuse(400, "Failed to remove Locator")
        return {}

    def _checked(self, details):
        for name in {"default_location", "current_location"} & set(details):
            if details[name] not in self.locations:
                refuse(400, f"Incorrect location '{details[name]}' specified.")
        return {name: date(v, name) if name.endswith("_date") else v for name, v in details.items()}

    def _boxable(self, arguments):
        types = PHYSICAL - {Type.PHYSICAL_ITEM_BOX}
        return [self._physical(id, types) for id in _spaced_ids(arguments)]

    def _physical(self, id, types=PHYSICAL):
        node = self.reach(id, "edit_attributes", missing=400, denied=400)
        return node if node.type in types else refuse(400, f"Object {id} is of the wrong type")


def _spaced_ids(arguments):
    return [integer(id, "ids") for each in arguments.many("ids") for id in str(each).split(" ")]
