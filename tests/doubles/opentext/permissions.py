"""A node's access list: owner, owner group, public access and assigned entries."""

from tests.doubles.opentext.model import ALL, READ, RIGHTS
from tests.doubles.opentext.properties import entry_properties
from tests.doubles.opentext.protocol import Arguments, api, paged, refuse, results
from tests.doubles.opentext.repository import Repository

_LIST = "/v2/nodes/<int:id>/permissions"
_DEFAULT = f"{_LIST}/<any(owner, group, public):key>"
_ASSIGNED = f"{_LIST}/custom/<int:key>"
_LADDER = {
    "see": set(),
    "see_contents": {"see"},
    "modify": {"see"},
    "edit_attributes": READ | {"modify"},
    "reserve": READ | {"modify"},
    "delete_versions": READ | {"modify"},
    "add_items": {"modify"},
    "add_major_version": {"reserve"},
    "delete": {"delete_versions"},
    "edit_permissions": ALL,
}


class Permissions(Repository):
    """A change of permissions does not move a node's modify_date."""

    @api("GET", _LIST)
    def list_permissions(self, request, id):
        node = self.reach(id, "see_contents")
        if {"page", "limit"} & set(request.args):
            return paged(
                request, list(node.acl), lambda key: _shown(node, key), self.habits.page_cap
            )
        return results(request, [_shown(node, key) for key in node.acl])

    @api("GET", _DEFAULT)
    @api("GET", _ASSIGNED)
    def get_permission(self, request, id, key):
        node = self.reach(id, "see_contents")
        return results(request, _shown(node, self._held(node, key)))

    @api("GET", f"{_LIST}/effective/<int:member_id>")
    def effective_permissions(self, request, id, member_id):
        held = self.reach(id, "see_contents").rights_of(self.known_member(member_id))
        entry = {"right_id": member_id, "permissions": [each for each in RIGHTS if each in held]}
        return results(request, {"data": {"permissions": entry}})

    @api("POST", f"{_LIST}/custom")
    def assign_permission(self, request, id):
        arguments, node = Arguments(request), self._editable(id)
        member, rights = self.known_member(arguments.integer("right_id")), _rights(request, node)
        if member in node.acl:
            refuse(500, f"{member.name} is already in the access list.")
        for each in self._scope(node, arguments):
            each.acl[member] = rights
        return results(request)

    @api("PUT", _ASSIGNED)
    def change_assigned(self, request, id, key):
        node = self._editable(id)
        member, rights = self._held(node, key), _rights(request, node)
        for each in self._scope(node, Arguments(request)):
            each.acl[member] = rights
        return results(request)

    @api("PUT", _DEFAULT)
    def change_default(self, request, id, key):
        """An owner or owner group that was removed comes back only with `right_id`."""
        arguments, node = Arguments(request), self._editable(id)
        rights, holder = _rights(request, node), None
        if key != "public" and ("right_id" in arguments or key not in node.acl):
            holder = self.known_member(arguments.integer("right_id"))
            if holder.is_group != (key == "group"):
                refuse(500, "Could not process object, invalid request")
        for each in self._scope(node, arguments):
            if key != "public":
                setattr(each, key, holder or each.holder(key) or node.holder(key))
            each.acl[key] = rights
        return results(request)

    @api("DELETE", _DEFAULT)
    @api("DELETE", _ASSIGNED)
    def remove_permission(self, request, id, key):
        node = self._editable(id)
        key = self._held(node, key)
        for each in self._scope(node, Arguments(request)):
            each.acl.pop(key, None)
            if key in ("owner", "group"):
                setattr(each, key, None)
        return results(request)

    def _editable(self, id):
        return self.reach(id, "edit_permissions", denied=500)

    def _held(self, node, key):
        key = self.members.get(key, key)
        return key if key in node.acl else refuse(500, "Could not process object, invalid request")

    def _scope(self, node, arguments):
        apply_to = arguments.integer("apply_to", 0)
        if apply_to not in range(4) or (apply_to and not node.is_container):
            refuse(500, "Could not process object, invalid request")
        below = list(node.walk())[1:] if apply_to in (1, 2) else []
        scope = [[node], below, [node, *below], [node, *node.children.values()]][apply_to]
        self.handled.update(scope)
        return [each for each in scope if "edit_permissions" in each.rights_of(self.user)]


def _shown(node, key):
    return {"data": {"permissions": entry_properties(node, key)}}


def _rights(request, node):
    if "body" not in request.form:
        refuse(400, "Missing required parameter 'body'")
    rights = frozenset(Arguments(request).many("permissions"))
    if rights - ALL:
        refuse(400, f"The 'permissions' parameter contains invalid value(s) {sorted(rights - ALL)}")
    # Only the vendor's user interface is known to insist on the ladder.
    excused = set() if node.is_container else {"add_items"}
    for right in sorted(rights):
        if lacking := _LADDER[right] - rights - excused:
            refuse(500, f"The permission {right} requires {', '.join(sorted(lacking))}.")
    return rights
