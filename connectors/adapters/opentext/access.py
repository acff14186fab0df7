"""A node's permissions: those that it should have, and setting them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from connectors.adapters.opentext import ladder
from connectors.adapters.opentext.ladder import CUSTOM, GROUP, OWNER, PUBLIC, Grant
from connectors.adapters.opentext.members import Members, Unknown
from connectors.adapters.opentext.nodes import Node, Rights, Who
from connectors.documents import permissions
from connectors.documents.access import REMEDY
from connectors.documents.permissions import DENY, EVERYONE, USER, Entry
from connectors.errors import ItemError

_NONE: frozenset[str] = frozenset()
_EVERYONE = Who(PUBLIC, 0)
_KINDS = {OWNER: [USER], GROUP: [permissions.GROUP], CUSTOM: []}


@dataclass(frozen=True)
class Wish:
    rights: Rights
    # A `list` from `acl` does not say who is the owner. `ACLs` gives `grants`, which leave the
    # owner if they name none, or `additions` to the folder's. An original's are `exact`.
    form: Literal["list", "grants", "additions", "exact"]

    def on(self, held: Rights, inherited: Rights) -> Rights:
        """What a node that has `held` should have. Its folder passes on `inherited`."""
        wanted = dict(self.rights)
        if self.form == "list":
            for who in held:
                if who.kind in (OWNER, GROUP) and Who(CUSTOM, who.id) in wanted:
                    wanted[who] = wanted.pop(Who(CUSTOM, who.id))
        elif self.form != "exact":
            base = {who: given for who, given in held.items() if who.kind == OWNER}
            if self.form == "additions":
                base |= {who: given for who, given in inherited.items() if who.kind != OWNER}
            named = {who.kind for who in wanted} - {CUSTOM}
            wanted = {who: given for who, given in base.items() if who.kind not in named} | wanted
        return {who: given for who, given in wanted.items() if given}


def passed_on(folder: Node, creator: int) -> Rights:
    """A new node starts with a copy of its folder's list, and belongs to its creator."""
    held = folder.rights or {}
    return {Who(OWNER, creator) if w.kind == OWNER else w: given for w, given in held.items()}


def beyond(held: Rights, wanted: Rights) -> set[int]:
    """The ids of those who may do more than is wanted. Public access has id 0."""
    public = wanted.get(_EVERYONE, _NONE)
    return {who.id for who, given in held.items() if given - public - _of(who.id, wanted)}


def within(rights: Rights, allowed: Mapping[int, frozenset[str]]) -> Rights:
    """As much of `rights` as is allowed to each id, or to the public."""
    public = allowed.get(0, _NONE)
    left = {who: given & (allowed.get(who.id, _NONE) | public) for who, given in rights.items()}
    return {who: given for who, given in left.items() if given}


def by_id(rights: Rights) -> dict[int, frozenset[str]]:
    return {who.id: _of(who.id, rights) for who in rights}


def same(held: Rights, wanted: Rights) -> bool:
    return held.keys() == wanted.keys() and all(_fits(held[who], wanted[who]) for who in held)


def _fits(held: frozenset[str] | None, wanted: frozenset[str]) -> bool:
    return held is not None and wanted - ladder.OPTIONAL <= held <= wanted


def _of(id: int, rights: Rights) -> frozenset[str]:
    return _NONE.union(*(given for who, given in rights.items() if who.id == id))


class Access:
    def __init__(self, members: Members) -> None:
        self.members, self.session = members, members.session

    def from_list(self, entries: Iterable[Entry], altered: list[str]) -> Wish:
        rights = {}
        for entry in entries:
            if entry.effect == DENY:
                raise ItemError(f"Content Server cannot deny, as {entry} does. {REMEDY}")
            try:
                named = entry.kind != EVERYONE
                id = self.members.id_of(entry.name, entry.kind) if named else 0
            except Unknown as error:
                raise ItemError(f"{error} {REMEDY}") from None
            rights[Who(CUSTOM, id) if id else _EVERYONE], lost = ladder.permissions_for(entry)
            if lost:
                altered.append(
                    f"{entry} is set without {', '.join(lost)}, which needs more rights."
                )
        return Wish(rights, "list")

    def from_grants(self, grants: Iterable[Grant], adds: bool) -> Wish:
        rights: Rights = {}
        for kind, name, given in grants:
            who = (
                _EVERYONE if kind == PUBLIC else Who(kind, self.members.id_of(name, *_KINDS[kind]))
            )
            rights[who] = rights.get(who, _NONE) | given
        return Wish(rights, "additions" if adds else "grants")

    def spell(self, rights: Rights, is_draft: bool) -> list[str]:
        """As the value of `acl`."""
        return permissions.spell(
            Entry.allow(
                self.members.kind_of(id) if id else EVERYONE,
                self.members.name_of(id) or "",
                *ladder.rights_of(_of(id, rights), is_draft),
            )
            for id in {who.id for who in rights}
        )

    def require_control(self, wanted: Rights) -> None:
        account = self.session.account
        is_administrator = account.get("privilege_system_admin_rights", True)
        if not (is_administrator or "edit_permissions" in _of(account["id"], wanted)):
            raise ItemError(
                f"Its permissions would shut out {account['name']}, Motion's account. Give that "
                "user System Administration rights, or all permissions on the item by a rule."
            )

    def set(self, node: Node, wanted: Rights) -> bool:
        """Says whether there was anything to change."""
        if (held := node.rights) is None:
            raise ItemError("The account may not read its permissions on the target.")
        if same(held, wanted):
            return False
        self.require_control(wanted)
        account = self.session.account["id"]
        due = [who for who, given in wanted.items() if not _fits(held.get(who), given)]
        # Whatever keeps the account in control comes first, and removals last.
        due.sort(key=lambda who: (who.id, "edit_permissions" in wanted[who]) != (account, True))
        for who in due:
            body: dict[str, object] = {"permissions": ladder.in_order(wanted[who]), "apply_to": 0}
            body |= {"right_id": who.id} if who.id else {}
            if who.kind == CUSTOM and who not in held:
                self.session.send("POST", f"{node.url}/permissions/{CUSTOM}", body)
            else:
                self.session.send("PUT", _url(node, who), body)
        replaced = {who.kind for who in wanted} - {CUSTOM}
        for who in held:
            if who not in wanted and who.kind not in replaced:
                self.session.send("DELETE", _url(node, who), {"apply_to": 0})
        return True


def _url(node: Node, who: Who) -> str:
    return f"{node.url}/permissions/{who.kind}" + f"/{who.id}" * (who.kind == CUSTOM)
