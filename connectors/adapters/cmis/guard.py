"""Set an item's access, so that it is at no moment more open than at its source.

CMIS adds and removes an object's own entries, but cannot stop it from inheriting its folder's.
"""

from collections.abc import Iterable

from connectors.adapters.cmis import acls, forms
from connectors.adapters.cmis.acls import Ace, Acl, Grants
from connectors.adapters.cmis.drafts import OWN_ACES
from connectors.adapters.cmis.tree import Node, Tree
from connectors.documents import access, narrowing, permissions
from connectors.documents.permissions import ACL, DENY, Entry
from connectors.errors import ItemError
from connectors.writing import Change, Transfer


class TooOpen(ItemError):
    pass


class Guard:
    def __init__(self, change: Change, tree: Tree, transfer: Transfer | None) -> None:
        """Without a `transfer`, the item is an original. Raises ItemError."""
        self.tree, self.acls, self.is_original = tree, tree.acls, transfer is None
        self.grants: Grants = {}
        self.rounded: list[str] = []
        # None where any access will do.
        self.entries: list[Entry] | None = None
        if transfer:
            self.entries = access.demanded(change, transfer)
            self._translate()
        elif (own := change.item.attributes.get(OWN_ACES)) is not None:
            self.entries = permissions.parse(change.item.attributes[ACL])
            self.grants = {principal: set(held) for principal, held in own.items()}

    def _translate(self) -> None:
        if self.entries is None:
            return
        if self.tree.browser.can("ACL") != "manage":
            raise ItemError(f"The repository does not let permissions be set. {access.REMEDY}")
        principals, entries = self.acls.principals, []
        for entry in self.entries:
            if entry.effect == DENY:
                raise ItemError(f"CMIS has no denials, such as {entry}. {access.REMEDY}")
            principal, given = principals.id_of(entry), self.acls.permissions_for(entry)
            if given:
                self.grants.setdefault(principal, set()).update(given)
            if acls.is_rounded(entry, given):
                self.rounded.append(entry.name or entry.kind)
            # As it will read back.
            entries.append(Entry(entry.effect, *principals.named(principal), entry.rights))
        self.entries = entries

    def _excess(self, aces: Iterable[Ace]) -> list[str]:
        """The principals whom these let do more than the item allows."""
        counted = (ace for ace in aces if not self.acls.principals.is_exempt(ace.principal))
        return sorted({ace.principal for ace in counted if self._is_wider(ace)})

    def _is_wider(self, ace: Ace) -> bool:
        if not ace.basic:
            # Nothing says what such a permission allows.
            return bool(acls.beyond(acls.grants_of([ace]), self.grants))
        return bool(permissions.excess(self.acls.entries([ace]), self.entries or ()))

    def differs(self, node: Node) -> bool:
        if self.entries is None:
            return False
        acl = _acl_of(node)
        return bool(self._excess(acl.aces) or acls.beyond(self.grants, acls.grants_of(acl.aces)))

    def is_exceeded(self, node: Node) -> bool:
        return self.entries is not None and bool(self._excess(_acl_of(node).aces))

    def adds_readers(self, node: Node) -> bool:
        if self.entries is None:
            return False
        principals, held = self.acls.principals, self.acls.entries(_acl_of(node).aces)
        coming = narrowing.new_readers(held, self.entries)
        return not all(principals.is_exempt(principals.id_of(entry)) for entry in coming)

    def stay_within(self, node: Node) -> bool:
        """Give nobody more than they have on the node. Returns whether anybody gets less for it."""
        if self.entries is None:
            return False
        acl = _acl_of(node)
        withheld = acls.beyond(self.grants, acls.grants_of(acl.aces))
        self.grants = acls.beyond(self.grants, withheld)
        # It may not get the rest from a folder either.
        lacking = {e[:3] for e in permissions.excess(self.entries, self.acls.entries(acl.aces))}
        held = {entry[:3]: entry.rights for entry in self.acls.entries(acl.aces)}
        self.entries = permissions.merged(
            e._replace(rights=e.rights & held.get(e[:3], set())) if e[:3] in lacking else e
            for e in self.entries
        )
        return bool(withheld)

    def admit(self, folder: Node, node: Node | None = None) -> None:
        """Raise unless the item may inherit from this folder. `node` is about to move there."""
        if self.entries is None:
            return
        self._require_none(_acl_of(folder).aces, f"would inherit from {folder.path or '/'}")
        if node and node.is_folder and not self.is_original:
            coming = acls.grants_of(_acl_of(folder).aces)
            if wider := self._new_to_contents(node, coming):
                raise TooOpen(
                    f"Moving it would open what it holds to {', '.join(sorted(wider))}. Move it in "
                    "the repository if that is meant, or give the job `permissions: target`."
                )

    def check_inherited(self, node: Node) -> None:
        if self.entries is not None and not self.is_original:
            self._require_none(_acl_of(node).inherited, "inherits")

    def check_created(self, node: Node) -> None:
        if self.entries is not None:
            self._require_none(_acl_of(node).aces, "got")

    def _require_none(self, aces: Iterable[Ace], how: str) -> None:
        if wider := self._excess(aces):
            raise TooOpen(
                f"It {how} access for {', '.join(wider)}, which it does not have at the source, "
                "and CMIS cannot end inheritance. Close the folder, or name them in "
                f"`administrators`. {access.REMEDY}"
            )

    def narrow(self, node: Node) -> bool:
        """Take away what is too much. Returns whether anything was."""
        if self.entries is None:
            return False
        own, is_exempt = _acl_of(node).direct, self.acls.principals.is_exempt
        surplus = {
            principal: own[principal]
            for principal in acls.beyond(own, self.grants)
            if self.is_original or not is_exempt(principal)
        }
        if surplus:
            # Alfresco removes all entries along with any, so those that stay are added again.
            kept = {principal: held for principal, held in own.items() if principal not in surplus}
            self._apply(node, forms.aces("remove", surplus) | forms.aces("add", kept))
        return bool(surplus)

    def widen(self, node: Node) -> list[str]:
        """Add what is missing. Returns a sentence for what has to stay so."""
        if self.entries is None:
            return []
        missing = acls.beyond(self.grants, _acl_of(node).direct)
        withheld = self._new_to_contents(node, missing) if not self.is_original else set()
        if given := {who: held for who, held in missing.items() if who not in withheld}:
            self._apply(node, forms.aces("add", given))
            if lost := acls.beyond(given, _acl_of(node).direct):
                names = ", ".join(sorted(lost))
                raise ItemError(f"The repository did not keep access for {names}. {access.REMEDY}")
        return [
            f"{who} did not get access to the folder itself, since all that it holds would inherit "
            "it. Add that in the repository."
            for who in sorted(withheld)
        ]

    def _new_to_contents(self, node: Node, coming: Grants) -> set[str]:
        """Those who would gain access to something inside. Its source may keep them out."""
        if not node.is_folder:
            return set()
        coming = acls.beyond(coming, acls.grants_of(_acl_of(node).aces))
        coming = {p: held for p, held in coming.items() if not self.acls.principals.is_exempt(p)}
        found: set[str] = set()
        for child in self.tree.children(node.id) if coming else ():
            found.update(acls.beyond(coming, acls.grants_of(_acl_of(child).aces)))
            if found == coming.keys():
                break
        return found

    def _apply(self, node: Node, fields: forms.Fields) -> None:
        self.tree.browser.post(
            "applyACL", node.id, fields | {"ACLPropagation": "repositorydetermined"}
        )
        del node.acl


def _acl_of(node: Node) -> Acl:
    if node.acl is None:
        raise ItemError(f"The account cannot read who has access to {node.name}. {access.REMEDY}")
    return node.acl
