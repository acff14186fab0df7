"""Categories on nodes, their values, and their inheritance."""

from copy import deepcopy

from tests.doubles.opentext import definitions
from tests.doubles.opentext.model import VERSIONED, Type
from tests.doubles.opentext.protocol import Arguments, api, integer, refuse, results
from tests.doubles.opentext.repository import Repository

_ALL = "/v2/nodes/<int:id>/categories"
_ONE = f"{_ALL}/<int:category_id>"


class Categories(Repository):
    @api("GET", _ALL)
    @api("GET", "/v2/nodes/<int:id>/versions/<int:number>/categories")
    def list_categories(self, request, id, number=0):
        holder = node = self.reach(id, "see_contents")
        if number and (version := self.version(node, number)) is not node.versions[-1]:
            holder = version
        return results(
            request, [self._applied(request, *each) for each in holder.categories.items()]
        )

    @api("GET", _ONE)
    def get_category(self, request, id, category_id):
        node = self._having(id, category_id, "see_contents")
        return results(request, self._applied(request, category_id, node.categories[category_id]))

    @api("POST", _ALL)
    def apply_category(self, request, id):
        arguments, node = Arguments(request), self.reach(id, "edit_attributes")
        category = self._category(arguments.integer("category_id"))
        if category.id in node.categories:
            refuse(400, f"The attribute group '{category.name}' already exists")
        return self._write(request, node, category.id)

    @api("PUT", _ONE)
    def update_category(self, request, id, category_id):
        return self._write(request, self._having(id, category_id, "edit_attributes"), category_id)

    @api("DELETE", _ONE)
    def remove_category(self, request, id, category_id):
        node = self._having(id, category_id, "edit_attributes")
        del node.categories[category_id]
        node.uninherited.discard(category_id)
        self.touch(node)
        return results(request)

    @api("POST DELETE", f"{_ONE}/inheritance")
    def set_inheritance(self, request, id, category_id):
        ids = self._having(id, category_id, "edit_attributes").uninherited
        (ids.add if request.method == "DELETE" else ids.discard)(category_id)
        return results(request)

    @api("GET", "/v1/forms/nodes/categories/<any(create, update):operation>")
    def category_form(self, request, operation):
        arguments = Arguments(request)
        node = self.reach(arguments.integer("id"))
        category = self._category(arguments.integer("category_id"))
        values = definitions.defaults(category)
        if operation == "update":
            values = self._having(node.id, category.id, "see_contents").categories[category.id]
        return {"forms": [definitions.form(category, values)]}

    def with_values(self, categories, given, type):
        """A copy with these values, flat by key. A key such as "7_1" only applies its category."""
        categories, named = deepcopy(categories), set()
        for key, value in given.items():
            category = self._category(integer(key.partition("_")[0], key))
            named.add(category.id)
            values = categories.setdefault(category.id, definitions.defaults(category))
            if key != f"{category.id}_1":
                definitions.assign(category, values, key, value, self.members)
        for id in categories if type in VERSIONED else named:
            definitions.check_required(self.nodes[id], categories[id])
        return categories

    def moved_categories(self, node, parent, arguments):
        """`inheritance` keeps its own (0), takes the destination's (1), or merges them (2)."""
        given = dict(arguments.get("roles", {}).get("categories", {}))
        own, inherited = node.categories, self.inherited_categories(parent)
        chosen = [own, inherited, inherited | own][given.pop("inheritance", 0)]
        return self.with_values(chosen, given, node.type)

    def _write(self, request, node, category_id):
        given = {k: v for k, v in Arguments(request).items() if k != "category_id"}
        if not all(key.startswith(f"{category_id}_") for key in given):
            refuse(500, "Invalid attribute entry found")
        node.categories = self.with_values(
            node.categories, {f"{category_id}_1": {}} | given, node.type
        )
        self.touch(node)
        return results(request)

    def _category(self, id):
        category = self.nodes.get(id)
        if not (category and category.type == Type.CATEGORY and self.sees(category)):
            refuse(400, "No permissions to access the attribute definition node")
        return category

    def _having(self, id, category_id, right):
        node = self.reach(id, right)
        if category_id not in node.categories:
            refuse(500, f"Could not find category ID {category_id} on the node")
        return node

    def _applied(self, request, category_id, values):
        shown = {"data": {"categories": values}}
        if "metadata" in request.args:
            category = self.nodes[category_id]
            keys = [f"{category_id}_{each.id}" for each in category.attributes]
            shown["metadata"] = {"categories": definitions.metadata(category)}
            shown["metadata_map"] = {"categories": {category_id: keys}}
            shown["metadata_order"] = {"categories": [str(category_id)]}
        return shown
