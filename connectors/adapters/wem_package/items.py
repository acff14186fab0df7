"""Objects as items, and the types that they add up to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from connectors import values
from connectors.adapters.wem_package import elements
from connectors.adapters.wem_package.access import Access
from connectors.adapters.wem_package.attributes import Attributes
from connectors.adapters.wem_package.objects import Object, Objects
from connectors.adapters.wem_package.vocabulary import REFERENCE_TYPES, SYSTEM_TYPES
from connectors.description import Attribute, Description, ItemType, Kind
from connectors.documents import permissions
from connectors.findings import Findings
from connectors.item import Body, Item


class Built(NamedTuple):
    """All of an item but its attachment."""

    item: Item
    kinds: dict[str, Kind]
    faults: list[str]


class Items:
    def __init__(self, objects: Objects, settings: Mapping[str, Any]) -> None:
        self.objects, self.settings = objects, settings
        self.access = Access(objects, settings)

    def build(self, object: Object) -> Built:
        item = Item(object.id, object.type, object.name, "", object.path, size=object.size)
        item.system, item.references = object.type in SYSTEM_TYPES, self.objects.references(item.id)
        kinds, faults, element = {}, [object.fault] if object.fault else [], None
        if xml := object.xml:
            element = elements.parse(xml)
            found = Attributes(element, self.objects, self.settings)
            item.attributes, kinds, faults = found.values, found.kinds, faults + found.faults
            item.locale, item.approval_status = element.get("locale"), element.get("vcmStatus")
            item.placement_path = elements.field(element, "placementPath") or None
            item.body, item.size = Body("xml", xml), item.size + len(xml)
        if (acl := self.access.of(item.id, element)) is not None:
            item.attributes[permissions.ACL] = acl
        item.stamp = values.fingerprint([item.record(), xml, object.sha256])
        return Built(item, kinds, faults)

    def describe(self, findings: Findings) -> Description:
        types: dict[str, dict[str, Attribute]] = {}
        for object in self.objects:
            item, kinds, _ = self.build(object)
            known = types.setdefault(item.type, {})
            for name, kind in kinds.items():
                before = known.get(name, Attribute(name, kind))
                known[name] = replace(
                    before,
                    kind=kind if before.kind == kind else "any",
                    multiple=before.multiple or isinstance(item.attributes.get(name), list),
                    deferred=before.deferred or kind == "bytes",
                )
            if permissions.ACL not in item.attributes:
                findings.add("Without a list or `default_acl`, these count as restricted", item.id)
        described = [
            ItemType(name, [*known.values(), permissions.ATTRIBUTE])
            for name, known in sorted(types.items())
        ]
        return Description(described, REFERENCE_TYPES, {"system": "wem"})
