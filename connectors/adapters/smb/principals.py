"""The names by which `acl` knows users and groups."""

from functools import cached_property, lru_cache

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb.lsa import Lsa, Principal
from connectors.documents.permissions import EVERYONE, GROUP, RIGHTS, USER, Entry

# A server would name these in its own language.
_WELL_KNOWN = [
    Principal(EVERYONE, "", nt.EVERYONE),
    Principal(GROUP, "NT AUTHORITY\\Network", "S-1-5-2"),
    Principal(GROUP, "NT AUTHORITY\\Interactive", "S-1-5-4"),
    Principal(GROUP, "NT AUTHORITY\\Authenticated Users", "S-1-5-11"),
    Principal(USER, "NT AUTHORITY\\System", "S-1-5-18"),
    Principal(GROUP, "BUILTIN\\Administrators", "S-1-5-32-544"),
    Principal(GROUP, "BUILTIN\\Users", "S-1-5-32-545"),
    Principal(GROUP, "BUILTIN\\Guests", "S-1-5-32-546"),
    Principal(GROUP, "BUILTIN\\Backup Operators", "S-1-5-32-551"),
]
_BY_SID = {each.sid: each for each in _WELL_KNOWN}
_BY_NAME = {each.name.casefold(): each for each in _WELL_KNOWN}
_REMEMBERED = 10_000


class Principals:
    def __init__(self, lsa: Lsa) -> None:
        self._lsa = lsa
        self._by_sid = lru_cache(_REMEMBERED)(lsa.by_sid)
        self._by_name = lru_cache(_REMEMBERED)(lsa.by_name)

    def named(self, sid: str) -> Principal:
        """A SID does not say whether it is a group's."""
        return _BY_SID.get(sid) or self._by_sid(sid) or Principal(USER, sid, sid)

    def sid_of(self, entry: Entry) -> str | None:
        if nt.is_sid(entry.name):
            return entry.name
        found = _BY_NAME.get(entry.name.casefold()) or self._by_name(entry.name)
        return found.sid if found and found.kind == entry.kind else None

    @cached_property
    def _own(self) -> Principal | None:
        return self._lsa.account()

    @property
    def account(self) -> str:
        """Its SID, or else that for the owner: the account owns what it makes."""
        return self._own.sid if self._own else nt.OWNER_RIGHTS

    def own_entry(self) -> Entry | None:
        """How the account's full control reads in `acl`."""
        return Entry.allow(USER, self.named(self.account).name, *RIGHTS) if self._own else None
