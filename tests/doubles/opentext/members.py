"""Users and groups."""

from tests.doubles.opentext.protocol import Arguments, api, paged, refuse, results, selected
from tests.doubles.opentext.repository import Repository

_PAGE_CAP = 20


def member_properties(member):
    properties = {
        "id": member.id,
        "name": member.name,
        "name_formatted": member.name,
        "type": int(member.is_group),
        "type_name": "Group" if member.is_group else "User",
        "deleted": False,
    }
    if member.is_group:
        return properties
    privileges = {"privilege_system_admin_rights": member.is_admin, "privilege_public_access": True}
    return properties | privileges | {"group_id": 1001}


class Members(Repository):
    @api("GET", "/v2/members")
    def find_members(self, request):
        return self._page(request, self.members.values())

    @api("GET", "/v2/members/<int:id>")
    def get_member(self, request, id):
        return results(request, _shown(request, self.known_member(id)))

    @api("GET", "/v2/members/<int:id>/members")
    def group_members(self, request, id):
        return self._page(request, self.known_member(id).members)

    def known_member(self, id):
        return self.members.get(id) or refuse(500, f"Could not get a member for {id}")

    def _page(self, request, members):
        """A name also finds those that start with it, in any case."""
        arguments = Arguments(request)
        start = arguments.get("where_name", "").lower()
        types = arguments.integers("where_type") if "where_type" in arguments else (0, 1)
        found = [m for m in members if m.name.lower().startswith(start) and m.is_group in types]
        return paged(request, found, lambda member: _shown(request, member), _PAGE_CAP)


def _shown(request, member):
    return {"data": selected(request, {"properties": lambda: member_properties(member)})}
