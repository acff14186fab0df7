"""The list that an item gets on a share, so that it is not more open than at its source."""

from collections.abc import Callable, Sequence

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import grants, lists
from connectors.adapters.smb.descriptors import Ace
from connectors.adapters.smb.principals import Principals
from connectors.adapters.storage.backend import Entry, Wanted
from connectors.documents import permissions
from connectors.documents.permissions import DENY, USER
from connectors.errors import ItemError

_CLOSED = "so only the connector's account has access."


class Guard:
    def __init__(self, principals: Principals, wanted: Wanted, *, is_folder: bool) -> None:
        self.principals, self.wanted = principals, wanted
        self.flags = nt.PASSED_ON if is_folder else 0

    def impose(self, attempt: Callable[[bytes], bytes], old: Entry | None = None) -> None:
        """`attempt` sets a descriptor, and gives the one that the server has made of it.

        It is not called where any access will do. `old` is the file that this one replaces.
        """
        wanted = self.wanted
        if wanted.restoring or (old and wanted.acl is None and not wanted.closed):
            former = wanted.attributes if wanted.restoring or not old else old.attributes
            data = former.get(lists.DESCRIPTOR)
            attempt(nt.without_owner(data) if data else nt.protected(self._closed()))
            return
        if wanted.acl is None and not wanted.closed:
            return
        aces, unknown = self._list()
        if unknown:
            wanted.notes.append(f"The server knows no {', '.join(unknown)}, {_CLOSED}")
        if not self._exceeding(attempt(nt.protected(aces)), aces):
            return
        wanted.notes.append(f"The server did not keep its list, {_CLOSED}")
        if self._exceeding(attempt(nt.protected(self._closed())), self._closed()):
            raise ItemError(
                "The server does not keep it private. Turn on access lists for the share, or give "
                "the job `permissions: target`."
            )

    def excess(self, entry: Entry) -> str | None:
        if self.wanted.acl is None and not self.wanted.closed:
            return None
        names = self._exceeding(entry.attributes.get(lists.DESCRIPTOR, b""), self._list()[0])
        return f"access list ({', '.join(names)})" if names else None

    def narrowed(self, entry: Entry) -> bytes | None:
        """For old content that stays: a list by which nobody gains, if anybody has too much."""
        if not self.excess(entry):
            return None
        owner, aces = nt.Descriptor.parse(entry.attributes.get(lists.DESCRIPTOR, b""))
        held, wanted = grants.effective(aces or [], owner), grants.effective(self._list()[0])
        denials = [Ace(h.sid, m, True) for h, m in [*held.items(), *wanted.items()] if h.denies]
        common = held.get(grants.ANYONE, 0)
        kept = [
            Ace(h.sid, m & (held.get(h, 0) | common)) for h, m in wanted.items() if not h.denies
        ]
        return nt.protected([*self._closed(), *denials, *(ace for ace in kept if ace.mask)])

    def _closed(self) -> list[Ace]:
        return [Ace(self.principals.account, nt.FULL, flags=self.flags)]

    def _list(self) -> tuple[list[Ace], list[str]]:
        """The closed one where there are names that the server does not know, and those."""
        entries = self.wanted.acl or []
        sids = list(map(self.principals.sid_of, entries))
        if unknown := [
            f"{e.kind} {e.name}" for e, sid in zip(entries, sids, strict=True) if not sid
        ]:
            return self._closed(), unknown
        account, denials, allowances = self.principals.account, [], []
        may_shut_us_out = False
        for entry, sid in zip(entries, sids, strict=True):
            ace = self._ace(entry, str(sid))
            if ace.denies:
                denials.append(ace)
                may_shut_us_out |= entry.kind != USER or sid == account
            elif ace.mask and sid != account:
                allowances.append(ace)
        # Windows expects the denials first. The account must still be able to keep it in step.
        if may_shut_us_out:
            return [*self._closed(), *denials, *allowances], []
        return [*denials, *self._closed(), *allowances], []

    def _ace(self, entry: permissions.Entry, sid: str) -> Ace:
        flags = 0 if lists.THIS_FOLDER in entry.rights else self.flags
        return Ace(sid, grants.mask_of(entry), entry.effect == DENY, flags)

    def _exceeding(self, data: bytes, wanted: Sequence[Ace]) -> list[str]:
        owner, aces = nt.Descriptor.parse(data)
        if aces is None:
            return ["unreadable"]
        # An owner can change the list anyway.
        sids = grants.exceeding(
            grants.effective(aces, owner),
            grants.effective(wanted, owner),
            trusted={owner, self.principals.account},
        )
        return [self.principals.named(sid).name or "everyone" for sid in sids]
