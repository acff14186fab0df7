"""Users and groups. CMIS cannot tell one from the other, nor whether one exists."""

from functools import cache
from urllib.parse import quote

from connectors.adapters.cmis.browser import ALFRESCO, NUXEO, Browser
from connectors.documents import access
from connectors.documents.permissions import EVERYONE, GROUP, USER, Entry
from connectors.errors import ItemError
from connectors.http import Rejected

# Each product's own REST API: what the service URL has where it parts from that, and its paths.
_DIRECTORIES = {
    ALFRESCO: ("/public/cmis/", "/public/alfresco/versions/1", {USER: "people", GROUP: "groups"}),
    NUXEO: ("/json/cmis", "/api/v1", {USER: "user", GROUP: "group"}),
}
_GROUP, _ROLE = "GROUP_", "ROLE_"
# Nuxeo's administrators are a group that its directory need not hold.
_BUILT_IN = {NUXEO: ("administrators",)}


class Principals:
    def __init__(self, browser: Browser) -> None:
        self.browser, self.product = browser, browser.product
        self.anyone = browser.info.get("principalIdAnyone")
        self.groups = {*(browser.settings["groups"] or ()), *_BUILT_IN.get(self.product, ())}
        self._exists = cache(self._look_up)

    def named(self, id: str) -> tuple[str, str]:
        """Its kind and name in an entry of `acl`."""
        if id == self.anyone:
            return EVERYONE, ""
        if self.product == ALFRESCO and id.startswith((_GROUP, _ROLE)):
            return GROUP, id.removeprefix(_GROUP)
        is_group = id in self.groups or (self.product == NUXEO and self._exists(GROUP, id))
        return GROUP if is_group else USER, id

    def id_of(self, entry: Entry) -> str:
        """Raises ItemError for one that the repository does not have."""
        id, is_alfresco = entry.name, self.product == ALFRESCO
        if entry.kind == EVERYONE:
            if not self.anyone:
                raise ItemError(f"The repository has no name for everyone. {access.REMEDY}")
            return self.anyone
        if entry.kind == GROUP and is_alfresco:
            if id.startswith(_ROLE):
                return id
            id = _GROUP + id.removeprefix(_GROUP)
        is_known = id in self.groups if entry.kind == GROUP else self.browser.is_account(id)
        # These two store any name, for whoever gets it later. Others are trusted to refuse.
        if self.product in _DIRECTORIES and not (is_known or self._exists(entry.kind, id)):
            raise ItemError(f"The repository has no {entry.kind} {entry.name!r}. {access.REMEDY}")
        return id

    def is_exempt(self, id: str) -> bool:
        return self.browser.is_account(id) or id in (self.browser.settings["administrators"] or ())

    def _look_up(self, kind: str, id: str) -> bool:
        fork, api, paths = _DIRECTORIES[self.product]
        http = self.browser.http
        start, found, _ = http.url.rpartition(fork)
        if not found:
            raise ItemError(f"Users and groups can be looked up only if `url` has {fork} in it.")
        try:
            http.get(f"{start}{api}/{paths[kind]}/{quote(id, safe='')}")
        except Rejected as refusal:
            if refusal.status != 404:
                raise
            return False
        return True
