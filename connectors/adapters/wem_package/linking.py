"""Turn the ids, names and paths in the objects into references, once all objects are known."""

import posixpath
from collections.abc import Mapping
from contextlib import closing
from itertools import groupby, pairwise, permutations
from operator import itemgetter

from connectors.adapters.wem_package import elements
from connectors.adapters.wem_package import vocabulary as wem
from connectors.adapters.wem_package.elements import Element, Pointer, children, field, pointer_in
from connectors.adapters.wem_package.objects import Object, Objects
from connectors.adapters.wem_package.surveying import project_path
from connectors.adapters.wem_package.vocabulary import CATEGORY, CHANNEL, PROJECT, SITE
from connectors.findings import Findings
from connectors.spool import open_spool

_ID_LENGTH = 40


class Linker:
    def __init__(self, objects: Objects, findings: Findings, type_names: Mapping[str, str]) -> None:
        self.objects, self.findings, self.type_names = objects, findings, type_names

    def run(self) -> None:
        # First the types, by which `getId` tells objects of one name apart.
        for object in self.objects:
            if object.type == wem.INSTANCE:
                self._name_type(object, elements.parse(object.xml))
        with closing(open_spool("CREATE TABLE members (type, owner, position, id)")) as self.groups:
            for object in self.objects:
                if object.type != CATEGORY:
                    self._link(object, elements.parse(object.xml))
            self._link_groups()
        for object in self.objects:
            if object.type == CHANNEL:
                self._place(object)

    def _name_type(self, object: Object, element: Element) -> None:
        for pointer in map(pointer_in, children(element, "contentTypeId")):
            id = self._refer(object, wem.OBJECT_TYPE, pointer, wem.CONTENT_TYPE, "ObjectType")
            found = id and self.objects.get(id)
            if name := found.name if found else self.type_names.get(pointer.id, pointer.name):
                self.objects.change(object._replace(type=name))
            else:
                self.findings.add(f"Without `type_names` the type is {wem.INSTANCE}", pointer.id)

    def _link(self, object: Object, element: Element) -> None:
        def refer(type: str, path: str, *types: str) -> None:
            for each in children(element, path):
                self._refer(object, type, pointer_in(each), *types)

        refer(wem.CONTENT_CHANNEL, "channelAssociation/referenceId", CHANNEL)
        refer(wem.WEAK_ATTRIBUTE, "adhocReferences/adhocReference/referentId")
        for value in element.iter("{*}valueGUID", "{*}valueCompoundReference"):
            self._refer(object, wem.STRONG_ATTRIBUTE, pointer_in(value))
        for value in element.iter("{*}valueString"):
            text = (value.text or "").strip()
            if len(text) == _ID_LENGTH and (to := self.objects.resolve(Pointer(text))):
                self.objects.link(object.id, wem.WEAK_ATTRIBUTE, to)
        for path in map(elements.text_of, children(element, "classification/path")):
            if (path := project_path(path.strip())) != "/":
                self.objects.link(object.id, wem.CONTENT_CATEGORY, self._category(path))
        if group := element.get("translationGroupId"):
            self._join(wem.TRANSLATION, group, 0, object.id)
        if object.type == CHANNEL:
            self._link_channel(object, element)
        elif object.type == wem.SITE_TYPES:
            self._link_site(object, element)
        elif object.type != SITE:
            self._link_project(object)

    def _link_channel(self, channel: Object, element: Element) -> None:
        given = next(map(pointer_in, children(element, "parentChannelId")), Pointer())
        pointer = given if str(given) else Pointer(channel.site or "")
        if parent := self._refer(channel, wem.PARENT_CHANNEL, pointer, CHANNEL, SITE):
            position = field(element, "orderAsSibling")
            number = float(position) if position.isdecimal() else 0
            self._join(wem.CHANNEL_ORDER, parent, number, channel.id)
        for pointer in map(pointer_in, children(element, "pageRef")):
            if page := self._find(channel, "itemPage", pointer):
                self.objects.link(page, wem.PAGE_ITEM, channel.id)

    def _link_site(self, object: Object, element: Element) -> None:
        for pointer in map(pointer_in, children(element, "siteId")):
            site = self._refer(object, wem.STRONG_ATTRIBUTE, pointer, SITE)
            for each in children(element, "contentTypeAssociation/contentTypeId"):
                type = self._find(object, wem.SITE_CONTENT_TYPE, pointer_in(each), wem.CONTENT_TYPE)
                if site and type:
                    self.objects.link(site, wem.SITE_CONTENT_TYPE, type)

    def _link_project(self, object: Object) -> None:
        if not (path := object.path) or (object.type, path) == (PROJECT, "/"):
            return
        type = wem.PARENT_PROJECT if object.type == PROJECT else wem.CONTENT_PROJECT
        path = posixpath.dirname(path) if object.type == PROJECT else path
        if project := self.objects.at(PROJECT, path):
            self.objects.link(object.id, type, project)
        elif path != "/":
            self._dangles(object, type, path)

    def _category(self, path: str) -> str:
        """Packages only mention categories, so their paths make them."""
        above, parent = "", None
        for name in path.split("/")[1:]:
            above = f"{above}/{name}"
            if not self.objects.get(id := f"{CATEGORY}:{above}"):
                self.objects.put(Object(id, CATEGORY, name, above))
                if parent:
                    self.objects.link(id, wem.PARENT_CATEGORY, parent)
            parent = id
        return id

    def _join(self, type: str, owner: str, position: float, id: str) -> None:
        self.groups.execute("INSERT INTO members VALUES (?, ?, ?, ?)", [type, owner, position, id])

    def _link_groups(self) -> None:
        rows = self.groups.execute("SELECT * FROM members ORDER BY type, owner, position, id")
        for (type, _), members in groupby(rows, itemgetter(0, 1)):
            ids = map(itemgetter(3), members)
            for to, id in pairwise(ids) if type == wem.CHANNEL_ORDER else permutations(ids, 2):
                self.objects.link(id, type, to)

    def _place(self, channel: Object) -> None:
        line = [channel, *self.objects.above(channel.id, wem.PARENT_CHANNEL)]
        path = "".join(f"/{each.name}" for each in reversed(line))
        self.objects.change(channel._replace(path=path if line[-1].type == SITE else None))

    def _refer(self, object: Object, type: str, pointer: Pointer, *types: str) -> str | None:
        if to := self._find(object, type, pointer, *types):
            self.objects.link(object.id, type, to)
        return to

    def _find(self, object: Object, type: str, pointer: Pointer, *types: str) -> str | None:
        if not (found := self.objects.resolve(pointer, *types)) and str(pointer):
            self._dangles(object, type, str(pointer))
        return found

    def _dangles(self, object: Object, type: str, to: str) -> None:
        finding = f"References of type {type} that name no one object of the package are left out"
        self.findings.add(finding, f"{object.id} to {to}")
