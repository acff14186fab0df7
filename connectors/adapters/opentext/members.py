"""Users and groups, by name and by id."""

from functools import lru_cache

from connectors.adapters.opentext.session import Json, Session
from connectors.documents.permissions import GROUP, USER
from connectors.errors import ItemError
from connectors.http import Rejected

_TYPES = {USER: 0, GROUP: 1}


class Unknown(ItemError):
    """No user or group has the name."""


class Members:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._named = lru_cache(10_000)(self._look_up)
        self._member = lru_cache(10_000)(self._fetch)

    def id_of(self, name: str, *kinds: str) -> int:
        """Among users and then groups, unless `kinds` names one of them."""
        for kind in kinds or _TYPES:
            if id := self._named(name, kind):
                return id
        raise Unknown(f"Content Server has no {' or '.join(kinds or _TYPES)} {name!r}.")

    def name_of(self, id: int | None) -> str | None:
        """One that has been deleted is known only by its id."""
        return self._member(id).get("name", f"#{id}") if id else None

    def kind_of(self, id: int) -> str:
        return USER if self._member(id).get("type", 0) == _TYPES[USER] else GROUP

    def _look_up(self, name: str, kind: str) -> int | None:
        listed = self.session.pages("v2/members", where_type=_TYPES[kind], where_name=name)
        # The search also finds names that only start alike.
        found = [p for each in listed if (p := each["properties"])["name"].lower() == name.lower()]
        best = min(found, key=lambda each: each["name"] != name, default=None)
        return best["id"] if best else None

    def _fetch(self, id: int) -> Json:
        try:
            return self.session.get(f"v2/members/{id}")["results"]["data"]["properties"]
        except Rejected:
            return {}
