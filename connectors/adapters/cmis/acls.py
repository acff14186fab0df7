"""An object's access control list, and its entries in the shared spelling."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from connectors.adapters.cmis.browser import DENIED, NUXEO, Browser, Fault
from connectors.adapters.cmis.principals import Principals
from connectors.documents import permissions
from connectors.documents.permissions import READ, RIGHTS, WRITE, Entry

# Permissions by principal.
Grants = dict[str, set[str]]
CMIS_READ, CMIS_WRITE, CMIS_ALL = "cmis:read", "cmis:write", "cmis:all"
_RIGHTS = {CMIS_READ: [READ], CMIS_WRITE: [WRITE], CMIS_ALL: RIGHTS}
# Nuxeo lists its own names for the basic permissions beside them, and this to end inheritance.
_NUXEO_TWINS, _NOTHING = {"Read", "ReadWrite", "Everything"}, "Nothing"


class Ace(NamedTuple):
    principal: str
    # As the repository takes them back.
    permissions: frozenset[str]
    # The basic ones that they amount to.
    basic: frozenset[str]
    is_direct: bool


@dataclass(frozen=True)
class Acl:
    aces: list[Ace]
    # False where there is more, such as a denial, which CMIS cannot show.
    is_exact: bool

    @property
    def direct(self) -> Grants:
        return grants_of(ace for ace in self.aces if ace.is_direct)

    @property
    def inherited(self) -> list[Ace]:
        return [ace for ace in self.aces if not ace.is_direct]


def grants_of(aces: Iterable[Ace]) -> Grants:
    grants: Grants = {}
    for ace in aces:
        grants.setdefault(ace.principal, set()).update(ace.permissions)
    return grants


def recorded(grants: Mapping[str, set[str]]) -> dict[str, list[str]]:
    return {principal: sorted(held) for principal, held in grants.items()}


class Acls:
    def __init__(self, browser: Browser) -> None:
        self.browser, self.principals = browser, Principals(browser)

    def of(self, id: str) -> Acl | None:
        """None where the account may not read it, or the repository shows none."""
        if not self.browser.can("ACL"):
            return None
        try:
            full = basic = self.browser.get("acl", id, onlyBasicPermissions=False)
            listed = [{*ace["permissions"]} for ace in full.get("aces", ())]
            # Alfresco names a role, and says only on request what that allows.
            if self.browser.product != NUXEO and any(each - _RIGHTS.keys() for each in listed):
                basic = self.browser.get("acl", id, onlyBasicPermissions=True)
        except Fault as fault:
            if fault.exception == DENIED:
                return None
            raise
        amounts: dict[tuple[str, bool], set[str]] = {}
        for ace in basic.get("aces", ()):
            who = ace["principal"]["principalId"], ace["isDirect"]
            amounts.setdefault(who, set()).update(_RIGHTS.keys() & ace["permissions"])
        aces = []
        for ace, held in zip(full.get("aces", ()), listed, strict=True):
            principal, is_direct = who = ace["principal"]["principalId"], ace["isDirect"]
            if self.browser.product == NUXEO:
                held -= {*_NUXEO_TWINS, _NOTHING}
            if held:
                amount = frozenset(amounts.get(who, set()) | (held & _RIGHTS.keys()))
                aces.append(Ace(principal, frozenset(held), amount, is_direct))
        return Acl(aces, full.get("isExact") is not False)

    def entries(self, aces: Iterable[Ace]) -> list[Entry]:
        return permissions.merged(map(self._entry, aces))

    def _entry(self, ace: Ace) -> Entry:
        rights = [right for permission in ace.basic for right in _RIGHTS[permission]]
        if ace.permissions - _RIGHTS.keys():
            rights += [permissions.own_right(self.browser.product, p) for p in ace.permissions]
        return Entry.allow(*self.principals.named(ace.principal), *rights)

    def permissions_for(self, entry: Entry) -> set[str]:
        """No more than the entry allows. Writing may imply reading, so is given only with it."""
        if own := entry.own_rights(self.browser.product):
            return set(own)
        if entry.rights.issuperset(RIGHTS):
            return {CMIS_ALL}
        if READ not in entry.rights:
            return set()
        return {CMIS_READ, CMIS_WRITE} if WRITE in entry.rights else {CMIS_READ}


def beyond(grants: Grants, others: Grants) -> Grants:
    """What `grants` has and `others` lacks."""
    return {
        principal: more
        for principal, held in grants.items()
        if CMIS_ALL not in others.get(principal, ())
        and (more := held - others.get(principal, set()))
    }


def is_rounded(entry: Entry, given: set[str]) -> bool:
    if given - _RIGHTS.keys():
        return False
    return bool(entry.rights.intersection(RIGHTS).difference(*(_RIGHTS[p] for p in given)))
