"""Reading, listing, creating, changing and ordering nodes."""

from tests.doubles.opentext import definitions
from tests.doubles.opentext.model import PHYSICAL, VERSIONED, Type
from tests.doubles.opentext.properties import (
    entry_properties,
    external,
    node_properties,
    version_properties,
)
from tests.doubles.opentext.protocol import Arguments, api, paged, refuse, results, selected
from tests.doubles.opentext.repository import Repository

_CREATED = {
    *(Type.FOLDER, Type.SHORTCUT, Type.COMPOUND_DOCUMENT, Type.URL, Type.DOCUMENT),
    *(Type.EMAIL, Type.EMAIL_FOLDER, Type.CLASSIFICATION, Type.CLASSIFICATION_TREE),
}
_HOLDS_ONLY = {
    Type.COMPOUND_DOCUMENT: {*VERSIONED, Type.COMPOUND_DOCUMENT, Type.SHORTCUT},
    Type.EMAIL_FOLDER: {*VERSIONED, Type.EMAIL_FOLDER, Type.SHORTCUT},
}
_SORT_KEYS = {
    "name": lambda node: node.name.lower(),
    "type": lambda node: node.type,
    "modify_date": lambda node: node.modified,
    "order": lambda node: node.order or 0,
}


class Nodes(Repository):
    @api("GET", "/v2/volumes")
    def list_volumes(self, request):
        return results(request, [self._shown(request, each) for each in self.volumes])

    @api("GET", "/v2/volumes/<int:type>")
    def get_volume(self, request, type):
        volume = next((each for each in self.volumes if each.type == type), None)
        return results(request, self._shown(request, volume or refuse(500, "Invalid volume")))

    @api("GET", "/v2/nodes/<int:id>")
    @api("GET", "/v2/nodes/<int:id>/properties")
    def get_node(self, request, id):
        return results(request, self._shown(request, self.reach(id, missing=400)))

    @api("GET", "/v1/nodes/<int:id>/ancestors")
    def ancestors(self, request, id):
        keys = ("id", "name", "parent_id", "type", "type_name", "volume_id")
        lineage = map(node_properties, self.reach(id).lineage)
        return {"ancestors": [{key: each[key] for key in keys} for each in lineage]}

    @api("GET", "/v2/nodes/<int:id>/nodes")
    def list_children(self, request, id):
        """A name also finds those that contain it, in any case."""
        arguments, parent = Arguments(request), self.reach(id, "see_contents")
        if not parent.is_container:
            refuse(500, "Could not process object, invalid action 'browse'")
        part, hidden = arguments.get("where_name", "").lower(), arguments.flag("show_hidden")
        types = set(arguments.integers("where_type")) if "where_type" in arguments else {-2}
        found = [
            node
            for node in self._children(parent, arguments.get("sort", "name"))
            if part in node.name.lower() and (hidden or not node.hidden)
            if types & {node.type, -2, -1 if node.is_container else -3}
        ]
        return paged(request, found, lambda node: self._shown(request, node), self.habits.page_cap)

    @api("POST", "/v1/validation/nodes/names")
    def taken_names(self, request):
        arguments = Arguments(request)
        parent = self.reach(arguments.integer("parent_id"))
        taken = (parent.children.get(self.fold(name)) for name in arguments.many("names"))
        return {"results": [{"id": n.id, "name": n.name, "type": n.type} for n in taken if n]}

    @api("POST", "/v1/nodes")
    def create_node_v1(self, request):
        return {"id": self._create(request, _CREATED | PHYSICAL).id}

    @api("POST", "/v2/nodes")
    def create_node(self, request):
        return results(request, self._shown(request, self._create(request, _CREATED)))

    @api("PUT", "/v2/nodes/<int:id>")
    def update_node(self, request, id):
        """Other arguments, system dates among them, are ignored without a word."""
        arguments, node = Arguments(request), self.reach(id, "modify", missing=400)
        parent, categories = node.parent, node.categories
        if "parent_id" in arguments and arguments.integer("parent_id") != parent.id:
            self.reach(id, "delete")
            parent = self._destination(arguments, node.type)
            categories = self.moved_categories(node, parent, arguments)
        origin = external(arguments) if self.habits.updates_external else {}
        self.move(node, parent, arguments.get("name"))
        node.categories, node.external = categories, node.external | origin
        node.description = arguments.get("description", node.description) or ""
        if node.type == Type.URL:
            node.url = arguments.get("url", node.url)
        if node.is_container:
            node.advanced = arguments.flag("versions_control_advanced", node.advanced)
        if "reserved_user_id" in arguments:
            node.reserved_by = self.members.get(arguments["reserved_user_id"])
        return results(request)

    @api("GET", "/v2/nodes/<int:id>/nodes/all")
    def list_parts(self, request, id):
        parts = self._children(
            self._compound(id, "see_contents"), request.args.get("sort", "order")
        )
        return results(request, [self._shown(request, node, order=node.order) for node in parts])

    @api("PUT", "/v2/nodes/<int:id>/order")
    def order_parts(self, request, id):
        arguments = Arguments(request)
        parts = {node.id: node for node in self._compound(id, "modify").children.values()}
        orders = {node: node.order for node in parts.values()}
        for entry in arguments.many("order"):
            if not (isinstance(entry, dict) and entry.get("id") in parts and "order" in entry):
                refuse(400, f"The 'order' parameter contains invalid value(s) '{entry}'")
            orders[parts[entry["id"]]] = entry["order"]
        if len(set(orders.values())) < len(orders):
            refuse(400, "Compound Document Reorganize failed. Duplicate values found.")
        if arguments.flag("compact"):
            first = int(0 not in orders.values())
            orders = {node: n for n, node in enumerate(sorted(orders, key=orders.get), first)}
        for node, order in orders.items():
            node.order = order
        return results(request)

    def _compound(self, id, right):
        node = self.reach(id, right)
        if node.type != Type.COMPOUND_DOCUMENT:
            refuse(500, "That action is not supported for this object type")
        return node

    def _children(self, parent, sort):
        key = _SORT_KEYS.get(sort.removeprefix("asc_").removeprefix("desc_"))
        if not key:
            refuse(500, f"Invalid column name ({sort}) specified for sorting")
        return sorted(
            filter(self.sees, parent.children.values()), key=key, reverse=sort.startswith("desc_")
        )

    def _destination(self, arguments, type):
        parent = self.reach(arguments.integer("parent_id"), "add_items", missing=400)
        if type not in _HOLDS_ONLY.get(parent.type, {type}):
            refuse(400, f"Could not create a new {type.label} in a {parent.type.label}")
        return parent

    def _create(self, request, types):
        arguments = Arguments(request)
        number = arguments.integer("type")
        if number not in types or (number == Type.EMAIL and not self.habits.emails):
            refuse(400, f"Subtype {number} not registered")
        type = Type(number)
        parent, roles = self._destination(arguments, type), arguments.get("roles", {})
        name = self.free_name(parent, arguments["name"])
        details = {
            "description": arguments.get("description") or "",
            "external": external(arguments),
            "categories": self.with_values(
                self.inherited_categories(parent), roles.get("categories", {}), type
            ),
            "classifications": self.classification_ids(
                roles.get("classifications", {}).get("id", [])
            ),
        }
        if type == Type.SHORTCUT:
            details["original_id"] = self.reach(arguments.integer("original_id"), missing=400).id
        elif type == Type.URL:
            details["url"] = arguments["url"]
        elif type in PHYSICAL:
            details["physical"] = self.physical_details(type, arguments)
        elif type in VERSIONED:
            details["advanced"] = arguments.flag("advanced_versioning", parent.advanced)
            file = self.uploaded(request, arguments)
        node = self.create(parent, type, name, **details)
        if type in VERSIONED:
            self.append_version(node, file, external=node.external)
        return node

    def _shown(self, request, node, **more):
        sections = {"properties": lambda: node_properties(node) | more}
        if "see_contents" in node.rights_of(self.user):
            sections |= {
                "categories": lambda: list(node.categories.values()),
                "versions": lambda: [version_properties(node, each) for each in node.versions],
                "permissions": lambda: [entry_properties(node, key) for key in node.acl],
            }
        shown = {"data": selected(request, sections)}
        if "metadata" in request.args and "categories" in shown["data"]:
            metadata = [definitions.metadata(self.nodes[id]) for id in node.categories]
            shown["metadata"] = {"categories": metadata}
        return shown
