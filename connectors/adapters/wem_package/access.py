"""WEM's lists of capabilities as `acl`. Where their meaning is unknown, they open nothing."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from connectors.adapters.wem_package import elements
from connectors.adapters.wem_package import vocabulary as wem
from connectors.adapters.wem_package.elements import Element, children
from connectors.adapters.wem_package.objects import Objects
from connectors.documents import permissions
from connectors.documents.permissions import ALLOW, DENY, GROUP, RIGHTS, USER, Entry

_RIGHTS = {"read": "read", "view": "read", "write": "write", "modify": "write", "delete": "delete"}
_CONTAINERS = (wem.PARENT_CHANNEL, wem.PARENT_PROJECT, wem.CONTENT_PROJECT)


class Access:
    def __init__(self, objects: Objects, settings: Mapping[str, Any]) -> None:
        self.objects, self.default = objects, permissions.parse(settings["default_acl"])
        self.rights = _RIGHTS | {name.lower(): right for name, right in settings["rights"].items()}
        self._inherited = lru_cache(maxsize=1024)(self._from_above)

    def of(self, id: str, element: Element | None) -> list[str] | None:
        """The nearest allowances, and all denials on the way up. None where that is not known."""
        above = next((to for type, to in self.objects.references(id) if type in _CONTAINERS), None)
        lists = [[] if element is None else self._entries(element)]
        lists += self._inherited(above) if above else []
        known = [each for each in lists if each is not None]
        if len(known) < len(lists):
            return None
        known.append(self.default)
        allowing = ([entry for entry in each if entry.effect == ALLOW] for each in known)
        if not (allowed := next(filter(None, allowing), None)):
            return None
        denied = (entry for each in known for entry in each if entry.effect == DENY)
        return permissions.spell([*allowed, *denied])

    def _from_above(self, id: str) -> list[list[Entry] | None]:
        line = filter(None, [self.objects.get(id), *self.objects.above(id, *_CONTAINERS)])
        return [self._entries(elements.parse(each.xml)) for each in line]

    def _entries(self, element: Element) -> list[Entry] | None:
        if children(element, "capabilityMask/entry"):
            return None
        entries = []
        for entry in children(element, "acl/entry"):
            kind, name = entry.get("type", "").strip(), entry.get("name", "")
            if kind not in (USER, GROUP) or not name:
                return None
            for effect, path in ((ALLOW, "grants/capability"), (DENY, "revokes/capability")):
                for each in children(entry, path):
                    entries.append(Entry(effect, kind, name, self._rights(each, effect)))
        return entries

    def _rights(self, capability: Element, effect: str) -> frozenset[str]:
        name = capability.get("name", "")
        own = permissions.own_right("wem", f"{capability.get('application', '')}/{name}")
        if common := self.rights.get(name.lower()):
            return frozenset({own, common})
        return frozenset({own, *(RIGHTS if effect == DENY else ())})
