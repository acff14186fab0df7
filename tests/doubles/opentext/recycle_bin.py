"""Deleting, which takes a folder's content along, and restoring or purging."""

from tests.doubles.opentext.protocol import Arguments, api, refuse, results
from tests.doubles.opentext.repository import Repository


class RecycleBin(Repository):
    def __init__(self, **habits):
        super().__init__(**habits)
        # Nodes by id.
        self.recycled = {}

    def delete(self, node):
        self.detach(node)
        self.recycled[node.id] = node

    @api("DELETE", "/v2/nodes/<int:id>")
    def delete_node(self, request, id):
        node = self.reach(id, "delete")
        if not node.parent:
            refuse(400, "Could not process object, invalid action 'delete'")
        if not all("delete" in each.rights_of(self.user) for each in node.walk()):
            refuse(500, f"Some items in '{node.name}' could not be deleted.")
        self.delete(node)
        return results(request)

    @api("POST", "/v2/volumes/recyclebin/nodes/<any(purge, restore):action>")
    def empty_or_restore(self, request, action):
        """A failure is told inside an answer of 200."""
        done, errors = [], {}
        for id in Arguments(request).integers("ids"):
            if error := self._obstacle(self.recycled.get(id), action):
                errors[id] = error
                continue
            node = self.recycled.pop(id)
            if action == "restore":
                self.attach(node, node.parent)
            done.append(id)
        outcome = {"success": {"ids": done}, "failure": {"ids": list(errors), "errors": errors}}
        return results(request, outcome)

    def _obstacle(self, node, action):
        if not (node and "delete" in node.rights_of(self.user)):
            return "The item is not in the Recycle Bin."
        if action == "restore" and node.parent.id not in self.nodes:
            return "The original location does not exist."
        if action == "restore" and self.fold(node.name) in node.parent.children:
            return f"An item with the name '{node.name}' already exists."
        return None
